"""Schedules and times as people write them. Each mistake is a ValueError that says how to mend it."""

import re
from datetime import UTC, datetime, timedelta, tzinfo

from cron.duration import parse_duration
from cron.everyday import WEEKDAYS, WallTime, cron_expressions
from cron.schedule import AfterDone, AfterJob, Every, Location, Manual, Once, Schedule, Shifted, Sun
from cron.window import instant_of

MAX_SCHEDULE_CHARACTERS = 400
MANUAL = "manual"

_MOMENT = re.compile(r"([0-9]{4}-[0-9]{2}-[0-9]{2})(?:t| |, )([0-9]{1,2})(:[0-9]{2}[0-9:.]*) ?(z|utc|[+-][0-9:]{2,5})?")
_SUN = re.compile(r"(?:(?:every day|daily) )?(?:at )?(sunrise|sunset)(?: ?([+-]) ?(.+))?")
_FORMS = (
    'weekdays 7:30, "0 9 * * mon-fri", every 20m, 2027-01-15 09:00, sunset + 20m, 90d after done, after backup, '
    "manual or, in a request, in 20m"
)


def parse_schedule(text: str, zone: tzinfo, location: Location | None = None) -> Schedule:
    if len(text) > MAX_SCHEDULE_CHARACTERS:
        raise ValueError(f"a schedule has at most {MAX_SCHEDULE_CHARACTERS} characters")
    words = " ".join(text.lower().split())
    if words[:1] in tuple("“”„‘’«"):
        raise ValueError(f"{text} is in typographic quotes; retype them as straight ones")
    if words == MANUAL:
        return Manual()
    if after := re.fullmatch(r"(?:every )?(?:(.+) )?after ([a-z0-9_-]{1,64})", words):
        return _after(after[1], after[2])
    if sun := _SUN.fullmatch(words):
        return _sun(sun, location)
    if words != "every day" and (expressions := cron_expressions(words)):
        from cron.expression import parse_times_of_day

        return parse_times_of_day(expressions, zone)
    if words.startswith("every "):
        return _every(words.removeprefix("every "))
    if re.match(r"[0-9]{4}-", words) or re.search(r"[0-9]{4}.* [0-9]{1,2}:[0-9]{2}", words):
        return Once(parse_moment(words, zone))
    is_from_now = delay_of(words) or WallTime.parse(words)
    if words.startswith("@") or (words.count(" ") >= 3 and re.match(r"[0-9*]", words) and not is_from_now):
        from cron.expression import parse_cron

        return parse_cron(words, zone)
    raise ValueError(f"'{text}' {_why_not(words)}")


def _why_not(words: str) -> str:
    if delay_of(words) is not None:
        length = words.removeprefix("in ")
        return f"counts from now, which only `job add` or a request can do; write 'every {length}', or a date and time"
    if wall := WallTime.parse(words):
        if wall.days_ahead is not None:
            return "counts from now, which only `job add` or a request can do; write it like 2027-01-15 09:00"
        each, day = ("day", "*") if wall.weekday is None else ("week", WEEKDAYS[wall.weekday][:3])
        cron = f"{wall.time.minute} {wall.time.hour} * * {day}"
        return f'has no date; for each {each} write "{cron}", for once add the date'
    return f"is not a schedule; write it like {_FORMS}"


def delay_of(text: str) -> timedelta | None:
    """Returns the delay that `30m`, `in 30m` or `00:30:00` means, or None for any other text."""
    # Home Assistant writes delays and times of day alike. Bare, 09:00:00 is more likely a time, and 00:20:00 a delay.
    if re.fullmatch(r"(0?[1-9]|1[0-9]|2[0-3]):[0-9:]+|0?0:00:00", text.strip()):
        return None
    try:
        return parse_duration(text.lower().strip().removeprefix("in "))
    except ValueError:
        return None


def parse_moment(text: str, zone: tzinfo) -> datetime:
    match = _MOMENT.fullmatch(" ".join(text.lower().split()))
    if not match:
        raise ValueError(f"'{text[:60]}' is not a date with a time, year first; write it like 2027-01-15 09:00")
    offset = "Z" if match[4] in ("z", "utc") else match[4] or ""
    try:
        moment = datetime.fromisoformat(f"{match[1]}T{match[2]:0>2}{match[3]}{offset}")
    except ValueError as error:
        raise ValueError(f"'{text[:60]}' is not a real date and time: {error}") from None
    if not 1970 <= moment.year <= 2999:
        raise ValueError(f"'{text[:60]}' is not between the years 1970 and 2999")
    return moment.astimezone(UTC) if offset else instant_of(moment, zone)


def moment_from_now(text: str, zone: tzinfo, now: datetime) -> datetime | None:
    """Reads a delay, or a time without a date. Returns None for any other text."""
    if (delay := delay_of(text)) is not None:
        return now + delay
    wall = WallTime.parse(text)
    return wall.moment(zone, now) if wall else None


def _after(length: str | None, what: str) -> Schedule:
    if length and what == "done":
        return AfterDone(_every(length).period)
    if what == "done":
        raise ValueError("'after done' needs a length of time, as in '90d after done'")
    if what in ("sunrise", "sunset"):
        raise ValueError(f"write a time after {what} like '{what} + 20m'")
    if length:
        raise ValueError(f"a job follows another at once; write 'after {what}', or for a chore '{length} after done'")
    return AfterJob(what)


def _every(length: str) -> Every:
    if re.search(r" at |[a-z] [0-9]{1,2}:[0-9]{2}$", length):
        raise ValueError(
            f"'every {length}' is not a schedule; write it like 'every sunday 19:00' or 'every month on the 1st at 9', "
            "or give an interval such as 'every 2d' with an 'anchor'"
        )
    period = parse_duration(f"1 {length}" if length in ("second", "minute", "hour", "day", "week") else length)
    if period < timedelta(seconds=1):
        raise ValueError("the shortest interval is 'every 1s'")
    return Every(period)


def _sun(match: re.Match[str], location: Location | None) -> Schedule:
    if location is None:
        raise ValueError(f"'{match[1]}' needs a line such as 'location: {{latitude: 52.5, longitude: 13.4}}'")
    event = Sun("sunrise" if match[1] == "sunrise" else "sunset", location)
    if not match[2]:
        return event
    offset = parse_duration(match[3])
    if offset >= timedelta(days=1):
        raise ValueError(f"an offset from {match[1]} must be shorter than a day")
    return Shifted(event, offset if match[2] == "+" else -offset)
