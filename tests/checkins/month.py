"""A month of varied jobs with no `schedule`, run through the real records. Each month has a change of the clocks."""

from datetime import UTC, datetime, timedelta
from random import Random
from typing import NamedTuple
from zoneinfo import ZoneInfo

from cron.syntax import parse_schedule
from heartbeat.checkins.record import Ping, Record
from heartbeat.checkins.timetable import Timetable

MINUTE, HOUR, DAY = 60, 3600, 86400
CHANGES = [
    ("Europe/Berlin", "2027-03-28"),
    ("Europe/Berlin", "2027-10-31"),
    ("America/New_York", "2027-03-14"),
    ("America/New_York", "2027-11-07"),
    ("Australia/Sydney", "2027-04-04"),
]
# Each with its period, and its cron expression. One without is a loop that sleeps between its runs.
KINDS = [
    *[(DAY, "{minute} {hour} * * *")] * 5,
    *[(DAY, "{minute} {hour} * * 1-5")] * 3,
    *[(5 * MINUTE, "*/5 * * * *")] * 2,
    (DAY, "{minute} {hour} * * 1-6"),
    (HOUR, "{minute} * * * *"),
    (HOUR, "{minute} * * * 1-5"),
    *((minutes * MINUTE, f"*/{minutes} * * * *") for minutes in (10, 15, 30)),
    *((hours * HOUR, f"{{minute}} */{hours} * * *") for hours in (2, 4, 6, 12)),
    *((period, None) for period in (20 * MINUTE, 90 * MINUTE, 8 * HOUR)),
]


class Job(NamedTuple):
    name: str
    period: float
    zone: ZoneInfo
    runs: list[tuple[float | None, float]]
    """When each says that it has started, if it does, and when it ends."""


class Outcome(NamedTuple):
    false_alarms: int
    delays: list[float]
    """For each run after the learning: had it been missed, how long after its time that would have been told."""
    delays_at_change: list[float]
    """The same for the runs beside the change of the clocks, which a job may or may not follow."""


def draw_job(random, kinds=KINDS):
    """A run takes up to a fifth of its period or two hours, and varies by up to a twelfth or 90 minutes."""
    (period, cron), (zone, change) = random.choice(kinds), random.choice(CHANGES)
    start = datetime.fromisoformat(change).replace(tzinfo=UTC) - timedelta(days=random.uniform(2, 28))
    usual, jitter = random.uniform(0, min(period / 5, 2 * HOUR)), random.uniform(0, min(period / 12, 90 * MINUTE))
    cron = cron and cron.format(minute=random.randrange(60), hour=random.randrange(24))
    is_on_utc = random.random() < 0.3 and cron and cron.endswith("*")  # weekdays are those of the home
    schedule = cron and parse_schedule(cron, UTC if is_on_utc else ZoneInfo(zone))
    says_start, runs, slot = random.random() < 0.3, [], start
    while (slot := schedule.next_after(slot) if cron else slot) < start + timedelta(days=30):
        length = usual + random.uniform(0, jitter)
        runs.append((slot.timestamp() if says_start else None, slot.timestamp() + length))
        slot += timedelta(seconds=0 if cron else period + length - usual)
    name = f"{cron or f'a loop of {period} s'} by {schedule and schedule.zone} in {zone} from {start:%a %d %b %H:%M}"
    return Job(name, period, ZoneInfo(zone), runs)


def allowed_delay(job):
    return max(job.period / 4, 5 * MINUTE)


def live(job):
    """The learning takes five runs and an hour. The first weekend may be one of rest, so it counts as learning too."""
    timetable, first = Timetable([], job.zone), job.runs[0][1]
    record, false_alarms, delays, at_change = Record(heard=first, since=first), 0, [], []
    for number, (start, end) in enumerate(job.runs):
        deadline = record.standing(timetable, record.heard).deadline
        before, after = (datetime.fromtimestamp(time, job.zone) for time in (record.since - 3 * HOUR, end + 2 * HOUR))
        is_first_weekend = end - first < 8 * DAY and max(before.weekday(), after.weekday()) >= 5
        if number >= 5 and end - first > HOUR and not is_first_weekend:
            (delays if before.utcoffset() == after.utcoffset() else at_change).append(deadline - end)
        if start:
            record = record.after_ping(Ping("start"), timetable, start)
            deadline = record.standing(timetable, start).deadline
        false_alarms += deadline <= end
        record = record.after_ping(Ping(), timetable, end)
    return Outcome(false_alarms, delays, at_change)


def month(seed, count=50):
    random = Random(seed)
    return [(job, live(job)) for job in (draw_job(random) for _ in range(count))]
