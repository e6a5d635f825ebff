"""Cron expressions. croniter finds the wall-clock times; which instants they are is decided here."""

import calendar
import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache

from croniter import CroniterBadDateError, CroniterError, croniter

from cron.schedule import EPOCH
from cron.window import instant_of

_ALIASES = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}
_SPANS = {"second": 60, "minute": 60, "hour": 24, "day": 31, "month": 12, "weekday": 7}
_FULL_NAMES = re.compile("|".join([*calendar.day_name, *calendar.month_name[1:]]), re.IGNORECASE)
_SECOND = timedelta(seconds=1)
# An expression whose every time falls into a clock change's gap would be searched for ever.
_MAX_GAPS = 50


@dataclass(frozen=True, slots=True)
class Cron:
    alternatives: tuple[str, ...]
    fixed_time: bool
    zone: tzinfo

    def next_after(self, moment: datetime) -> datetime | None:
        local = moment.astimezone(self.zone)
        wall = local.replace(tzinfo=None, microsecond=0, fold=0)
        repeated = wall.replace(tzinfo=self.zone, fold=1).astimezone(UTC) - wall.replace(tzinfo=self.zone)
        if self.fixed_time:
            return self._next_fixed(wall, moment)
        starts = [wall, wall - repeated] if repeated else [wall]
        return min(filter(None, (self._next_shown(start, moment) for start in starts)), default=None)

    def _next_fixed(self, start: datetime, moment: datetime) -> datetime | None:
        wall = self._next_wall(start)
        while wall and instant_of(wall, self.zone) <= moment:
            wall = self._next_wall(wall)
        return instant_of(wall, self.zone) if wall else None

    def _next_shown(self, wall: datetime, moment: datetime) -> datetime | None:
        """Finds when the clocks next show a matching time: never in a gap, twice in a repeated hour."""
        for _ in range(_MAX_GAPS):
            if (found := self._next_wall(wall)) is None:
                break
            first, second = (found.replace(tzinfo=self.zone, fold=fold).astimezone(UTC) for fold in (0, 1))
            if first > second:
                wall = instant_of(found, self.zone).astimezone(self.zone).replace(tzinfo=None) - _SECOND
            elif second > moment:
                return first if first > moment else second
            else:
                wall = found
        return None

    def _next_wall(self, wall: datetime) -> datetime | None:
        return min(filter(None, (_next_match(fields, wall) for fields in self.alternatives)), default=None)


def parse_cron(text: str, zone: tzinfo) -> Cron:
    alternatives, fixed_time = _read(" ".join(text.lower().split()))
    return Cron(alternatives, fixed_time, zone)


def parse_times_of_day(expressions: list[str], zone: tzinfo) -> Cron:
    """Joins expressions that each name one minute and one hour."""
    return Cron(tuple(each for text in expressions for each in _read(text)[0]), True, zone)


@lru_cache(maxsize=256)
def _read(text: str) -> tuple[tuple[str, ...], bool]:
    if text.startswith("@") and text not in _ALIASES:
        raise ValueError(f"'{text}' is not one of {', '.join(_ALIASES)}")
    fields = _ALIASES.get(text, text).split()
    if len(fields) == 5:
        fields.insert(0, "0")
    if len(fields) != 6:
        raise ValueError(f"'{text}' has {len(fields)} fields; cron takes minute, hour, day, month and weekday")
    second, minute, hour, day, month, weekday = (_tidy(*pair) for pair in zip(_SPANS, fields, strict=True))
    days = [(day, weekday)] if "*" in (day, weekday) else [(day, "*"), ("*", weekday)]
    for name, field in zip(_SPANS, (second, minute, hour, day, month, weekday), strict=True):
        if not _is_valid(name, field):
            raise ValueError(f"'{text}' is not a cron expression: '{field}' is not a valid {name}")
    dates = (f"{day} {month} {weekday}" for day, weekday in days)
    alternatives = tuple(f"{second} {minute} {hour} {date}" for date in dates if _ever_comes(date))
    if not alternatives:
        raise ValueError(f"'{text}' never fires")
    return alternatives, not minute.startswith("*") and not hour.startswith("*")


def _tidy(name: str, field: str) -> str:
    """Respell what croniter would refuse or misread."""
    for step in re.findall(r"/([0-9]+)", field):
        if int(step) > _SPANS[name]:
            raise ValueError(f"a step of {step} does not fit into the {name} field; use 'every' for such an interval")
    field = _FULL_NAMES.sub(lambda match: match[0][:3], field)
    field = re.sub(r"\b0+(?=[0-9])", "", field)
    field = re.sub(r"\b(\w+)-\1\b(/[0-9]+)?", r"\1", field)
    if name == "weekday":
        field = re.sub(r"\b([0-7])l\b", r"l\1", field)
    return "*" if field == "?" else field


@lru_cache(maxsize=256)
def _is_valid(name: str, field: str) -> bool:
    if re.search(r"\b[hr]\b", field):  # croniter's hashed and random values
        return False
    alone = " ".join(field if each == name else "*" for each in _SPANS)
    return croniter.is_valid(alone, second_at_beginning=True)


@lru_cache(maxsize=256)
def _ever_comes(date: str) -> bool:
    return _next_match(f"0 0 0 {date}", EPOCH.replace(tzinfo=None)) is not None


@lru_cache(maxsize=256)
def _iterator(fields: str) -> croniter:
    return croniter(fields, second_at_beginning=True, max_years_between_matches=50)


@lru_cache(maxsize=256)
def _next_match(fields: str, wall: datetime) -> datetime | None:
    try:
        found: datetime = _iterator(fields).get_next(datetime, start_time=wall)
    except CroniterBadDateError:
        return None
    except CroniterError as error:
        raise ValueError(f"'{fields}' is not a cron expression: {error}") from None
    return found
