"""Corrects the type of an entity where its device class misleads.

A class says how Home Assistant shows a state, not what it means: `moisture` is also rain, and `heat` is mostly a
heater. The rest of the device and the integration's name for the entity tell more, and the tables have what is left.
"""

import re
from dataclasses import replace

from heartbeat.devices.device import Sensor
from heartbeat.devices.device_classes import sensors_of_entity, state_sensors
from heartbeat.devices.entities import COPYING_INTEGRATION, Entity, Siblings, words_of
from heartbeat.devices.exposes import type_of_state
from heartbeat.values.types import ALARM_TYPES, ONLINE, DeviceType


def _each(integrations: str, device_class: str, kind: DeviceType | None) -> dict[tuple[str, str], DeviceType | None]:
    return {(integration, device_class): kind for integration in integrations.split()}


# What an integration means by a class of binary sensor.
_MEANINGS = {
    **_each("insteon simplisafe totalconnect", "gas", "carbon_monoxide"),
    **_each("hydrawise rachio velux", "moisture", "rain"),
    **_each("point", "moisture", None),  # high humidity
    **_each("devolo_home_control fibaro", "heat", "heat"),
    **_each("isy994 opentherm_gw overkiz point wirelesstag zinvolt", "heat", None),  # heating, or a chosen limit
    **_each("irm_kmi meteoalarm nina ukraine_alarm", "safety", None),  # public warnings
    **_each("homematicip_cloud insteon keba synology_dsm teslemetry", "safety", None),
}
# Their batteries run down and are charged as a matter of course.
_PHONES_AND_COMPUTERS = """android_ip_webcam fully_kiosk glances google_health icloud ios kiosker linux_battery
    mobile_app system_bridge systemmonitor traccar_server"""
_CARS = "abrp ituran nissan_leaf ohme openevse renault skoda subaru tesla_fleet teslemetry tessie volvo wallbox"
_HOUSE_BATTERIES = """apcupsd autarco bluetti_modbus e3dc enphase_envoy fronius goalzero goodwe growatt_server homevolt
    homewizard hypontech imeon_inverter indevolt kostal_plenticore nut powerwall sma sofar solaredge solaredge_modbus
    solarlog solax sunsynk tibber unifi victron_ble victron_gx zinvolt zonneplan"""
_CYCLED = frozenset(f"{_PHONES_AND_COMPUTERS} {_CARS} {_HOUSE_BATTERIES}".split())
# These are out of reach whenever they are off, asleep or away.
_OFTEN_AWAY = frozenset(f"{_PHONES_AND_COMPUTERS} {_CARS} home_connect prusalink syncthru".split())
_ROBOTS = {"vacuum", "lawn_mower"}

# Only at the end of a name: a sensor under a rain barrel or a rain shower looks for leaks.
_RAIN = re.compile(r"\b(s?rain(ing|fall)?|regen(sensor)?|pluie|lluvia)( (sensor|state|status|detect\w+|piezo|\d+))*$")
_SOIL = re.compile(r"\bsoil\b")
_LEAK = re.compile(r"leak|flood")
_OTHER_WATER_ALARM = re.compile(r"water (level|flow|pressure|temperature)|(below low|above high) threshold")
_SELF_CHECK = re.compile(r"\b(test|testing|fault|trouble|malfunction|muted|silenced)\b")
_CARBON_MONOXIDE = re.compile(r"\b(co|carbon monoxide)\b")
_STALE_AIR = re.compile(r"\b(co2|carbon dioxide|voc|pm25|formaldehyde)\b")
_FIRE_ALARM = re.compile(r"\b(fire|smoke|heat (alarm|detector|detected))\b")
_OWN_WARMTH = re.compile(r"\b(cpu|gpu|processor|chip|mcu|(device|battery) temperature)\b")
_STORED_ENERGY = re.compile(r"\b(soc|state of charge|ups)\b")
_NODE_STATUS = re.compile(r"\bnode status$")
_REACHABLE = re.compile(r"(is |device )?(online|alive|reachable|connected|connectivity|connection|status)( state)?")


def sensors_among(entity: Entity, siblings: Siblings) -> list[Sensor]:
    if status := _status(entity, siblings):
        return [status]
    if entity.domain == "binary_sensor" and entity.zigbee_property and not entity.device_class:
        kind = type_of_state(entity.zigbee_property)
        if kind in ALARM_TYPES:
            return [Sensor(kind, entity.id, on=("on",), off=("off",))]
    sensors, states = sensors_of_entity(entity.id, entity.attributes), state_sensors(entity, siblings)
    if states and not (sensors and states[0].type == "supply"):  # `tank_battery` is a battery
        return states
    return [replace(each, type=kind) for each in sensors if (kind := _meaning(each, entity, siblings))]


