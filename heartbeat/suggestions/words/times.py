"""Takes the time of day and the days of the week out of a sentence."""

from dataclasses import dataclass, replace

from heartbeat.suggestions.words.languages.language import Language
from heartbeat.suggestions.words.refusal import NoRule
from heartbeat.suggestions.words.tokens import Token, tag_at, text_of

_DAY_MINUTES = 24 * 60
_DAY_PARTS = ("am", "pm", "night")
_LEADS = ("between", "from", "after", "before", "at", "to", "by")


@dataclass(frozen=True, slots=True)
class Times:
    start: int | None = None
    """In minutes since midnight."""
    end: int | None = None
    weekdays: tuple[int, ...] = ()
    is_moment: bool = False


def take_times(tokens: list[Token], language: Language) -> tuple[list[Token], Times]:
    """`tokens` has its numbers read, and not yet its quantities."""
    tokens, weekdays = _take_weekdays(tokens)
    tokens = _with_clocks(tokens, language)
    places = [index for index, token in enumerate(tokens) if token.tag == "time"]
    times = Times()
    if places:
        first, last = _extent(tokens, places)
        times = _times(tokens[first : last + 1], language)
        tokens = tokens[:first] + tokens[last + 1 :]
    vague = [token for token in tokens if token.tag in _DAY_PARTS]
    if vague and (times.start is None or times.end is None):
        raise NoRule(f"which hours do you mean by '{text_of(vague)}'? Say them, as in 'between 22:00 and 06:00'")
    if weekdays and times.start is not None and times.end is not None and times.end < times.start:
        raise NoRule("hours that pass midnight lie on two days; leave out the days, or make two sentences")
    return [token for token in tokens if token.tag not in _DAY_PARTS], replace(times, weekdays=weekdays)


def _take_weekdays(tokens: list[Token]) -> tuple[list[Token], tuple[int, ...]]:
    places = [index for index, token in enumerate(tokens) if token.tag == "weekday"]
    if not places:
        return tokens, ()
    first, last = places[0], places[-1]
    days = [int(day) for index in places for day in tokens[index].detail]
    joints = {token.tag for token in tokens[first:last]} - {"weekday", "and", "or", "comma"}
    if joints == {"to"} and len(days) == 2:
        days = [(days[0] + step) % 7 for step in range((days[1] - days[0]) % 7 + 1)]
    elif joints or tag_at(tokens, first - 1) in ("not", "between", "to"):
        raise NoRule("which days do you mean? Name them together, as in 'on Saturday and Sunday'")
    first -= tag_at(tokens, first - 1) in ("from", "any")
    return tokens[:first] + tokens[last + 1 :], tuple(sorted(set(days)))


def _with_clocks(tokens: list[Token], language: Language) -> list[Token]:
    """A `time` counts hours. Its detail is the part of the day, or `time` if it was written as 07:00."""
    read: list[Token] = []
    index = 0
    while index < len(tokens):
        token, end = tokens[index], index + 1
        if token.tag == "number":
            before, unit = tag_at(tokens, index - 1), tokens[end] if end < len(tokens) else Token("", "")
            led = before in _LEADS or (before == "and" and tag_at(read, len(read) - 2) == "time")
            led = led or tag_at(tokens, end + 1) == "to"
            in_hours = language.hours_tell_the_time and unit.detail == "3600" and unit.tag == "seconds" and led
            if in_hours and before == "after" and token.number <= 12 and tag_at(tokens, end + 1) not in _DAY_PARTS:
                raise NoRule(f"is '{text_of([token, unit])}' a time of day or a length of time?")
            end += unit.tag == "clock" or in_hours
            end += tag_at(tokens, end) == "at" and tag_at(tokens, end + 1) == "night"
            part = tokens[end].tag if tag_at(tokens, end) in _DAY_PARTS else ""
            end += bool(part)
            if end > index + 1 or token.detail == "time" or before == "clock_next":
                if not part and tag_at(read, len(read) - 1) in _DAY_PARTS:
                    part = read.pop().tag
                token = Token("time", text_of(tokens[index:end]), part or token.detail, token.number)
        if token.tag != "clock_next":
            read.append(token)
        index = end
    return read


def _extent(tokens: list[Token], places: list[int]) -> tuple[int, int]:
    first, last = places[0], places[-1]
    if first == last and tag_at(tokens, first - 1) in ("and", "to") and tag_at(tokens, first - 2) == "number":
        first -= 2  # between 22 and 6 o'clock
    if tag_at(tokens, first - 1) in _LEADS:
        first -= 1
    elif tag_at(tokens, last + 1) in ("after", "before"):
        last += 1
    if tag_at(tokens, first - 1) == "not" and tag_at(tokens, first - 2) in ("while", "and", "comma"):
        raise NoRule("say the hours in which it counts, and not those in which it does not")
    return first, last


def _times(tokens: list[Token], language: Language) -> Times:
    clocks = [token for token in tokens if token.tag in ("time", "number")]
    words = tuple(token.tag for token in tokens if token not in clocks)
    if len(clocks) == 2 and clocks[0].tag == "number" and clocks[1].detail in ("am", "pm"):
        other = "am" if clocks[1].detail == "pm" else "pm"
        is_earlier = clocks[0].number % 12 < clocks[1].number % 12
        clocks[0] = replace(clocks[0], detail=clocks[1].detail if is_earlier else other)
    minutes = [_minutes(clock, language) for clock in clocks]
    match minutes, words:
        case [start, end], ("between", "and") | ("from", "to") | ("to",) | ("after", "to") if start != end:
            return Times(start, end)
        case [start, end], ("after", "and" | "or", "before") if start > end or (start < end and "and" in words):
            return Times(start, end)
        case [end, start], ("before", "or", "after") if start > end:
            return Times(start, end)
        case [start], ("after",) | ("from",) | ("by",) if start:
            return Times(start=start)
        case [end], ("before",) if end:
            return Times(end=end)
        case [start], ("at",) | ("to",) | () if language.has_12_hour_clock == ("at" in words) or "at" in words:
            return Times(start, (start + 1) % _DAY_MINUTES, is_moment=True)
    raise NoRule(f"which hours do you mean by '{text_of(tokens)}'? Say them, as in 'between 22:00 and 06:00'")


def _minutes(clock: Token, language: Language) -> int:
    hours, part = clock.number, clock.detail
    if not 0 <= hours <= 24 or (hours % 1 and ":" not in clock.text and "h" not in clock.text.casefold()):
        raise NoRule(f"which time is '{clock.text}'? Write it like 22:30")
    if hours < 13 and part in _DAY_PARTS:
        is_late = part == "pm" or (part == "night" and 6 <= hours < 12)
        hours = hours % 12 + 12 * is_late
    elif 1 <= hours < 13 and not part and language.has_12_hour_clock:
        raise NoRule(f"is '{clock.text}' in the morning or in the evening? Add am or pm")
    return round(hours * 60) % _DAY_MINUTES
