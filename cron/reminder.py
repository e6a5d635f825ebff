"""When something that was told, and not acknowledged, is told again. Jobs and alerts share it."""

from datetime import datetime, timedelta


def next_reminder(told: datetime, every: timedelta) -> datetime:
    return told + every
