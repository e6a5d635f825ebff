"""The tools' schedules, as ours with the same slots."""

import re
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache

import voluptuous as vol
from croniter import croniter

from bridge.config import rules
from bridge.importers.reading import Unusable
from bridge.importers.source import Destination, JobDraft
from cron.clock import iso, readable
from cron.expression import parse_cron
from cron.schedule import TICK, coming_slots
from cron.syntax import MAX_SCHEDULE_CHARACTERS

_UNITS = {"d": 86_400_000, "h": 3_600_000, "m": 60_000, "s": 1000, "ms": 1}
# Late on a day and in a month, so that a few slots from each reach into other hours, days and months.
_PROBES = [datetime(2027, 1 + n % 12, 1 + n * 5 % 28, n * 7 % 24, 59, 30, tzinfo=UTC) for n in range(12)]
_SLOTS_PER_PROBE = 3


def duration(milliseconds: float) -> str:
    """Writes a duration exactly, unlike `format_duration`."""
    left, parts = round(milliseconds), []
    for unit, size in _UNITS.items():
        amount, left = divmod(left, size)
        parts.append(f"{amount}{unit}" if amount else "")
    return "".join(parts) or "0"


def zone_named(name: str | None) -> tzinfo | None:
    try:
        return rules.zone(name) if name else None
    except vol.Invalid as error:
        raise Unusable(error.msg) from None


def set_once(draft: JobDraft, here: Destination, at: datetime | None, *, keep: bool = False) -> None:
    if at is None:
        raise Unusable("it runs once, and has no time")
    if at <= here.now:
        raise Unusable(f"its one time has passed: {readable(at, here.config.timezone)}")
    draft.set(schedule=iso(at, here.config.timezone), keep=keep or None)


def set_every(draft: JobDraft, here: Destination, milliseconds: float | None, anchor: datetime | None) -> None:
    if not milliseconds:
        raise Unusable("it repeats, and has no interval")
    draft.set(schedule=f"every {duration(milliseconds)}", anchor=iso(anchor, here.config.timezone))


def set_cron(
    draft: JobDraft,
    here: Destination,
    expression: str,
    zone: tzinfo | None,
    planned: datetime | None,
    stagger: timedelta = timedelta(),
) -> None:
    """`planned` is the next run that the tool had stored, which shows whether a zone is the right one."""
    try:
        parse_cron(expression, UTC)
    except ValueError as error:
        raise Unusable(str(error)) from None
    if zone is None:
        zone = _unnamed_zone(draft, here, expression, planned, stagger)
    elif not _fits(expression, zone, planned, stagger):
        draft.notes.append(f"its stored next run, {iso(planned, zone)}, is not a slot in {zone}; check its timezone")
    draft.set(schedule=expression, timezone=str(zone))


def _unnamed_zone(
    draft: JobDraft, here: Destination, expression: str, planned: datetime | None, stagger: timedelta
) -> tzinfo:
    """All three tools then use their host's zone, but that host may have been another."""
    if here.given_zone:
        return here.given_zone
    for zone in (here.host_zone, here.config.timezone, UTC):
        if _fits(expression, zone, planned, stagger):
            why = "which fits its stored next run" if planned else "this host's"
            draft.notes.append(f"it names no time zone, and gets {zone}, {why}")
            return zone
    draft.pauses.append(
        f"it names no time zone, and its stored next run, {iso(planned, UTC)}, is not a slot in {here.host_zone}; "
        "set 'timezone' in its file, or import with --timezone"
    )
    return here.host_zone


def _fits(expression: str, zone: tzinfo, planned: datetime | None, stagger: timedelta) -> bool:
    if planned is None:
        return True
    slot = parse_cron(expression, zone).next_after(planned - stagger - TICK)
    return slot is not None and slot <= planned


def from_croniter(draft: JobDraft, expression: str) -> str:
    """nanobot and Hermes use croniter, which puts seconds last and reads a few forms in its own way."""
    fields = _fields(expression)
    ours = _same_slots(" ".join(fields))
    if ours != " ".join(fields):
        draft.notes.append(f"'{' '.join(fields)}' is written '{ours}' here, which has the same slots")
    return ours


@lru_cache(maxsize=4096)
def _same_slots(theirs: str) -> str:
    try:
        values, nth_weekdays = croniter.expand(theirs)
        as_typed = _seconds_first(theirs.split())
        spelled_out = _seconds_first([",".join(map(str, field)) for field in values])
        if not nth_weekdays and not re.search(r"\dw|w\d", theirs.lower()):
            return as_typed if _values(as_typed) == _values(spelled_out) else spelled_out
        # A list of values cannot say "the second Friday" or "the nearest weekday", so slots are compared instead.
        cron = parse_cron(as_typed, UTC)
        if all(coming_slots(cron, probe, _SLOTS_PER_PROBE) == _croniter_slots(theirs, probe) for probe in _PROBES):
            return as_typed
    except (ValueError, LookupError, TypeError, ArithmeticError):
        raise Unusable(f"'{theirs[:80]}' is not a cron expression that can be used here") from None
    raise Unusable(f"no cron expression here has the slots of '{theirs[:80]}'")


def _seconds_first(fields: list[str]) -> str:
    return " ".join([*fields[5:], *fields[:5]])


def _values(expression: str) -> object:
    """Returns the values of each field as we read them, or None if we refuse the expression."""
    try:
        return [croniter.expand(each, second_at_beginning=True) for each in parse_cron(expression, UTC).alternatives]
    except ValueError:
        return None


def _croniter_slots(expression: str, start: datetime) -> list[datetime]:
    slots = croniter(expression, start)
    return [slots.get_next(datetime) for _ in range(_SLOTS_PER_PROBE)]


def from_croner(draft: JobDraft, expression: str) -> str:
    """OpenClaw uses croner, where a `+` before the weekday means that both day fields must match."""
    fields = _fields(expression)
    if not fields[-1].startswith("+") or len(fields) < 5:
        return " ".join(fields)
    weekday = fields[-1][1:]
    if fields[-3] in ("*", "?") or weekday in ("*", "?"):
        return " ".join([*fields[:-1], weekday])
    try:
        if not re.fullmatch(r"[a-z0-9,/*-]+", weekday, re.IGNORECASE) or re.search(r"\dl|l\d", weekday.lower()):
            raise ValueError(weekday)
        week = coming_slots(parse_cron(f"0 0 * * {weekday}", UTC), _PROBES[0], 7)
    except ValueError:
        raise Unusable(f"no cron expression here has the slots of '{expression[:80]}'") from None
    draft.set(when=f"now.isoweekday() in {sorted({day.isoweekday() for day in week})}")
    draft.pauses.append(
        f"'{expression}' needs both day fields to match, which cron here cannot say; "
        "once resumed, it comes up on each of its days of the month, and 'when' skips the wrong weekdays"
    )
    return " ".join([*fields[:-1], "*"])


def _fields(expression: str) -> list[str]:
    if len(expression) > MAX_SCHEDULE_CHARACTERS:
        raise Unusable(f"its cron expression is longer than {MAX_SCHEDULE_CHARACTERS} characters")
    fields = expression.split()
    if len(fields) == 7 and fields.pop() != "*":
        raise Unusable(f"'{expression[:80]}' names years, which cron here cannot")
    return fields
