"""Which checks must look at a change. Most readings repeat a value, or leave it on the same side of each limit."""

from collections.abc import Iterable
from typing import NamedTuple

from heartbeat.check import Check
from heartbeat.inputs import ValueChanged
from heartbeat.values.change import Change
from heartbeat.values.watch import Watch


class _Watcher(NamedTuple):
    check: Check
    by_member: bool
    """A change of one member leaves the keys of all the others as they were."""
    limits: frozenset[float] | None
    """If set, a number that moves matters only when it reaches or leaves one of these."""

    def cares_about(self, low: float, high: float) -> bool:
        return self.limits is None or any(low <= limit <= high for limit in self.limits)


class Watchers:
    def __init__(self, checks: Iterable[Check]) -> None:
        self._of_moves: dict[Watch, list[_Watcher]] = {}
        self._of_repeats: dict[Watch, list[_Watcher]] = {}
        for check in checks:
            for watch in set(check.watch.values()):
                watcher = _watcher(check, watch)
                self._of_moves.setdefault(watch, []).append(watcher)
                if _counts_repeats(check, watch):
                    self._of_repeats.setdefault(watch, []).append(watcher)

    def concerned(self, change: Change) -> dict[str, ValueChanged]:
        """By the id of the check."""
        concerned: dict[str, ValueChanged] = {}
        for watch, (check, by_member, _) in self._watchers(change):
            if check.when or not change.source:
                earlier = concerned.get(check.id)
                key = change.source.name if change.source and by_member and not earlier else None
                is_live = check.tell == "each" and watch in change.heard
                concerned[check.id] = ValueChanged(key, is_live or bool(earlier and earlier.live))
        return concerned

    def _watchers(self, change: Change) -> list[tuple[Watch, _Watcher]]:
        found = [(watch, watcher) for watch in change.repeated for watcher in self._of_repeats.get(watch, ())]
        ranges = dict(change.ranges)
        for watch in change.moved:
            numbers = ranges.get(watch)
            watchers = self._of_moves.get(watch, ())
            found += [(watch, each) for each in watchers if numbers is None or each.cares_about(*numbers)]
        return found


def _watcher(check: Check, watch: Watch) -> _Watcher:
    names = [name for name, each in check.watch.items() if each == watch]
    by_member = names == [check.for_each] and not check.reads_all_members
    # A model's verdict is about the very number.
    if _counts_repeats(check, watch) or check.prompt or (watch.is_wildcard and not by_member):
        return _Watcher(check, by_member, None)
    limits = [rule.limits(name) for rule in check.conditions for name in (["value"] if by_member else names)]
    return _Watcher(check, by_member, None if None in limits else frozenset().union(*filter(None, limits)))


def _counts_repeats(check: Check, watch: Watch) -> bool:
    """An alert uses up `arm_when`, which the same value may then fulfil again."""
    uses_age = any(each.uses_age for each in check.conditions)
    return check.tell == "each" or watch in check.history_needed or uses_age or check.arm_when is not None
