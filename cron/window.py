"""A daily stretch of wall-clock time, such as active hours or quiet hours."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo

_TIME = r"([0-9]{1,2})[:.]([0-5][0-9])(?::([0-5][0-9]))?"
_WINDOW = re.compile(rf"{_TIME} ?(?:[-–—]|to) ?{_TIME}")


def instant_of(wall: datetime, zone: tzinfo) -> datetime:
    """Finds the first instant at which the zone's clocks show `wall`; for a skipped time, the end of the gap."""
    while (instant := wall.replace(tzinfo=zone).astimezone(UTC)).astimezone(zone).replace(tzinfo=None) != wall:
        wall = wall.replace(second=0, microsecond=0) + timedelta(minutes=1)
    return instant


@dataclass(frozen=True, slots=True)
class Window:
    """From `start` up to, not including, `end`. It may wrap midnight."""

    start: time
    end: time

    @classmethod
    def parse(cls, text: str) -> "Window":
        match = _WINDOW.fullmatch(" ".join(text.split()))
        numbers = [int(group or 0) for group in match.groups()] if match else []
        if not numbers or numbers[0] > 23 or numbers[3:] > [24, 0, 0]:
            raise ValueError(f"'{text[:60]}' is not a range of hours; write it like 07:00-22:30")
        if numbers[:3] == numbers[3:]:
            raise ValueError(f"'{text}' starts when it ends; for the whole day, leave the key out")
        return cls(time(numbers[0], numbers[1], numbers[2]), time(numbers[3] % 24, numbers[4], numbers[5]))

    def __str__(self) -> str:
        return f"{self.start:%H:%M}-{self.end:%H:%M}"

    def contains(self, moment: datetime, zone: tzinfo) -> bool:
        return self.next_end(moment, zone) <= self.next_start(moment, zone)

    def next_start(self, after: datetime, zone: tzinfo) -> datetime:
        return min(start for start in _around(self.start, after, zone) if start > after)

    def next_end(self, after: datetime, zone: tzinfo) -> datetime:
        return min(end for end in _around(self.end, after, zone) if end > after)

    def last_end(self, until: datetime, zone: tzinfo) -> datetime:
        return max(end for end in _around(self.end, until, zone) if end <= until)


def _around(wall: time, moment: datetime, zone: tzinfo) -> list[datetime]:
    today: date = moment.astimezone(zone).date()
    return [instant_of(datetime.combine(today + timedelta(days=days), wall), zone) for days in (-1, 0, 1)]
