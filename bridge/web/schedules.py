"""Turns a schedule into the fields of a form and into words, and those fields into a schedule again."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, tzinfo

from bridge.operations.table import RequestError
from bridge.web.client import Fields
from cron.duration import parse_duration
from cron.everyday import WEEKDAYS, cron_expressions
from heartbeat.suggestions.wording import duration_words, list_words, without_one

UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}
_GROUPS = {"day": WEEKDAYS, "weekday": WEEKDAYS[:5]}
_CRON = re.compile(r"(\d\d?) (\d\d?) (?:(?P<date>\d\d?|l) \* \*|\* \* (?P<days>\*|1-5|[0-7](?:,[0-7])*))")


@dataclass(frozen=True, slots=True)
class When:
    repeat: str = ""
    """`once`, `weekly`, `monthly`, `interval`, `chore` or `other`. It is empty if there is no schedule."""
    time: str = "09:00"
    date: str = ""
    days: tuple[str, ...] = tuple(WEEKDAYS)
    day: str = "1"
    """Of the month, or `last`."""
    length: str = ""
    text: str = ""

    @property
    def words(self) -> str:
        match self.repeat:
            case "once":
                return "Once"
            case "weekly":
                group = next((name for name, days in _GROUPS.items() if tuple(days) == self.days), None)
                return f"Every {group or list_words(day.title() for day in self.days)} at {self.time}"
            case "monthly":
                return f"On {'the last day' if self.day == 'last' else f'day {self.day}'} of each month at {self.time}"
            case "interval":
                return f"Every {without_one(duration_words(parse_duration(self.length)))}"
            case "chore":
                return f"{duration_words(parse_duration(self.length))} after it was last done"
        return "Only when it is started" if self.text == "manual" else self.text


def when_of(schedule: str | None, zone: tzinfo) -> When:
    if not schedule:
        return When()
    words = " ".join(schedule.lower().split())
    with suppress(ValueError):
        if (expressions := cron_expressions(words) or [words])[1:]:
            return When("other", text=schedule)
        if cron := _CRON.fullmatch(expressions[0]):
            return _of_cron(cron)
        if length := re.fullmatch(r"every (.+)|(.+) after done", words):
            parse_duration(length[1] or length[2])
            return When("interval" if length[1] else "chore", length=length[1] or length[2])
        moment = datetime.fromisoformat(schedule)
        moment = moment.astimezone(zone) if moment.tzinfo else moment
        return When("once", f"{moment:%H:%M}", f"{moment:%Y-%m-%d}")
    return When("other", text=schedule)


def _of_cron(cron: re.Match[str]) -> When:
    time = f"{cron[2]:0>2}:{cron[1]:0>2}"
    if cron["date"]:
        return When("monthly", time, day="last" if cron["date"] == "l" else cron["date"])
    numbers = {"*": "0,1,2,3,4,5,6", "1-5": "1,2,3,4,5"}.get(cron["days"], cron["days"]).split(",")
    chosen = {WEEKDAYS[int(number) - 1] for number in numbers}  # cron counts from Sunday, as 0 or 7
    return When("weekly", time, days=tuple(day for day in WEEKDAYS if day in chosen))


def schedule_from(form: Fields, name: str) -> str | None:
    """Reads the fields whose names begin with this one. The schedule's own rule checks the result."""

    def given(part: str, what: str) -> str:
        if not (text := ", ".join(form.getlist(f"{name}.{part}")).strip()):
            raise RequestError(f"choose {what}")
        return text

    match form.get(f"{name}.repeat"):
        case "once":
            return f"{given('date', 'a date')} {given('time', 'a time')}"
        case "weekly":
            days = given("days", "at least one day")
            return f"every {'day' if days == ', '.join(WEEKDAYS) else days} at {given('time', 'a time')}"
        case "monthly":
            day = given("day", "a day")
            ordinal = {"1": "st", "2": "nd", "3": "rd"}.get(day[-1] if len(day) == 1 or day[0] != "1" else "", "th")
            which = "last day of the month" if day == "last" else f"every month on the {day}{ordinal}"
            return f"{which} at {given('time', 'a time')}"
        case "interval":
            return f"every {given('length', 'how often')}{given('length.unit', 'a unit')}"
        case "chore":
            return f"{given('length', 'how long after')}{given('length.unit', 'a unit')} after done"
    return form.get(name) or None


def amount_of(duration: str | None) -> tuple[str, str]:
    """Splits a duration into a whole number and the largest unit that allows one."""
    if not duration:
        return "", "m"
    seconds = parse_duration(duration).total_seconds()
    lengths = {unit: parse_duration(f"1{unit}").total_seconds() for unit in reversed(UNITS)}
    unit = next((unit for unit, length in lengths.items() if seconds and not seconds % length), "s")
    return f"{seconds / lengths[unit]:g}", unit
