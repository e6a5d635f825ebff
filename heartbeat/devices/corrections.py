"""The owner's word on what a sensor is. It wins over Home Assistant and the gateway."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from heartbeat.devices.channels import retyped
from heartbeat.devices.conversion import is_convertible, unit_of
from heartbeat.devices.device import Device, Scalar, Sensor
from heartbeat.devices.device_classes import class_of
from heartbeat.values.types import HOME_ASSISTANT, ONLINE, STATE_TYPES, DeviceType

_BATTERY_TYPES = ("battery", "battery_low")


class Misfit(ValueError):
    """A correction cannot apply to its device. The text says why, and what would."""


@dataclass(frozen=True, slots=True)
class Correction:
    type: DeviceType | None
    """None ignores the sensor."""
    on: tuple[Scalar, ...] = ()
    """With `off`, it replaces what the sensor's values are taken to mean."""
    off: tuple[Scalar, ...] = ()
    unit: str = ""
    """Of a number that had no type."""
    registry_id: str = ""
    """It finds an entity whose id has been changed."""


Corrections = Mapping[str, Mapping[str, Correction]]
"""By a device's id or name, and then by property or entity."""


def corrected(device: Device, corrections: Corrections) -> Device:
    """Applies those that fit. One that does not leaves its sensor as it is."""
    changes = {}
    for _, name, correction in entries_of(device, corrections):
        try:
            source = source_of(device, name, correction)
            changes[source] = sensors_after(device, source, correction)
        except Misfit:
            continue
    if not changes:
        return device
    after = replace(device, sensors=retyped(device.sensors, changes))
    if device.can_be_offline and not after.can_be_offline:  # One entity must stay, to see whether it is online.
        first = device.presence_sensors[0]
        return replace(after, sensors=(*after.sensors, Sensor(ONLINE, first.source, registry_id=first.registry_id)))
    return after


def entries_of(device: Device, corrections: Corrections) -> Iterator[tuple[str, str, Correction]]:
    """Gives each with its two keys. Those under the device's id come last, and so win over those under its name."""
    names = {device.name.casefold(), device.label.casefold()}
    ids = {device.key.casefold(), device.id.casefold()}
    for wanted in (names - ids, ids):
        for key in (key for key in corrections if key.casefold() in wanted):
            yield from ((key, name, correction) for name, correction in corrections[key].items())


def source_of(device: Device, name: str, correction: Correction) -> str:
    renamed = (
        each.source for each in device.sensors if each.registry_id and each.registry_id == correction.registry_id
    )
    return next(renamed, name)


def sensors_after(device: Device, source: str, correction: Correction) -> list[Sensor]:
    """Gives what a property or entity is by the correction, or raises Misfit."""
    kind = correction.type
    before = [each for each in _correctable(device) if each.source == source] or [_untyped(device, source, correction)]
    sensor = before[0]
    if kind is None:
        return []
    if not _fits(sensor, kind):
        sends = "is true or false" if sensor.on else f"is a number in {sensor.unit}"
        raise Misfit(f"{source} {sends}, so it cannot have the type {kind}")
    if correction.on:
        if not sensor.on:
            raise Misfit(f"{source} is a number, so it takes no 'on' and 'off'")
        unknown = [each for each in (*correction.on, *correction.off) if each not in (*sensor.on, *sensor.off)]
        if unknown and sensor.off:
            raise Misfit(f"{source} never sends {_words(*unknown)}; it sends {_words(*sensor.on, *sensor.off)}")
        sensor = replace(sensor, on=correction.on, off=correction.off)
    kinds: tuple[DeviceType, ...] = ("battery", "battery_low") if not sensor.on and kind in _BATTERY_TYPES else (kind,)
    return [_as_type(sensor, each, before) for each in kinds]


def _as_type(sensor: Sensor, kind: DeviceType, before: list[Sensor]) -> Sensor:
    if same := next((each for each in before if each.type == kind), None):
        return replace(same, on=sensor.on, off=sensor.off, guessed=False)
    return replace(sensor, type=kind, device_class=class_of(kind), guessed=False)


def _untyped(device: Device, source: str, correction: Correction) -> Sensor:
    """Makes a sensor of a property that got no type. The correction must say what its values mean."""
    kind = correction.type
    if kind and device.gateway != HOME_ASSISTANT and (correction.on or correction.unit):
        return Sensor(
            kind, source, on=correction.on, off=correction.off, unit=correction.unit, device_class=class_of(kind)
        )
    if device.gateway == HOME_ASSISTANT:
        cure = "To add an entity, give it a class with 'Show as' in Home Assistant"
    else:
        cure = "To add another property, give its 'on' and 'off' values, or its 'unit'"
    raise Misfit(f"{device.label} has no sensor '{source}'. {_listed(device)}" + (f". {cure}" if kind else ""))


def meant_sources(device: Device, kind: DeviceType | None) -> list[str]:
    """Finds the one sensor that a correction to this type can mean, with all of its properties or entities."""
    sensors = [each for each in _correctable(device) if each.type != ONLINE]
    others = [each for each in sensors if each.type not in _BATTERY_TYPES]
    others = [each for each in others if each.type not in STATE_TYPES] or others
    if kind is None:
        fitting = others or [each for each in sensors if each.type == "battery_low"] or sensors
    else:
        same = [each for each in sensors if each.type == kind]
        fitting = [each for each in same if each.guessed] or same or [each for each in others if _fits(each, kind)]
    if len({(each.type, each.channel) for each in fitting}) != 1:
        trouble = (
            "has several sensors; name one" if fitting else f"has no sensor that can have the type {kind or 'none'}"
        )
        raise Misfit(f"{device.label} {trouble}. {_listed(device)}")
    return list(dict.fromkeys(each.source for each in fitting))


def _correctable(device: Device) -> list[Sensor]:
    return [each for each in device.sensors if each.type != ONLINE or each.on]


def _fits(sensor: Sensor, kind: DeviceType) -> bool:
    return not unit_of(kind, "°C") if sensor.on else is_convertible(kind, sensor.unit)


def _listed(device: Device) -> str:
    first = {each.source: each for each in reversed(_correctable(device))}
    sensors = [f"{source} ({each.type}{', a guess' * each.guessed})" for source, each in sorted(first.items())]
    return f"Its sensors are {', '.join(sensors)}" if sensors else "None of its sensors has a type"


def _words(*values: Scalar) -> str:
    return ", ".join(str(each).lower() if isinstance(each, bool) else str(each) for each in values)
