"""The types of a Zigbee device, from the `exposes` that Zigbee2MQTT gives it."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from heartbeat.devices.conversion import is_convertible
from heartbeat.devices.device import Scalar, Sensor
from heartbeat.devices.device_classes import class_of
from heartbeat.values.types import ALARM_TYPES, SAFETY_TYPES, DeviceType

Expose = Mapping[str, Any]
_Names = dict[DeviceType, re.Pattern[str]]

_PUBLISHED = 1
_SETTABLE = 2


def _names(**patterns: str) -> Any:
    return {kind: re.compile(pattern) for kind, pattern in patterns.items()}


# The names that Zigbee2MQTT's converters use for each type, and below them those that only suggest one.
_STATES: _Names = _names(
    leak=r"water_leak(_alarm_\d+)?|active_water_leak|water_leakage_state|water_sensor|water_condition_alarm"
    r"|\w+_leak_detect",
    smoke=r"smoke(_alarm_\d+|_state)?",
    gas=r"gas(_alarm_\d+|_sensor_state)?",
    carbon_monoxide=r"carbon_monoxide(_alarm_\d+)?|co_state",
    heat=r"heat",
    alarm=r"sos(_alarm(_\d+)?)?|high_temperature",
    rain=r"rain(_alarm_\d+|(_sensor)?_status|water)?",
    motion=r"occupancy(_alarm_\d+)?|presence(_state)?|(human_)?motion_state",
    open=r"contact(_alarm_\d+)?|door_state|opening_state|garage_door_contact",
    heating=r"running_state",
    battery_low=r"(channel_\d+_)?battery_(low|state|level|status)",
    problem=r"(device_|motor_)?fault(_alarm)?|trouble|error|valve_alarm",
)
_NUMBERS: _Names = _names(
    battery=r"battery\d?|battery_value|battpercentage|smoke_battery",
    humidity=r"humidity",
    temperature=r"(local_)?temperature",
    co2=r"co2",
    power=r"power",
    supply=r"soil_moisture|liquid_level_percent",
)
_GUESSED_STATES: _Names = _names(
    leak=r"(\w+_)?(leak|flood)(_detected|_alarm|_state|_status)?",
    smoke=r"(smoke|fire)_(detected|alarm|status)",
    gas=r"gas_(detected|alarm|leak|status)",
    carbon_monoxide=r"co_(detected|alarm|status)",
    motion=r"motion(_status)?",
    open=r"window(_open)?|door",
    battery_low=r"low_battery|battery_(alarm|warning)",
)
_GUESSED_NUMBERS: _Names = _names(
    temperature=r"(current|room|floor|outdoor|outdoor_air|probe|external|water|air|ntc\d)_temp(erature)?",
    power=r"power_(\w|l\d|phase_\w)|total_(active_)?power|active_power",
)
# An alarm that does not say of what takes its type from the model's description. If that does not say, it is `alarm`.
_PLAIN_ALARM = re.compile(r"(alarm_)?alarm(_\d|_status|_state)?")
_DESCRIBED: _Names = _names(
    leak=r"(?i)water leak(?!.*(lack|shortage))|flood (sensor|detector)",
    smoke=r"(?i)smoke (sensor|detector|alarm)",
    gas=r"(?i)gas (leak\w* )?(sensor|detector|alarm)",
    carbon_monoxide=r"(?i)carbon monoxide|\bCO (sensor|detector|alarm)",
    heat=r"(?i)heat (detector|alarm)",
    open=r"(?i)(door|window|opening) sensor",
)
# By an expose's own description, it is something else than its name says.
_SOMETHING_ELSE: _Names = _names(
    alarm=r"(?i)over.?current|shortage|vibration|calibration|humidity",
    temperature=r"(?i)\b(cpu|chip)\b",
    humidity=r"(?i)\bsoil\b",
)
# By the model's description it may be, so the type is only a guess.
_DOUBTFUL: _Names = _names(smoke=r"(?i)^(\w+ )?siren$", motion=r"(?i)arrival|\bfob\b", open=r"(?i)water level")
_TRUE_WORDS = re.compile(
    r"(?i)alarm(_sound|_light)*|leak\w*|(.* )?water_leakage(_yes)?|rain(ing)?|low|open|tilted|error_forced_open|heat"
    r"|presence|motion|active|static|stationary|peaceful|(small|medium|large)(_movement)?|far|near"
)
_NO_VALUE_WORDS = re.compile(r"(?i)unknown|undefined|error\w*|fault\w*")
_OPEN_WORDS = re.compile(r"(?i)open\w*")
_CONTACT = re.compile(r"(garage_door_)?contact(_alarm_\d+)?")
# An IAS zone is one sensor with two bits, and a model may set either or both.
_ZONE_BIT = re.compile(r"alarm_[12]")
_USUAL_UNITS = {"battery": "%", "humidity": "%", "temperature": "°C", "co2": "ppm", "power": "W", "supply": "%"}
# Whether true means that there is mains power.
_MAINS = {"ac_connected": True, "mains_power_connected": True, "ac_status": False, "power_outage": False}
_NO_FAULT_WORDS = re.compile(r"(?i)none|clear|normal|ok|no_\w+")
_DOORBELL = re.compile(r"(?i)door ?bell")
_RING_WORDS = re.compile(r"ring_bell|bell\d")
_SWITCHED = ("light", "switch", "fan")
_PLAIN_NAMES = {"water_leak", "smoke", "gas", "carbon_monoxide", "occupancy", "contact", "state", *_USUAL_UNITS}


def sensors_of(exposes: list[Expose], description: str = "") -> tuple[Sensor, ...]:
    """Returns a model's sensors. An expose of the wrong shape raises LookupError, TypeError or AttributeError."""
    readings = [expose for expose in _flattened(exposes) if _is_reading(expose)]
    sensors = [sensor for expose in readings for sensor in _sensors(expose)]
    if not any(sensor.type in SAFETY_TYPES and not sensor.guessed for sensor in sensors):
        sensors += _plain_alarms(readings, description)
    doubtful = [kind for kind, pattern in _DOUBTFUL.items() if pattern.search(description)]
    sensors = [replace(sensor, guessed=True) if sensor.type in doubtful else sensor for sensor in sensors]
    sensors = _joined(list({(sensor.type, sensor.source): sensor for sensor in sensors}.values()), readings)
    states = {(each.type, each.source): each for expose in exposes for each in _state_sensors(expose, description)}
    return _with_channels([*sensors, *states.values()])


