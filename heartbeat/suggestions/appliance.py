"""When a washer, a dryer or a dishwasher has finished, by its power."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Thresholds:
    running_watts: int = 100
    idle_watts: int = 5
    idle_minutes: int = 10
    cycles: int = 0
    """How many they were fitted to."""