def _status(entity: Entity, siblings: Siblings) -> Sensor | None:
    """Finds an entity that says whether the device itself can be reached, and not its cloud or a cable."""
    if entity.domain == "sensor" and entity.is_called(_NODE_STATUS):
        return Sensor(ONLINE, entity.id, on=("alive", "awake", "asleep"), off=("dead",))
    if entity.domain != "binary_sensor" or entity.device_class != "connectivity" or entity.integration in _OFTEN_AWAY:
        return None
    if _REACHABLE.fullmatch(" ".join(siblings.own_words(entity.key))):
        return Sensor(ONLINE, entity.id, on=("on",), off=("off",), device_class="connectivity")
    return None


def _meaning(sensor: Sensor, entity: Entity, siblings: Siblings) -> DeviceType | None:
    if sensor.type == "temperature":
        return None if entity.is_diagnostic or entity.is_called(_OWN_WARMTH) else sensor.type
    if sensor.type == "battery_low":
        return None if _is_cycled(entity, siblings) else sensor.type
    if sensor.type not in ALARM_TYPES or sensor.guessed:
        return sensor.type
    if entity.is_diagnostic and entity.is_called(_SELF_CHECK):
        return None
    if (entity.integration, entity.device_class) in _MEANINGS:
        return _MEANINGS[entity.integration, entity.device_class]
    rule = {"leak": _moisture, "gas": _gas, "heat": _heat, "alarm": _safety}.get(sensor.type)
    return rule(entity, siblings) if rule else sensor.type


def _moisture(entity: Entity, siblings: Siblings) -> DeviceType | None:
    if entity.is_called(_LEAK):
        return "leak"
    if entity.is_called(_RAIN) or _RAIN.search(words_of(entity.unique_id)) or entity.zigbee_property.startswith("rain"):
        return "rain"
    if siblings.domains & _ROBOTS or entity.is_called(_SOIL):
        return None
    return "alarm" if entity.integration == "zwave_js" and entity.is_called(_OTHER_WATER_ALARM) else "leak"


def _gas(entity: Entity, siblings: Siblings) -> DeviceType | None:
    if entity.is_called(_CARBON_MONOXIDE) and "gas" not in entity.name:
        return "carbon_monoxide"
    return "alarm" if entity.is_called(_STALE_AIR) else "gas"


def _heat(entity: Entity, siblings: Siblings) -> DeviceType | None:
    """Tells a fire alarm from a heater. Zigbee2MQTT never gives this class, so there it is the owner's word."""
    if "underheat" in entity.name:
        return None
    if entity.zigbee_property or "smoke" in siblings.classes:
        return "heat"
    if entity.is_diagnostic or siblings.domains & {"climate", "water_heater"}:
        return None
    is_for_fire = entity.is_called(_FIRE_ALARM) or _FIRE_ALARM.search(
        words_of(f"{siblings.device_name} {siblings.model}")
    )
    return "heat" if is_for_fire else "alarm"


def _safety(entity: Entity, siblings: Siblings) -> DeviceType | None:
    if entity.is_called(_CARBON_MONOXIDE) or entity.unique_id.endswith(("co_state", "co_status")):  # Tuya's
        return "carbon_monoxide"
    return None if entity.is_diagnostic or entity.is_called(_STALE_AIR) else "alarm"


def _is_cycled(battery: Entity, siblings: Siblings) -> bool:
    """Tells whether running down is no news: it is the battery of a phone, a car, a robot or a house."""
    if battery.integration == COPYING_INTEGRATION:
        own = (each for each in siblings.entities.values() if each.integration != COPYING_INTEGRATION)
        return any(_is_cycled(each, siblings) for each in own if each.device_class == "battery")
    if battery.integration in _CYCLED or siblings.domains & _ROBOTS or battery.is_called(_STORED_ENERGY):
        return True
    if battery.is_diagnostic or battery.zigbee_property:  # That is the one it runs on, not one that it reports on.
        return False
    is_vehicle = "device_tracker" in siblings.domains and "distance" in siblings.classes
    return is_vehicle or bool(siblings.classes & {"power", "energy_storage"})