def type_of_state(name: str) -> DeviceType | None:
    """Tells what a true-or-false property is by its name alone."""
    return "alarm" if _PLAIN_ALARM.fullmatch(name) else _type_named(name, _STATES)


def _type_named(name: str, names: _Names) -> DeviceType | None:
    return next((kind for kind, pattern in names.items() if pattern.fullmatch(name)), None)


def _flattened(exposes: list[Expose]) -> Iterator[Expose]:
    """Yields features, such as a thermostat's, beside the other properties. Those of a composite are settings."""
    for expose in exposes:
        if "features" not in expose:
            yield expose
        elif expose.get("type") != "composite":
            yield from expose["features"]


def _is_reading(expose: Expose) -> bool:
    access = expose.get("access", _PUBLISHED)
    if not access & _PUBLISHED or expose.get("category") == "config" or not isinstance(expose.get("property"), str):
        return False
    return not access & _SETTABLE or _name(expose) == "contact"  # one model marks its contact as settable


def _name(expose: Expose) -> str:
    return str(expose.get("name") or expose["property"])


def _sensors(expose: Expose) -> Iterator[Sensor]:
    is_number = expose.get("type") == "numeric"
    tables = (_NUMBERS, _GUESSED_NUMBERS) if is_number else (_STATES, _GUESSED_STATES)
    for names, guessed in zip(tables, (False, True), strict=True):
        kind = "leak" if "water_leakage" in (expose.get("values") or ()) else _type_named(_name(expose), names)
        if (
            kind
            and not _is_something_else(expose, kind)
            and (sensor := (_number if is_number else _state)(expose, kind))
        ):
            sensor = replace(sensor, guessed=guessed, device_class=_device_class(expose, kind))
            yield sensor
            if kind == "battery":
                yield replace(sensor, type="battery_low", channel=_battery_of(expose))
            return


def _state_sensors(expose: Expose, description: str) -> Iterator[Sensor]:
    """Yields what a lamp, a lock, a bell or a power supply is doing."""
    for feature in expose.get("features", ()) if expose.get("category") != "config" else ():
        name, source, kind = feature.get("name"), feature.get("property"), expose.get("type")
        if kind in _SWITCHED and name == "state" and re.fullmatch(r"(fan_)?state(_\w+)?", source):
            on, off = _scalar(feature.get("value_on", "ON")), _scalar(feature.get("value_off", "OFF"))
            yield Sensor("on", source, source.removeprefix("state_"), on=(on,), off=(off,), device_class=kind)
        elif kind == "lock" and name == "lock_state":
            yield Sensor("unlocked", source, source, on=("unlocked", "not_fully_locked"), off=("locked",))
            yield Sensor("jammed", source, source, on=("not_fully_locked",))
    source = expose.get("property", "")
    if source == "action":
        is_bell = _DOORBELL.search(description)
        rings = [word for word in expose.get("values", ()) if _RING_WORDS.fullmatch(str(word))]
        if rings := rings or (["pressed"] if is_bell else []):
            yield Sensor("doorbell", source, on=tuple(rings), device_class="doorbell")
    elif source in _MAINS and expose.get("type") == "binary" and _is_reading(expose):
        on, off = _scalar(expose.get("value_on", True)), _scalar(expose.get("value_off", False))
        on, off = (on, off) if _MAINS[source] else (off, on)
        yield Sensor("mains", source, source, on=(on,), off=(off,), device_class="mains")


