"""Which checks must look at a change. Most readings repeat a value, or leave it on the same side of each limit."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from heartbeat.check import Check
from heartbeat.engine import ValueChanged
from heartbeat.expressions.scope import MEMBER_FACTS, MEMBER_NAMES
from heartbeat.values.change import Change
from heartbeat.values.trust import Use
from heartbeat.values.watch import Watch


class _Watcher(NamedTuple):
    check: Check
    by_member: bool
    """A change of one member leaves the keys of all the others as they were."""
    limits: frozenset[float] | None
    """If set, a number that moves matters only when it reaches or leaves one of these."""


class _OfOneWatch:
    def __init__(self, watch: Watch, checks: Sequence[Check]) -> None:
        self.all = [_watcher(check, watch) for check in checks]
        self.of_repeats = [each for each in self.all if _counts_repeats(each.check, watch)]
        self._without_limits = [each for each in self.all if each.limits is None]
        self._limits = sorted((limit, index) for index, each in enumerate(self.all) for limit in each.limits or ())

    def of_range(self, low: float, high: float) -> list[_Watcher]:
        reached = self._limits[bisect_left(self._limits, (low, 0)) : bisect_left(self._limits, (high, len(self.all)))]
        return self._without_limits + [self.all[index] for index in {index for _, index in reached}]


class Watchers:
    def __init__(self, checks: Iterable[Check]) -> None:
        by_watch: dict[Watch, list[Check]] = {}
        for check in checks:
            for watch in set(check.watch.values()):
                by_watch.setdefault(watch, []).append(check)
        self._by_watch = {watch: _OfOneWatch(watch, own) for watch, own in by_watch.items()}
        self._counts_repeats = any(own.of_repeats for own in self._by_watch.values())
        self.uses = {watch: use for watch, own in by_watch.items() if (use := _use(watch, own))}
        """Of each watch whose value a rule reads."""

    def concerned(self, change: Change) -> dict[str, ValueChanged]:
        """Returns the input for each check that must look, by its id."""
        concerned: dict[str, ValueChanged] = {}
        for watch, (check, by_member, _) in self._watchers(change):
            if check.when or not change.source:
                earlier = concerned.get(check.id)
                key = change.source.name if change.source and by_member and not earlier else None
                is_live = check.tell == "each" and watch in change.heard
                concerned[check.id] = ValueChanged(key, is_live or bool(earlier and earlier.live))
        return concerned

    def _watchers(self, change: Change) -> Iterator[tuple[Watch, _Watcher]]:
        ranges = None
        for watch in change.moved:
            if own := self._by_watch.get(watch):
                ranges = ranges or dict(change.ranges)
                numbers = ranges.get(watch)
                yield from ((watch, watcher) for watcher in (own.of_range(*numbers) if numbers else own.all))
        for watch in change.repeated if self._counts_repeats else ():
            if own := self._by_watch.get(watch):
                yield from ((watch, watcher) for watcher in own.of_repeats)


def _use(watch: Watch, checks: Sequence[Check]) -> Use | None:
    uses = [(rule, name) for check in checks for rule in check.conditions for name in _names(check, watch)]
    if not any(rule.reads(name) for rule, name in uses):
        return None
    limits = sorted({limit for rule, name in uses for limit in rule.limits(name) or ()})
    return Use(tuple(limits), any(_is_combined(check, watch) for check in checks))


def _watcher(check: Check, watch: Watch) -> _Watcher:
    names = _own_names(check, watch)
    by_member = _is_by_member(check, watch)
    # A model's verdict is about the very number.
    if _counts_repeats(check, watch) or check.prompt or (watch.is_wildcard and not by_member):
        return _Watcher(check, by_member, None)
    limits = [rule.limits(name) for rule in check.conditions for name in (["value"] if by_member else names)]
    return _Watcher(check, by_member, None if None in limits else frozenset().union(*filter(None, limits)))


def _is_by_member(check: Check, watch: Watch) -> bool:
    return _own_names(check, watch) == [check.for_each] and not check.reads_all_members


def _is_combined(check: Check, watch: Watch) -> bool:
    """Tells whether a rule does more with the value than compare it with limits, and reads other things too."""
    names, rules = _names(check, watch), check.conditions
    if not any(rule.reads(name) and rule.limits(name) is None for rule in rules for name in names):
        return False
    if check.active_hours or (watch.is_wildcard and not _is_by_member(check, watch)):
        return True
    own = {*names, *MEMBER_NAMES, *MEMBER_FACTS} if check.for_each in names else set(names)
    return any(rule.names - own or rule.tick or rule.uses_age or rule.history_needed for rule in rules)


def _own_names(check: Check, watch: Watch) -> list[str]:
    return [name for name, each in check.watch.items() if each == watch]


def _names(check: Check, watch: Watch) -> list[str]:
    """Returns the names by which a rule can read a watch."""
    names = _own_names(check, watch)
    return [*names, "value"] if check.for_each in names else names


def _counts_repeats(check: Check, watch: Watch) -> bool:
    """Tells whether the same value again can matter. It can fulfil an `arm_when` that an alert has used up."""
    uses_age = any(each.uses_age for each in check.conditions)
    return check.tell == "each" or watch in check.history_needed or uses_age or check.arm_when is not None
