"""A time as people say it, with no date: `18:30`, `6:30pm`, `tomorrow 9:00` or `friday at 9am`."""

import re
from dataclasses import dataclass
from datetime import datetime, time, timedelta, tzinfo

from cron.window import instant_of

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")

_DAYS_AHEAD = {"today": 0, "tomorrow": 1}
_DAY = "|".join([*_DAYS_AHEAD, *WEEKDAYS, *(name[:3] for name in WEEKDAYS)])
_CLOCK = r"(?P<hour>[0-9]{1,2})(?:[:.](?P<minute>[0-5][0-9])(?::(?P<second>[0-5][0-9]))?)?(?: ?(?P<half>[ap])\.?m\.?)?"
_WALL_TIME = re.compile(rf"(?:(?:on )?(?P<before>{_DAY}),? )?(?:at )?{_CLOCK}(?:,? (?:on )?(?P<after>{_DAY}))?")


@dataclass(frozen=True, slots=True)
class WallTime:
    time: time
    days_ahead: int | None = None
    weekday: int | None = None
    """Monday is 0."""

    @classmethod
    def parse(cls, text: str) -> "WallTime | None":
        """Returns None for any other text, and for a bare hour, which may be of the morning or of the evening."""
        match = _WALL_TIME.fullmatch(" ".join(text.lower().split()).replace("noon", "12:00"))
        if not match or not (match["minute"] or match["half"]) or (match["before"] and match["after"]):
            return None
        hour = int(match["hour"])
        if hour not in (range(1, 13) if match["half"] else range(24)):
            return None
        if match["half"]:
            hour = hour % 12 + (12 if match["half"] == "p" else 0)
        day = match["before"] or match["after"] or ""
        weekday = next((number for number, name in enumerate(WEEKDAYS) if day and name.startswith(day)), None)
        return cls(time(hour, int(match["minute"] or 0), int(match["second"] or 0)), _DAYS_AHEAD.get(day), weekday)

    def moment(self, zone: tzinfo, now: datetime) -> datetime:
        """Returns when it next comes. Only `today` can lie in the past."""
        today = now.astimezone(zone).date()
        if self.days_ahead is not None:
            return instant_of(datetime.combine(today + timedelta(days=self.days_ahead), self.time), zone)
        days = (today + timedelta(days=ahead) for ahead in range(8))
        moments = (
            instant_of(datetime.combine(d, self.time), zone) for d in days if self.weekday in (None, d.weekday())
        )
        return next(moment for moment in moments if moment > now)