def _is_something_else(expose: Expose, kind: DeviceType) -> bool:
    if kind == "temperature" and expose.get("category") == "diagnostic":
        return True
    return kind in _SOMETHING_ELSE and bool(_SOMETHING_ELSE[kind].search(str(expose.get("description"))))


def _number(expose: Expose, kind: DeviceType) -> Sensor | None:
    unit = str(expose.get("unit") or _USUAL_UNITS[kind])
    return Sensor(kind, expose["property"], expose["property"], unit=unit) if is_convertible(kind, unit) else None


def _state(expose: Expose, kind: DeviceType) -> Sensor | None:
    on: tuple[Scalar, ...]
    off: tuple[Scalar, ...]
    if expose.get("type") == "binary":
        on, off = (_scalar(expose.get("value_on", True)),), (_scalar(expose.get("value_off", False)),)
        is_closed_on = _CONTACT.fullmatch(_name(expose)) and on[0] in (True, "ON")  # true is closed, whichever is on
        if is_closed_on or (kind == "open" and _OPEN_WORDS.fullmatch(str(off[0]))):
            on, off = off, on
    elif expose.get("type") == "enum" and kind == "problem":
        off = tuple(word for word in map(str, expose["values"]) if _NO_FAULT_WORDS.fullmatch(word))
        on = tuple(word for word in map(str, expose["values"]) if word not in off)
    elif expose.get("type") == "enum":
        words = [str(word) for word in expose["values"] if word is not None]
        true_words = [word for word in words if _TRUE_WORDS.fullmatch(word)]
        on = tuple(word for word in true_words if kind != "battery_low" or word.lower() == "low")
        off = tuple(word for word in words if word not in on and not _NO_VALUE_WORDS.fullmatch(word))
    else:
        return None
    channel = _battery_of(expose) if kind == "battery_low" else expose["property"]
    return Sensor(kind, expose["property"], channel, on=on, off=off) if on and off else None


def _scalar(value: object) -> Scalar:
    if not isinstance(value, str | bool | int | float):
        raise TypeError
    return value


def _battery_of(expose: Expose) -> str:
    """Returns a name that the flag, the state and the level of one battery share."""
    name = _name(expose)
    if name in ("battery2", "smoke_battery"):
        return name
    return str(expose.get("endpoint") or name.rpartition("_battery_")[0] or "battery")


def _device_class(expose: Expose, kind: DeviceType) -> str:
    if kind == "open" and (word := re.search("garage_door|door|window", _name(expose))):
        return word[0]
    return class_of(kind)


def _plain_alarms(readings: list[Expose], description: str) -> Iterator[Sensor]:
    """Yields the alarms that do not say of what. A door's is a guess, since nothing says which way round it is."""
    kind = next((kind for kind, pattern in _DESCRIBED.items() if pattern.search(description)), None) or "alarm"
    for expose in readings:
        is_plain = _PLAIN_ALARM.fullmatch(_name(expose)) and not _is_something_else(expose, "alarm")
        if is_plain and (sensor := _state(expose, kind)):
            yield replace(sensor, guessed=kind == "open", device_class=class_of(kind))


def _joined(sensors: list[Sensor], readings: list[Expose]) -> list[Sensor]:
    """Puts the properties of one alarm on one channel. Those of another endpoint or numbered input stay apart."""
    names = {expose["property"]: _name(expose) for expose in readings}
    first: dict[object, str] = {}
    channels = {}
    for sensor in sorted(sensors, key=lambda sensor: sensor.source not in _PLAIN_NAMES):
        name = names[sensor.source]
        if sensor.type in ALARM_TYPES or _ZONE_BIT.search(name):
            place = (sensor.source.removeprefix(name), *re.findall(r"\d+", _ZONE_BIT.sub("", name)))
            channels[sensor] = first.setdefault((sensor.type, sensor.guessed, place), sensor.channel)
    return [replace(sensor, channel=channels[sensor]) if sensor in channels else sensor for sensor in sensors]


def _with_channels(sensors: list[Sensor]) -> tuple[Sensor, ...]:
    """Picks the main channel of each type: its only one, or else the one with the plain name, if any."""
    certain = {(sensor.type, sensor.channel) for sensor in sensors if not sensor.guessed}
    channels = {(sensor.type, sensor.channel) for sensor in sensors}
    certain_counts, counts = Counter(kind for kind, _ in certain), Counter(kind for kind, _ in channels)

    def named(sensor: Sensor) -> Sensor:
        is_only = counts[sensor.type] == 1 or (not sensor.guessed and certain_counts[sensor.type] == 1)
        if is_only and sensor.channel.endswith("_alarm_1"):  # Alerts, history and checks know it by this key.
            return sensor
        channel = "" if is_only or sensor.channel in _PLAIN_NAMES else sensor.channel
        return replace(sensor, channel=channel, channel_name=channel.replace("_", " "))

    return tuple(map(named, sensors))
