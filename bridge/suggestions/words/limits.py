"""Checks that a number of the sentence suits the sensor that the model uses it for."""

from typing import cast

from bridge.suggestions.words.quantities import Quantity
from bridge.suggestions.words.sensors import Sensor
from bridge.suggestions.words.wish import Slip
from heartbeat.devices.units import TemperatureUnit, convert, is_convertible
from heartbeat.values.types import DeviceType

RANGES = {
    "temperature": (-100, 1000),
    "humidity": (0, 100),
    "battery": (0, 100),
    "supply": (0, 100),
    "co2": (300, 50_000),
    "power": (-1e6, 1e6),
    "number": (-1e12, 1e12),
}
"""The kinds of sensor that give a number, and the limits that make sense for each."""

# Farther from the present temperature than this, a limit without a unit is probably in the other scale.
_MAX_DEGREES_AWAY = 45


def fits(quantity: Quantity, sensor: Sensor) -> bool:
    """Says whether its unit is one for this sensor. A watch that states no unit takes any."""
    if not (quantity.unit and sensor.unit):
        return quantity.unit != "times"
    if sensor.unit.casefold() == quantity.unit.casefold() or (quantity.unit == "°" and "°" in sensor.unit):
        return True
    return is_convertible(_type_of(sensor), quantity.unit)


def limit_for(quantity: Quantity, sensor: Sensor, *, is_difference: bool = False) -> float:
    """Returns it in the sensor's unit."""
    if not fits(quantity, sensor):
        raise Slip(f"'{quantity.text}' is no limit for {sensor.label}, which measures in {sensor.unit}")
    limit, kind = quantity.number, _type_of(sensor)
    now = sensor.now if isinstance(sensor.now, int | float) else limit
    if sensor.unit and is_convertible(kind, quantity.unit):
        unit = cast(TemperatureUnit, sensor.unit)
        limit = convert(kind, limit, quantity.unit, unit) - is_difference * convert(kind, 0, quantity.unit, unit)
    elif kind == "temperature" and not is_difference and abs(limit - now) > _MAX_DEGREES_AWAY:
        raise Slip(f"{sensor.label} is at {sensor.now} {sensor.unit}; is '{quantity.text}' in °C or in °F?")
    low, high = RANGES.get(sensor.kind, RANGES["number"])
    if not (is_difference or low <= limit <= high):
        raise Slip(f"'{quantity.text}' is no likely limit for the {sensor.kind} of {sensor.label}")
    return round(limit, 3)


def _type_of(sensor: Sensor) -> DeviceType:
    return cast(DeviceType, sensor.kind)
