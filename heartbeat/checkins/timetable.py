"""Says when a job's next run is due: as its watches say, or else as it learns from the gaps between its runs.

| The gaps                                          | The next run is due                                      |
|---------------------------------------------------|----------------------------------------------------------|
| are few, or disagree                              | after a day, or after the longest recent gap             |
| mostly agree                                      | after their median                                       |
| had a pause at this time of the day or week twice | after that pause; over a day of rest, once is enough     |

A Saturday or Sunday on which the job has never run is a day of rest, so the first weekend raises no alarm.
"""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache
from statistics import median
from typing import NamedTuple

from cron.schedule import Every, Schedule
from cron.syntax import parse_schedule
from heartbeat.kinds.checkin import CheckinWatch

MINUTE, HOUR, DAY = 60.0, 3600.0, 86400.0
_SATURDAY, _SUNDAY, _WEEK_HOURS = 5 * 24, 6 * 24, 7 * 24
# A day's last run may end so long after midnight.
_OVERHANG_HOURS = 4

# Runs that are closer count as one. So many of the shortest gaps must outlast `_MIN_EVIDENCE`.
_MIN_GAP = 45.0
_RECENT_GAPS = 48
_MAX_PAUSES = 24
# Whoever tries an address by hand sends a few pings in a row, and they are no rhythm.
_MIN_EVIDENCE = 30 * MINUTE
_MIN_AGREEING = 3
_AGREEING_SHARE = 0.7
# The last run may have been late itself, so these leave room to tell within a quarter of the period, or five minutes.
_GRACE_SHARE = 1 / 7
_MIN_GRACE = 3 * MINUTE

DEFAULT_GRACE = HOUR
# A sender's clock may be ahead of ours.
_MAX_EARLY = MINUTE


class Due(NamedTuple):
    """When a run is expected. It is likely to check in between `earliest` and `latest`."""

    earliest: float
    at: float
    latest: float
    grace: float


class Gap(NamedTuple):
    start: float
    length: float


class Period(NamedTuple):
    length: float
    jitter: float | None = None
    """How far the gaps stray from it. None while they do not agree."""


class Rhythm(NamedTuple):
    last: float | None = None
    """None if a run may have gone unseen since, so that the next gap teaches nothing."""
    gaps: tuple[Gap, ...] = ()
    """The recent ones, and before them the pauses among the older ones."""
    hours: int = 0
    """A bit for each hour of the week in which it has run."""

    def with_run(self, time: float, zone: tzinfo) -> "Rhythm":
        if self.last is not None and 0 <= time - self.last < _MIN_GAP:
            return self
        gaps = self.gaps
        if self.last is not None and self.last < time:
            gaps = (*gaps, Gap(round(self.last), round(time - self.last)))
            usual = median(gap.length for gap in gaps[-_RECENT_GAPS:])
            pauses = [gap for gap in gaps[:-_RECENT_GAPS] if gap.length > usual + _tolerance(usual)]
            gaps = (*pauses[-_MAX_PAUSES:], *gaps[-_RECENT_GAPS:])
        return Rhythm(time, gaps, self.hours | 1 << _hour_of_week(time, zone))

    def period(self, zone: tzinfo) -> Period:
        return _period(self.gaps[-_RECENT_GAPS:], self.hours, zone)

    def due_after(self, time: float, zone: tzinfo) -> Due:
        length, jitter = self.period(zone)
        grace = max(length * _GRACE_SHARE, _MIN_GRACE)
        spread = grace if jitter is None else max(1.5 * jitter, _MIN_GRACE)
        at = self._after_rest(time + length, length, zone)
        if pause := self._pause_at(time, length, zone):
            at = max(at, self._after_rest(_later(time, pause, zone), pause, zone))
        if _clocks_change(Gap(time, at - time), zone):
            spread += HOUR
        return Due(at - spread, at, at + spread, max(grace, spread))

    def _pause_at(self, time: float, period: float, zone: tzinfo) -> float:
        """Returns the length, by the wall clock, of the pause that has usually begun at about this time, or 0."""
        nightly, weekly, over_rest = [], [], []
        longest_usual = period + _tolerance(period)
        for gap in self.gaps:
            if gap.length > longest_usual:
                start = _wall(gap.start, zone)
                ago, length = _wall(time, zone) - start, _wall(gap.start + gap.length, zone) - start
                days = round(ago / DAY)
                if abs(ago - days * DAY) < period / 2:
                    nightly += [length] if length < DAY and 0 < days <= 7 else []
                    weekly += [length] if days in (7, 14) else []
                    over_rest += [length] if days == 7 and _spans_rest(gap, self.hours, zone) else []
        seen_twice = [min(lengths) for lengths in (nightly, weekly) if len(lengths) >= 2]
        return max([*seen_twice, *over_rest], default=0)

    def _after_rest(self, time: float, period: float, zone: tzinfo) -> float:
        """Moves a day's first run past the days of rest."""
        if self.hours and _wall(time, zone) % DAY < period + _OVERHANG_HOURS * HOUR:
            for _ in range(2):
                time = _later(time, DAY, zone) if _is_rest(time, period, self.hours, zone) else time
        return time


