"""Whether the checks in service already do what a suggestion would."""

from collections.abc import Iterable
from dataclasses import replace

from bridge.devices.coverage import DeviceCoverage
from heartbeat.check import Check
from heartbeat.devices.device import Device
from heartbeat.kinds.device import DeviceWatch
from heartbeat.kinds.entity import EntityWatch
from heartbeat.values.types import DeviceType
from heartbeat.values.watch import Watch

# A rule over all of these, such as one for fire or overload, says nothing of a freezer or a washer.
_MANY_PURPOSES = ("temperature", "power")


class Coverage:
    """Only a lasting rule about one value alone counts. "A leak while nobody is home" does not cover leaks."""

    def __init__(self, checks: Iterable[Check], coverage: DeviceCoverage) -> None:
        self._checks = [narrowed for check in checks if (narrowed := about_one_value(check))]
        self._coverage = coverage
        self._candidates: dict[DeviceType, list[Check]] = {}

    def covers(self, device: Device, kind: DeviceType, channel_key: str | None = None) -> bool:
        """All of its channels, or one."""
        if channel_key:
            sensors = tuple(sensor for sensor in device.sensors if device.key_of(sensor) == channel_key)
            device = replace(device, sensors=sensors)
        if kind not in self._candidates:
            self._candidates[kind] = [check for check in self._checks if _may_cover(check, kind)]
        return kind not in self._coverage.of(device, self._candidates[kind]).uncovered


def about_one_value(check: Check) -> Check | None:
    """With only the watch that its rule is about."""
    if not check.enabled or check.when is None or check.prompt or check.once or check.active_hours:
        return None
    names = {check.for_each if check.for_each and name == "value" else name for name in check.when.names}
    if len(names) != 1 or (name := names.pop()) not in check.watch:
        return None
    return replace(check, watch={name: check.watch[name]})


def _may_cover(check: Check, kind: DeviceType) -> bool:
    assert check.when
    [(name, watch)] = check.watch.items()
    if kind == "online":
        return not isinstance(watch, DeviceWatch) or watch.type == "online"
    is_general = watch.is_wildcard and not (isinstance(watch, DeviceWatch) and watch.device)
    reads_value = any(check.when.reads(each) and not check.when.tests_presence(each) for each in (name, "value"))
    return reads_value and _is_of(watch, kind) and not (is_general and kind in _MANY_PURPOSES)


def _is_of(watch: Watch, kind: DeviceType) -> bool:
    """A watch of a whole message sees every type, and its rule may be about any one of them."""
    if isinstance(watch, DeviceWatch):
        return watch.type == kind or {watch.type, kind} == {"battery", "battery_low"}
    return isinstance(watch, EntityWatch) or bool(watch.field)
