"""Which checks watch a device, and which of its types none of them does."""

from collections.abc import Iterable
from dataclasses import dataclass

from bridge.devices.inventory import Inventory
from heartbeat.alarm_cover import always_tells
from heartbeat.check import Check
from heartbeat.devices.device import Device, Sensor
from heartbeat.kinds.device import DeviceWatch
from heartbeat.kinds.entity import EntityWatch
from heartbeat.kinds.topic import TopicWatch
from heartbeat.values.payload import typed
from heartbeat.values.types import ALARM_TYPES, HOME_ASSISTANT, ONLINE, DeviceType
from heartbeat.values.view import ValueView
from heartbeat.values.watch import Watch

_NEED_NO_CHECK = ("on", "home", "armed", "unlocked")
"""They say how a thing is used, and not that something is wrong."""

_Seen = set[tuple[str, DeviceType]]
"""Channel keys, each with a type."""


@dataclass(frozen=True, slots=True)
class DeviceChecks:
    checks: list[str]
    uncovered: list[DeviceType]
    """The types of which some channel is watched by no check."""


@dataclass(frozen=True, slots=True)
class DeviceCoverage:
    """A device can be watched by its type, its topic or its entities, so this knows those three kinds of watch."""

    inventory: Inventory
    values: ValueView

    def of(self, device: Device, checks: Iterable[Check]) -> DeviceChecks:
        ids: list[str] = []
        covered: _Seen = set()
        for check in (check for check in checks if check.enabled):
            seen = {name: self._seen_by(check, watch, device) for name, watch in check.watch.items()}
            ids += [check.id] if any(each is not None for each in seen.values()) else []
            for name, each in seen.items():
                covered.update(pair for pair in each or () if self._would_tell(check, name, device, *pair))
        own = {(device.key_of(sensor), sensor.type) for sensor in device.sensors if not sensor.guessed}
        own |= {(device.key, ONLINE)} if device.can_be_offline else set()
        uncovered = {kind for _, kind in own - covered if kind not in _NEED_NO_CHECK}
        if "battery_low" not in uncovered or ("battery" in device.types and "battery" not in uncovered):
            uncovered -= {"battery", "battery_low"}  # Either tells of a battery that runs out.
        return DeviceChecks(ids, sorted(uncovered))

    def _would_tell(self, check: Check, name: str, device: Device, key: str, kind: DeviceType) -> bool:
        """Counts for an alarm only a rule that always tells it. "Smoke while nobody is home" does not."""
        if kind not in ALARM_TYPES:
            return kind == ONLINE or _uses_value(check, name)
        watch = check.watch[name]
        if not isinstance(watch, TopicWatch):
            return watch.field in (None, kind) and always_tells(check, name, typed("on"), self.values)
        sensors = [each for each in device.sensors if (device.key_of(each), each.type) == (key, kind)]
        return any(
            all(
                always_tells(check, name, typed(on if watch.field else {each.source: on}), self.values)
                for on in each.on
            )
            for each in sensors
            if watch.field in (None, each.source)
        )

    def _seen_by(self, check: Check, watch: Watch, device: Device) -> _Seen | None:
        """Returns None if it does not watch the device at all."""
        if isinstance(watch, DeviceWatch):
            return {(key, watch.type) for key in device.channel_keys if watch.matches(key, self.values)} or None
        if isinstance(watch, EntityWatch) and (twin := self.inventory.listed_by(HOME_ASSISTANT).get(device.id)):
            sensors = [sensor for sensor in twin.sensors if watch.matches(sensor.source, self.values)]
            return {(device.key_of(sensor), sensor.type) for sensor in sensors} or None
        if isinstance(watch, TopicWatch) and device.gateway != HOME_ASSISTANT:
            return self._seen_on_topic(check, watch, device)
        return None

    def _seen_on_topic(self, check: Check, watch: TopicWatch, device: Device) -> _Seen | None:
        topic = device.gateway + device.name
        if not watch.matches(topic, self.values):
            return {(device.key, ONLINE)} if watch.matches(f"{topic}/availability", self.values) else None
        sensors = [each for each in device.sensors if watch.field in (None, each.source)]
        seen = {(device.key_of(each), each.type) for each in sensors if watch.field or _picks(check, each)}
        is_member = watch in self.values.watches and self.values.is_member(watch, topic)
        if watch.stale_after and (sensors or is_member):
            seen.add((device.key, ONLINE))
        return seen if sensors or is_member or not watch.is_wildcard else None


def _uses_value(check: Check, name: str) -> bool:
    """Returns False for a rule that asks only for its age or its presence, and would not notice a change."""
    names = (name, "value") if name == check.for_each else (name,)
    return not check.when or any(each in rule.names_judged for rule in check.conditions for each in names)


def _picks(check: Check, sensor: Sensor) -> bool:
    """Returns whether a check of a whole message looks at this field. A model sees all."""
    return check.when is None or any(sensor.source in rule.fields_named for rule in check.conditions)