@lru_cache(maxsize=512)
def _period(gaps: tuple[Gap, ...], hours: int, zone: tzinfo) -> Period:
    lengths = [gap.length for gap in gaps if not (_clocks_change(gap, zone) or _spans_rest(gap, hours, zone))]
    usual = median(lengths) if lengths else DAY
    tolerance = _tolerance(usual)
    agrees = [abs(length - usual) <= tolerance for length in lengths]
    agreeing = [length for length, does in zip(lengths, agrees, strict=True) if does]
    is_enough = len(agreeing) >= max(_MIN_AGREEING, _AGREEING_SHARE * len(lengths)) and sum(agreeing) >= _MIN_EVIDENCE
    if is_enough and any(agrees[-2:]):  # two odd gaps in a row may be the start of a new rhythm
        return Period(usual, max(abs(length - usual) for length in agreeing))
    return Period(max([DAY, *lengths[-_RECENT_GAPS // 4 :]]))


def _tolerance(period: float) -> float:
    return max(period / 4, 1.5 * MINUTE)


def _is_rest(time: float, period: float, hours: int, zone: tzinfo) -> bool:
    """Returns whether it is the weekend, and the job has run neither on that day nor at about that time."""
    hour, reach = _hour_of_week(time, zone), int(min(period, DAY) / 4 // HOUR)
    if _OVERHANG_HOURS <= hour < _SATURDAY:
        return False
    midnight = _SATURDAY if _SATURDAY <= hour < _SUNDAY else _SUNDAY
    telling = (*range(midnight + _OVERHANG_HOURS, midnight + 24), *range(hour - reach, hour + reach + 1))
    return not any(hours >> each % _WEEK_HOURS & 1 for each in telling)


def _spans_rest(gap: Gap, hours: int, zone: tzinfo) -> bool:
    """Every gap of a weekly job does, so that says nothing of it."""
    days = range(1, int(gap.length // DAY) + 1) if gap.length < 6 * DAY else ()
    return any(_is_rest(gap.start + day * DAY, DAY, hours, zone) for day in days)


def _clocks_change(gap: Gap, zone: tzinfo) -> bool:
    """Returns whether the gap may be an hour longer or shorter for it. A job that runs each hour goes on as usual."""
    began, ended = gap.start - HOUR, gap.start + gap.length + HOUR / 4  # a run checks in some time after its slot
    return gap.length > 1.75 * HOUR and _offset(began, zone) != _offset(ended, zone)


def _later(time: float, length: float, zone: tzinfo) -> float:
    """Adds a length by the wall clock."""
    return (datetime.fromtimestamp(time, zone) + timedelta(seconds=length)).timestamp()


def _wall(time: float, zone: tzinfo) -> float:
    return time + _offset(time, zone)


def _offset(time: float, zone: tzinfo) -> float:
    offset = datetime.fromtimestamp(time, zone).utcoffset()
    return offset.total_seconds() if offset else 0


def _hour_of_week(time: float, zone: tzinfo) -> int:
    moment = datetime.fromtimestamp(time, zone)
    return 24 * moment.weekday() + moment.hour


class Timetable:
    """Where the watches of one name disagree, the earliest time and the shortest grace count."""

    def __init__(self, watches: Sequence[CheckinWatch], zone: tzinfo) -> None:
        self.watches = watches
        self.zone = zone
        self.schedules = {each.schedule: parse_schedule(each.schedule, zone) for each in watches if each.schedule}
        self._grace = min((each.grace.total_seconds() for each in watches if each.grace), default=None)

    def due_after(self, time: float, rhythm: Rhythm) -> Due:
        if self.schedules:
            return min((self._due_by(each, time) for each in self.schedules.values()), key=lambda due: due.at)
        due = rhythm.due_after(time, self.zone)
        return due._replace(grace=self._grace or due.grace)

    def longest_run(self, due: Due, longest_seen: float) -> float:
        """Returns how long a run may take."""
        return due.grace if self.schedules or self._grace else max(due.grace, 2 * longest_seen)

    def _due_by(self, schedule: Schedule, time: float) -> Due:
        grace = self._grace or DEFAULT_GRACE
        if isinstance(schedule, Every):
            period = schedule.period.total_seconds()
            at, early = time + period, min(grace, period / 4)
        else:
            at = _slot_after(schedule, time)
            period = _slot_after(schedule, at) - at
            early = min(_MAX_EARLY, period / 10)
            at += period if at - time <= early else 0
        return Due(at - early, at, at + min(grace, period), grace)


def _slot_after(schedule: Schedule, time: float) -> float:
    slot = schedule.next_after(datetime.fromtimestamp(time, UTC))
    assert slot, "a watch takes only schedules that repeat"
    return slot.timestamp()
