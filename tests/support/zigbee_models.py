"""Invented Zigbee models of the usual sorts, with the fields that such devices expose and send."""

from typing import NamedTuple

from tests.support.zigbee import LEAK, TEMPERATURE, binary, device, enum, numeric

MAINS, DC = "Mains (single phase)", "DC Source"


class Model(NamedTuple):
    description: str
    exposes: list
    state: dict
    """All that it has sent in time, while all is well."""
    power_source: str = "Battery"

    def entry(self, number, name):
        """Returns its entry in `bridge/devices`."""
        definition = {
            "model": self.description.upper().replace(" ", "-"),
            "vendor": "Maker",
            "description": self.description,
            "exposes": [*self.exposes, numeric("linkquality", "lqi", category="diagnostic")],
            "source": "native",
            "supports_ota": self.power_source == MAINS,
        }
        return device(
            number,
            name,
            definition=definition,
            type="Router" if self.power_source == MAINS else "EndDevice",
            power_source=self.power_source,
            supported=True,
            disabled=False,
            interview_state="SUCCESSFUL",
            interview_completed=True,
            interviewing=False,
        )


_SETTABLE = {"access": 7}
_BATTERY = numeric("battery", "%", category="diagnostic")
_BATTERY_LOW = binary("battery_low", category="diagnostic")
_CELL_VOLTAGE = numeric("voltage", "mV", category="diagnostic")
_HUMIDITY = numeric("humidity", "%")
_ON = binary("state", "ON", "OFF", **_SETTABLE)
_AT_POWER_ON = enum("power_on_behavior", "off", "on", "previous") | _SETTABLE | {"category": "config"}
_CELL = {"battery": 87, "voltage": 2985}
_UPDATE = {"update": {"installed_version": 4105, "latest_version": 4105, "state": "idle"}}


def _alarm(description, name):
    exposes = [binary(name), _BATTERY_LOW, binary("tamper"), _BATTERY]
    return Model(description, exposes, {name: False, "battery_low": False, "tamper": False, "battery": 95})


LEAK_SENSOR = _alarm("Water leak sensor", "water_leak")
SMOKE_ALARM = _alarm("Smoke alarm", "smoke")
CO_ALARM = _alarm("Carbon monoxide alarm", "carbon_monoxide")
CHATTY_LEAK_SENSOR = Model(
    "Water leak sensor with diagnostics",
    [_BATTERY, _CELL_VOLTAGE, numeric("device_temperature", "°C", category="diagnostic"), LEAK, _BATTERY_LOW],
    {"water_leak": False, "battery_low": False, "device_temperature": 24, **_CELL},
)
GAS_ALARM = Model("Gas alarm", [binary("gas"), binary("tamper")], {"gas": False, "tamper": False}, MAINS)
CONTACT = Model(
    "Door and window sensor",
    [binary("contact", on=False, off=True), _BATTERY, _CELL_VOLTAGE, _BATTERY_LOW],
    {"contact": True, "battery_low": False, **_CELL},
)
MOTION = Model(
    "Motion sensor",
    [binary("occupancy"), numeric("illuminance", "lx"), _BATTERY, _CELL_VOLTAGE],
    {"occupancy": False, "illuminance": 40, **_CELL},
)
PRESENCE = Model(
    "Presence sensor",
    [binary("presence"), numeric("illuminance", "lx")],
    {"presence": False, "illuminance": 12},
    DC,
)
CLIMATE = Model(
    "Temperature and humidity sensor",
    [TEMPERATURE, _HUMIDITY, _BATTERY, _CELL_VOLTAGE],
    {"temperature": 20.5, "humidity": 48.0, **_CELL},
)
AIR = Model(
    "Air quality monitor",
    [numeric("co2", "ppm"), TEMPERATURE, _HUMIDITY],
    {"co2": 620, "temperature": 21.0, "humidity": 45.0},
    DC,
)
THERMOSTAT = Model(
    "Radiator valve",
    [
        {
            "type": "climate",
            "features": [
                numeric("occupied_heating_setpoint", "°C", **_SETTABLE),
                numeric("local_temperature", "°C", access=5),
                enum("system_mode", "off", "auto", "heat") | _SETTABLE,
                enum("running_state", "idle", "heat") | {"access": 5},
            ],
        },
        binary("child_lock", "LOCK", "UNLOCK", category="config", **_SETTABLE),
        _BATTERY,
    ],
    {
        "occupied_heating_setpoint": 20,
        "local_temperature": 20.2,
        "system_mode": "heat",
        "running_state": "idle",
        "child_lock": "UNLOCK",
        "battery": 74,
    },
)
LAMP = Model(
    "Lamp",
    [{"type": "light", "features": [_ON, numeric("brightness", None, **_SETTABLE)]}, _AT_POWER_ON],
    {"state": "OFF", "brightness": 200, "power_on_behavior": "on", **_UPDATE},
    MAINS,
)
PLUG = Model(
    "Plug with a power meter",
    [
        {"type": "switch", "features": [_ON]},
        *(numeric(*each) for each in (("power", "W"), ("current", "A"), ("voltage", "V"), ("energy", "kWh"))),
        _AT_POWER_ON,
    ],
    {
        "state": "ON",
        "power": 3.0,
        "current": 0.02,
        "voltage": 231,
        "energy": 41.7,
        "power_on_behavior": "on",
        **_UPDATE,
    },
    MAINS,
)
BUTTON = Model("Button", [enum("action", "single", "double", "hold"), _BATTERY, _CELL_VOLTAGE], _CELL)
SOIL = Model(
    "Soil moisture sensor",
    [
        enum("water_warning", "none", "alarm") | {"description": "Whether the soil is short of water"},
        numeric("soil_moisture", "%"),
        TEMPERATURE,
        _BATTERY,
    ],
    {"water_warning": "none", "soil_moisture": 45, "temperature": 19.0, "battery": 80},
)
RAIN = Model(
    "Rain sensor",
    [binary("rain", description="Whether it rains"), numeric("illuminance", "lx"), _BATTERY],
    {"rain": False, "illuminance": 300, "battery": 100},
)
