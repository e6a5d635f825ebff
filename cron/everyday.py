"""Reads schedules in everyday words, such as `every sunday 19:00` or `weekdays at 7:30`, as cron expressions."""

import re
from datetime import time

from cron.wall_time import WEEKDAYS, WallTime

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
