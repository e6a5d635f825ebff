"""Tells whether a check is sure to tell of an alarm, whatever else is the case."""

from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from cron.schedule import EPOCH
from heartbeat.check import Check
from heartbeat.expressions.scope import Scope
from heartbeat.values.view import ValueView
from heartbeat.values.watch import Gap

MAX_WAIT = timedelta(minutes=1)
"""A `for` up to this long only steadies a sensor. A longer one lets an alarm pass."""

_UNSEEN = Gap("", blind=True)


def always_tells(check: Check, name: str, alarm: object, values: ValueView) -> bool:
    """Returns whether the rule holds when one source of the watch `name` has this value, and nothing else is known."""
    has_conditions = check.active_hours or check.arm_when or check.prompt or check.once or check.unless or check.key
    if not check.when or has_conditions or check.for_ > MAX_WAIT:
        return False
    if name == check.for_each:
        cases = [{"value": alarm}]
    elif check.watch[name].is_wildcard:  # it must not need the others to alarm too
        cases = [{name: {"one": alarm}}, {name: {"one": alarm, "other": False}}]
    else:
        cases = [{name: alarm}]
    return all(check.when.test(_Supposed(values, {}, EPOCH, known=known)).holds for known in cases)


@dataclass(slots=True)
class _Supposed(Scope):
    """A scope without a clock or a past, in which only the given values are known."""

    known: dict[str, Any] = field(default_factory=dict)

    def value(self, name: str) -> tuple[Any, Gap | None]:
        return (self.known[name], None) if name in self.known else (None, _UNSEEN)

    def age(self, name: str) -> tuple[float | None, Gap | None]:
        return None, _UNSEEN

    def is_unavailable(self, name: str) -> tuple[bool | None, Gap | None]:
        return (False, None) if name in self.known else (None, _UNSEEN)
