"""When a check-in is expected: as its watches say, or else as it was learnt."""

from collections.abc import Sequence
from datetime import UTC, datetime, tzinfo

from cron.schedule import Every, Schedule
from cron.syntax import parse_schedule
from heartbeat.checkins.rhythm import HOUR, MINUTE, Due, Rhythm
from heartbeat.kinds.checkin import CheckinWatch

DEFAULT_GRACE = HOUR
# A sender's clock may be ahead of ours.
_MAX_EARLY = MINUTE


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
