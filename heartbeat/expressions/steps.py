"""Counts the work of expressions and templates, so that none can stall the bridge."""

from typing import Any

from heartbeat.expressions.errors import TooMuchWork

MAX_STEPS = 50_000
CHARACTERS_PER_STEP = 20
MAX_NUMBER_BITS = 1024
_CONTAINERS = (list, tuple, dict)


class StepCounter:
    def __init__(self, limit: int = MAX_STEPS) -> None:
        self.limit = limit
        self.spent = 0

    def spend(self, steps: int) -> None:
        self.spent += steps
        if self.spent > self.limit:
            raise TooMuchWork(f"it takes more than {self.limit:,} steps")

    def weigh(self, *values: Any) -> None:
        pending = list(values)
        self.spend(len(pending))
        while pending:
            value = pending.pop()
            if isinstance(value, str):
                self.spend(len(value) // CHARACTERS_PER_STEP)
            elif isinstance(value, _CONTAINERS):
                self.spend(len(value))
                pending += [*value, *value.values()] if isinstance(value, dict) else value
            elif isinstance(value, int) and value.bit_length() > MAX_NUMBER_BITS:
                raise TooMuchWork("it makes a number that is too large")
