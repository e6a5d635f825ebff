"""Reads times and schedules in everyday words, such as `friday at 9am` or `weekdays 7:30`."""

import re
from dataclasses import dataclass
from datetime import datetime, time, timedelta, tzinfo

from cron.window import instant_of

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")

_NAME = "|".join(f"{day[:3]}(?:{day[3:]}s?)?" for day in WEEKDAYS) + "|tues|thur|thurs"
_AND = r"(?:,? and |, ?| & )"
_RANGE = rf"(?:{_NAME})(?:(?: ?- ?| to )(?:{_NAME}))?"
_ORDINALS = {"first": "#1", "second": "#2", "third": "#3", "fourth": "#4", "last": "l"}
_OF_MONTH = r" of (?:the|each|every) month"
_DAYS = (
    rf"(?P<daily>day|daily|everyday)|(?P<weekdays>(?:week|work)days?)|(?P<weekends>weekends?)"
    rf"|(?P<names>{_RANGE}(?:{_AND}{_RANGE})*)"
    rf"|(?P<nth>{'|'.join(_ORDINALS)}) (?P<nth_name>{_NAME}){_OF_MONTH}"
    rf"|(?:month(?:ly)? on the )?(?P<date>[0-9]{{1,2}}(?:st|nd|rd|th)|first day|last day)(?:{_OF_MONTH})?"
)
_WHICH = rf"(?:on )?(?:the )?(?P<every>every |each )?(?:{_DAYS})"
_CLOCK = r"(?:[0-9]{1,2}(?:[:.][0-9]{2})?(?: ?[ap]\.?m\.?)?|noon|midnight)"
_WHEN = rf"(?:at )?(?P<times>{_CLOCK}(?:{_AND}{_CLOCK})*)"
_FORMS = (f"{_WHICH}(?:,? {_WHEN})?", f"{_WHEN},? {_WHICH}")

_DAYS_AHEAD = {"today": 0, "tomorrow": 1}
_DAY = "|".join([*_DAYS_AHEAD, *WEEKDAYS, *(name[:3] for name in WEEKDAYS)])
_TIME = r"(?P<hour>[0-9]{1,2})(?:[:.](?P<minute>[0-5][0-9])(?::(?P<second>[0-5][0-9]))?)?(?: ?(?P<half>[ap])\.?m\.?)?"
_WALL_TIME = re.compile(rf"(?:(?:on )?(?P<before>{_DAY}),? )?(?:at )?{_TIME}(?:,? (?:on )?(?P<after>{_DAY}))?")


@dataclass(frozen=True, slots=True)
class WallTime:
    """A time with no date: `18:30`, `6:30pm`, `tomorrow 9:00` or `friday at 9am`."""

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


def cron_expressions(words: str) -> list[str] | None:
    """Returns one expression for each time of day, or None if the words say nothing that recurs.

    `sunday 19:00` is such: in a request it means the coming Sunday alone.
    """
    if not re.search("[a-z]{3}", words.removeprefix("every ")):  # It names no day, and the forms are slow to compile.
        return None
    match = next(filter(None, (re.fullmatch(form, words) for form in _FORMS)), None)
    if match is None or not _recurs(match):
        return None
    if not match["times"]:
        raise ValueError(f"'{words}' needs a time of day, as in '{words} at 9:00'")
    times = map(_time, re.split(_AND, match["times"]))
    return [f"{each.minute} {each.hour} {_date(match)}" for each in times]


def _recurs(match: re.Match[str]) -> bool:
    if match["date"]:
        return "month" in match[0]
    days = match["daily"] or match["weekdays"] or match["weekends"] or match["names"] or ""
    is_one_day = re.fullmatch(rf"(?:{_NAME})(?<!days)|day|weekday|workday|weekend", days)
    return bool(match["every"]) or not is_one_day


def _date(match: re.Match[str]) -> str:
    """Returns cron's fields for the day, the month and the weekday."""
    if date := match["date"]:
        return {"first day": "1", "last day": "l"}.get(date, date[:-2]) + " * *"
    if match["nth"]:
        return f"* * {_number(match['nth_name'])}{_ORDINALS[match['nth']]}"
    if match["names"]:
        ranges = (re.split(r" ?- ?| to ", each) for each in re.split(_AND, match["names"]))
        days = {day for ends in ranges for day in _days_between(_number(ends[0]), _number(ends[-1]))}
        return f"* * {','.join(map(str, sorted(days)))}"
    return "* * 1-5" if match["weekdays"] else "* * 0,6" if match["weekends"] else "* * *"


def _number(name: str) -> int:
    """Counts as cron does, from Sunday as 0."""
    return ([day[:3] for day in WEEKDAYS].index(name[:3]) + 1) % 7


def _days_between(first: int, last: int) -> list[int]:
    return [(first + ahead) % 7 for ahead in range((last - first) % 7 + 1)]


def _time(words: str) -> time:
    wall = WallTime.parse("0:00" if words == "midnight" else f"{words}:00" if words.isdecimal() else words)
    if wall is None:
        raise ValueError(f"'{words}' is not a time of day; write it like 7:30, 19:00 or 7pm")
    return wall.time
