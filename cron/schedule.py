"""A schedule is only "the next slot after this moment". Slots are in UTC, and at least a second apart."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Literal, Protocol

from cron.window import Window

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
TICK = timedelta(microseconds=1)
# The sun's centre, in degrees, when refraction lifts its upper edge to the horizon.
_HORIZON = -0.833


class Schedule(Protocol):
    def next_after(self, moment: datetime) -> datetime | None: ...


@dataclass(frozen=True, slots=True)
class Once:
    at: datetime

    def next_after(self, moment: datetime) -> datetime | None:
        return self.at if self.at > moment else None


@dataclass(frozen=True, slots=True)
class Manual:
    """No slots: its job runs only when something asks for it."""

    def next_after(self, moment: datetime) -> None:
        return None


@dataclass(frozen=True, slots=True)
class AfterJob(Manual):
    """No slots either: its job runs when a run of another has ended well."""

    job: str


@dataclass(frozen=True, slots=True)
class AfterDone:
    """A chore. It is due a period after it was done, and has a slot each day from then on, should a run fail."""

    period: timedelta
    done: datetime | None = None

    def next_after(self, moment: datetime) -> datetime:
        return Every(min(self.period, timedelta(days=1)), (self.done or EPOCH) + self.period).next_after(moment)


@dataclass(frozen=True, slots=True)
class Every:
    period: timedelta
    anchor: datetime | None = None

    def next_after(self, moment: datetime) -> datetime:
        anchor = self.anchor or EPOCH
        return anchor + self.period * max((moment - anchor) // self.period + 1, 0)


@dataclass(frozen=True, slots=True)
class Location:
    latitude: float
    longitude: float


@dataclass(frozen=True, slots=True)
class Sun:
    event: Literal["sunrise", "sunset"]
    location: Location

    def next_after(self, moment: datetime) -> datetime | None:
        # astral's own times go by calendar day, and lose a day whenever the event wanders across midnight.
        today = moment.astimezone(UTC).replace(hour=12, minute=0, second=0, microsecond=0)
        for days in range(-1, 368):
            noon = today + timedelta(days=days, seconds=round(-240 * self.location.longitude))
            night = noon + timedelta(hours=-12 if self.event == "sunrise" else 12)
            if max(noon, night) > moment and (slot := self._crossing(noon, night)) and slot > moment:
                return slot
        return None

    def _crossing(self, light: datetime, dark: datetime) -> datetime | None:
        """Finds when the sun crosses the horizon between these moments. Returns None in a polar day or night."""
        from astral import Observer, sun

        observer = Observer(self.location.latitude, self.location.longitude)

        def is_up(moment: datetime) -> bool:
            return sun.elevation(observer, moment, with_refraction=False) > _HORIZON

        if not is_up(light) or is_up(dark):
            return None
        while abs(dark - light) > timedelta(seconds=1):
            middle = light + (dark - light) / 2
            light, dark = (middle, dark) if is_up(middle) else (light, middle)
        return light.replace(microsecond=0)


@dataclass(frozen=True, slots=True)
class Shifted:
    inner: Schedule
    offset: timedelta

    def next_after(self, moment: datetime) -> datetime | None:
        slot = self.inner.next_after(moment - self.offset)
        return slot + self.offset if slot else None


@dataclass(frozen=True, slots=True)
class Windowed:
    """The slots outside the window become one slot at its start."""

    inner: Schedule
    window: Window
    zone: tzinfo

    def next_after(self, moment: datetime) -> datetime | None:
        if not self.window.contains(moment, self.zone):
            moment = self.window.last_end(moment, self.zone) - TICK
        slot = self.inner.next_after(moment)
        if slot is None or self.window.contains(slot, self.zone):
            return slot
        return self.window.next_start(slot, self.zone)


def latest_slot(schedule: Schedule, first: datetime, until: datetime) -> datetime:
    """Finds the last slot from `first` to `until`. It bisects, since a host may have slept through millions."""
    while (following := schedule.next_after(first)) and following <= until:
        middle = following + (until - following) / 2
        beyond = schedule.next_after(middle)
        first, until = (beyond, until) if beyond and beyond <= until else (following, middle)
    return first


def coming_slots(schedule: Schedule, after: datetime, count: int) -> list[datetime]:
    slots: list[datetime] = []
    with suppress(OverflowError):  # the year 9999
        while len(slots) < count and (slot := schedule.next_after(slots[-1] if slots else after)):
            slots.append(slot)
    return slots


def next_reminder(told: datetime, intervals: Sequence[timedelta], sent: int) -> datetime:
    """Returns when to tell of a job or an alert again, after `sent` reminders. The last interval repeats."""
    return told + intervals[min(sent, len(intervals) - 1)]
