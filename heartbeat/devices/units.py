"""Each type of number has one unit, whatever its device sends."""

from typing import Literal

from heartbeat.values.types import DeviceType

TemperatureUnit = Literal["°C", "°F"]

_FACTORS: dict[DeviceType, dict[str, float]] = {
    "battery": {"%": 1},
    "battery_low": {"%": 1},
    "humidity": {"%": 1},
    "supply": {"%": 1},
    "co2": {"ppm": 1},
    "power": {"W": 1, "mW": 0.001, "kW": 1000, "MW": 1_000_000},
}
_TEMPERATURE_UNITS = ("°C", "°F", "K")


def is_convertible(kind: DeviceType, unit: str) -> bool:
    return unit in (_TEMPERATURE_UNITS if kind == "temperature" else _FACTORS.get(kind, ()))


def unit_of(kind: DeviceType, temperature_unit: TemperatureUnit) -> str:
    if kind == "temperature":
        return temperature_unit
    return "" if kind == "battery_low" else next(iter(_FACTORS.get(kind, ())), "")


def convert(kind: DeviceType, number: float, unit: str, temperature_unit: TemperatureUnit) -> float:
    if kind != "temperature":
        factor = _FACTORS[kind][unit]
        return number if factor == 1 else round(number * factor, 3)
    if unit == temperature_unit:
        return number
    celsius = {"°C": number, "°F": (number - 32) / 1.8, "K": number - 273.15}[unit]
    return round(celsius if temperature_unit == "°C" else celsius * 1.8 + 32, 2)
