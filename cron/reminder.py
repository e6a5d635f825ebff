"""When something that was told, and not acknowledged, is told again. Jobs and alerts share it."""

from collections.abc import Sequence
from datetime import datetime, timedelta


def next_reminder(told: datetime, intervals: Sequence[timedelta], sent: int) -> datetime:
    """`sent` reminders have gone out so far. The last interval repeats."""
    return told + intervals[min(sent, len(intervals) - 1)]
