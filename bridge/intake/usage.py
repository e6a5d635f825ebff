"""Counts how far the values that a chore watches have risen since it was last done."""

from heartbeat.expressions.scope import Scope
from heartbeat.values.payload import is_number
from heartbeat.values.series import counter_step


def count_usage(counters: dict[str, tuple[float, float]], scope: Scope) -> dict[str, float]:
    """Brings each counter's last reading and total up to date, and returns the totals of those that have a value.

    It needs no history, so a chore can be years apart.
    """
    totals = {}
    for name in scope.watches:
        value, _ = scope.value(name)
        if is_number(value):
            last, total = counters.get(name, (value, 0))
            if value:  # a zero may be a passing fault, and the next reading shows whether it was a reset
                last, total = value, round(total + counter_step(last, value), 6)
            counters[name] = float(last), total
            totals[name] = int(total) if total % 1 == 0 else total
    return totals
