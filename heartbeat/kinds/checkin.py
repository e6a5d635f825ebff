"""A watch of a job elsewhere that checks in."""

import re
from dataclasses import dataclass
from datetime import UTC, timedelta

from cron.schedule import EPOCH, AfterDone, Location, Once, Shifted, Sun
from cron.syntax import parse_schedule
from heartbeat.values.reading import Link
from heartbeat.values.watch import Watch, key

NAME = re.compile(r"[a-z0-9_-]{1,64}")


def _name(name: str) -> str:
    if not NAME.fullmatch(name):
        raise ValueError(f"'{name[:80]}' must be 1 to 64 of a-z, 0-9, '_' and '-', since it is part of an address")
    return name


def _schedule(text: str) -> str:
    schedule = parse_schedule(text, UTC, Location(0, 0))
    if isinstance(schedule, AfterDone | Once | Sun | Shifted) or schedule.next_after(EPOCH) is None:
        raise ValueError(f"'{text}' must be an interval or times of the clock, such as every 1h or \"0 3 * * *\"")
    return text


@dataclass(frozen=True, eq=False, kw_only=True)
class CheckinWatch(Watch):
    kind = main_key = "checkin"
    needs = ("checkins", "can check in only over MQTT; 'heartbeat2mqtt checkin add NAME' opens the port")
    fields = ("status", "down", "body", "seconds", "json")
    charted_field = "status"

    checkin: str = key("text", convert=_name)
    schedule: str | None = key("long text", convert=_schedule)
    grace: timedelta | None = key("interval")

    def is_queued(self, link: Link | None) -> bool:
        return True
