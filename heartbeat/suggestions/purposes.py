"""What each value of a device is used for, as far as its name and its other values tell."""

from collections.abc import Iterator
from typing import Literal, get_args

from heartbeat.devices.conversion import TemperatureUnit
from heartbeat.suggestions.names import purposes_of
from heartbeat.values.types import DeviceChannel, TypedValue

Use = Literal[
    "freezer", "fridge", "cold place", "damp place", "appliance", "air", "door", "window", "fridge door", "cover"
]
USES: tuple[Use, ...] = get_args(Use)

_MELTING_POINT = {"°C": 0, "°F": 32}


def uses_of(channel: DeviceChannel, temperature: object, unit: TemperatureUnit) -> Iterator[tuple[Use, TypedValue]]:
    """Yields the values that have a known use. `temperature` is the channel's present one, if it has any."""
    values = {kind: value for kind, value in channel.items() if not value.guessed}
    # What a plug or a door contact measures is its own warmth.
    if (value := values.get("temperature")) and not values.keys() & {"power", "open"}:
        purposes = purposes_of(value.label)
        is_thawed = isinstance(temperature, int | float) and temperature > _MELTING_POINT[unit]
        if "freezer" in purposes and not ("fridge" in purposes and is_thawed):
            yield "freezer", value
        elif "fridge" in purposes:
            yield "fridge", value
        elif "cold place" in purposes | purposes_of(value.area):
            yield "cold place", value
    if value := values.get("humidity"):
        purposes = purposes_of(value.label)
        if "damp place" in purposes | purposes_of(value.area) and not purposes & {"freezer", "fridge"}:
            yield "damp place", value
    if (value := values.get("power")) and purposes_of(value.label) & {"washer", "dryer", "dishwasher"}:
        yield "appliance", value
    if value := values.get("co2"):
        yield "air", value
    if value := values.get("open"):
        purposes = purposes_of(value.label)
        if purposes & {"fridge", "freezer"}:
            yield "fridge door", value
        else:
            yield "window" if value.device_class == "window" or "window" in purposes else "door", value
