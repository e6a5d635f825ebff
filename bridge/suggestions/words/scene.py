"""What a sentence can be about: the home's devices and entities, or the watches of one task."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from bridge.suggestions.recipe_sensors import Home
from bridge.suggestions.words.sensors import Sensor, short_label
from heartbeat.devices.conversion import unit_of
from heartbeat.kinds.device import DeviceWatch
from heartbeat.suggestions.appliance import Thresholds
from heartbeat.values.latest import Values
from heartbeat.values.payload import typed
from heartbeat.values.types import ALARM_TYPES, TypedValue
from heartbeat.values.watch import Sample, Watch

# Zigbee2MQTT's. Any other field may hold a text such as "closed", which would count as true.
_FLAGS: dict[str, str] = {kind: kind for kind in (*ALARM_TYPES, "battery_low")}
_FLAGS |= {"contact": "open", "water_leak": "leak", "occupancy": "motion"}


@dataclass(frozen=True, slots=True)
class Scene:
    sensors: Sequence[Sensor]
    home: Home | None = None
    """None for a task, whose watches all count as named, and which takes no recipe."""
    thresholds: Mapping[str, Thresholds] = field(default_factory=dict)
    """Those that are fitted to an appliance, by its key."""


def device_sensors(home: Home, now: Callable[[TypedValue], object]) -> Iterator[Sensor]:
    for value in (value for channel in home.channels.values() for value in channel.values()):
        watch, unit = {"type": value.type, "device": value.key}, unit_of(value.type, home.temperature_unit)
        yield Sensor(short_label(value.label), value.type, watch, unit, now(value), value)


def entity_sensors(home: Home, states: Mapping[str, Mapping[str, Any]]) -> Iterator[Sensor]:
    """Yields the entities that have no type. It takes Home Assistant's compressed states."""
    with_type = {entity for entity, _ in home.entities}
    for entity in sorted(states.keys() - with_type):
        value, attributes = typed(states[entity].get("s")), states[entity].get("a", {})
        label, unit = str(attributes.get("friendly_name") or entity), str(attributes.get("unit_of_measurement") or "")
        kind = "flag" if isinstance(value, bool) else "number" if unit or isinstance(value, int | float) else "text"
        yield Sensor(short_label(label), kind, {"entity": entity}, unit, value)


def own_sensor(name: str, watch: Watch, values: Values, now: datetime) -> Sensor:
    sample = Sample() if watch.is_wildcard else values.sample(watch, None, now)
    is_flag = isinstance(sample.value, bool) or (not watch.field and "binary_sensor." in "".join(watch.patterns))
    kind = (
        watch.type if isinstance(watch, DeviceWatch) else _FLAGS.get(watch.field or "", "flag" if is_flag else "number")
    )
    label = name if watch.field in (None, name) else f"{name} {watch.field}"
    return Sensor(
        short_label(label.replace("_", " ")),
        kind,
        {"name": name, "type": kind},
        sample.unit,
        sample.value,
        is_group=watch.is_wildcard,
        own_name=name,
        is_inverted=watch.field == "contact",
    )
