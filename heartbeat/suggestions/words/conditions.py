"""The conditions that a clause supports. Each of its words must be used."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Literal

from heartbeat.devices.units import TemperatureUnit, convert
from heartbeat.suggestions.appliance import Thresholds
from heartbeat.suggestions.words.clauses import Clause
from heartbeat.suggestions.words.home import Home, Kind, Subject
from heartbeat.suggestions.words.refusal import NoRule
from heartbeat.suggestions.words.subject import MEASURED, TYPES_BY_UNIT, subject_of
from heartbeat.suggestions.words.tokens import Token
from heartbeat.suggestions.words.unused_words import Quantity, UnusedWords
from heartbeat.values.types import SAFETY_TYPES

MAX_DURATION = timedelta(days=30)

Test = Literal[
    "finished",
    "state",
    "limit",
    "between",
    "outside",
    "rises",
    "falls",
    "changes",
    "unchanged",
    "silent",
    "usual",
    "from usual",
]
Span = timedelta | Literal["today"]

_OPPOSITES = {">": "<=", ">=": "<", "<": ">=", "<=": ">"}
_ROOMS = frozenset(
    {"room", "bedroom", "living", "nursery", "office", "kitchen", "bathroom", "hall", "cellar", "garage"}
)
_UNCLEAR = "when do you want to be told? Say it like 'Tell me if the garage is open for more than 15 minutes'"


@dataclass(frozen=True, slots=True)
class Trigger:
    """When the owner is told."""

    subject: Subject
    test: Test
    state: bool = True
    operator: str = ""
    limits: tuple[float, ...] = ()
    lasting: timedelta | None = None
    over_span: Literal["average", "total", "count"] | None = None
    span: Span | None = None
    count: float = 0
    count_operator: str = ">"
    thresholds: Thresholds = field(default_factory=Thresholds)


def conditions_of(clause: Clause, home: Home) -> list[Trigger]:
    """There are two where the words leave open whether they say a wish or an alarm."""
    subject = subject_of(clause, home)
    found = [
        _checked(_condition(clause, subject, is_wish, home), clause) for is_wish in _readings(clause, subject.type)
    ]
    _refuse_likely_fahrenheit(found[0], clause, home.temperature_unit)
    return found


def _refuse_likely_fahrenheit(condition: Trigger, clause: Clause, unit: TemperatureUnit) -> None:
    """A fridge that must reach 40 °C before it is told of is not watched at all."""
    if condition.subject.type != "temperature" or unit != "°C" or not condition.limits:
        return
    names = {token.detail for token in clause.only("name")}
    highest = 25 if names & {"fridge", "freezer"} else 50 if names <= _ROOMS else float("inf")
    if max(condition.limits) >= highest and not any(each.detail in ("°C", "°F") for each in clause.only("level")):
        raise NoRule(f"is {max(condition.limits):g} in °C or in °F? Add the unit")


def _readings(clause: Clause, kind: Kind) -> Sequence[bool]:
    """Whether to read it as a wish."""
    if clause.has("finished"):
        return [False]
    if clause.mood != "neutral":
        return [clause.mood == "wish"]
    if clause.has("duration", "count", "silent"):
        if clause.has("not", "never") and kind != "motion" and not clause.has("change"):
            raise NoRule(_UNCLEAR)
        return [False]
    if clause.has("level"):
        return [True] if len(clause.only("level")) == 2 and not clause.has("outside") else [False, True]
    # "Is the garage closed?" and "Is the garage open?" ask for the same.
    return [(_is_negated(clause) != clause.has("off")) == _alarming_state(kind)]


def _is_negated(clause: Clause) -> bool:
    if len(clause.only("not")) > 1:
        raise NoRule("that has more than one negation; say it like 'Tell me if …'")
    return clause.has("not", "never")


def _alarming_state(kind: Kind) -> bool:
    return kind != "online"


def _condition(clause: Clause, subject: Subject, is_wish: bool, home: Home) -> Trigger:
    words = UnusedWords(clause)
    words.take("name", "type", "any", "all", "none", "not", "never")
    as_said = _is_negated(clause) == is_wish
    lengths = words.peek("duration")
    if is_wish and not clause.has("count") and lengths and lengths[0].operator in ("<", "<="):
        # "Open for at most ten minutes" is "not open for more than ten".
        words.quantities[words.quantities.index(lengths[0])] = replace(lengths[0], operator=">")
        as_said = not as_said
    if clause.has("finished"):
        return _finished(words, clause, subject, home)
    if clause.has("silent"):
        condition = _silence(words, subject, as_said)
    elif subject.type in (*MEASURED, "battery"):
        condition = _of_number(words, subject, as_said, home.temperature_unit)
    else:
        condition = _of_state(words, subject, as_said)
    if condition.span is None and condition.test != "silent" and words.peek("duration"):
        if not words.take("within") and is_wish and not as_said:
            raise NoRule(_UNCLEAR)
        condition = _with_duration(words, condition)
    words.finish()
    return condition


def _finished(words: UnusedWords, clause: Clause, subject: Subject, home: Home) -> Trigger:
    words.take("finished")
    words.finish()
    is_machine = {token.detail for token in clause.only("name")} & {"washer", "dryer", "dishwasher"}
    if not is_machine or subject.is_group or clause.mood == "wish" or _is_negated(clause):
        raise NoRule("a rule can tell when one washer, dryer or dishwasher has finished; of others, say it by power")
    return Trigger(subject, "finished", thresholds=home.thresholds.get(subject.device, Thresholds()))


def _silence(words: UnusedWords, subject: Subject, as_said: bool) -> Trigger:
    words.take("silent", "within")
    if not as_said or (subject.type == "online" and words.peek("duration")):
        raise NoRule(_UNCLEAR)
    if subject.type == "online":
        return Trigger(subject, "state", state=False)
    return Trigger(subject, "silent", span=_length(words))


def _of_state(words: UnusedWords, subject: Subject, as_said: bool) -> Trigger:
    state = not words.take("off")
    if subject.type == "battery_low" and {token.detail for token in words.take("compare")} != {"<"}:
        raise NoRule("what about the battery? Say that it is low, or below how many percent")
    if not (count := words.next("count")):
        return Trigger(subject, "state", state=state == as_said)
    words.take("within")
    operator = count.operator if count.operator in _OPPOSITES else ">="
    operator = operator if as_said else _OPPOSITES[operator]
    span = _span(words)
    if span == "today" and operator.startswith("<"):
        raise NoRule("that would be true each midnight; give a length, as in 'in 24 hours'")
    return Trigger(
        subject, "state", state, over_span="count", span=span, count=count.token.number, count_operator=operator
    )


def _of_number(words: UnusedWords, subject: Subject, as_said: bool, unit: TemperatureUnit) -> Trigger:
    levels, moves = words.peek("level"), {token.tag for token in words.take("rise", "fall", "change")}
    if words.take("usual"):
        return _against_usual(words, subject, as_said, unit)
    if not levels and moves == {"change"} and not as_said:
        words.take("within")
        return Trigger(subject, "unchanged", span=_length(words))
    if not levels:
        raise NoRule(f"at which {subject.type} do you want to be told? Give a number")
    if len(levels) == 2:
        condition = _range(words, subject, as_said, unit)
    elif moves and (words.take("by") or "change" in moves or _is_amount(words, levels[0], moves)):
        return _change(words, subject, moves, as_said, unit)
    else:
        condition = _limit(words, subject, moves, as_said, unit)
    if not words.take("average"):
        return condition
    words.take("within")
    return replace(condition, over_span="average", span=_span(words))


def _is_amount(words: UnusedWords, level: Quantity, moves: set[str]) -> bool:
    """ "Drops more than 3 degrees" is a change, and "drops below 3 degrees" is not."""
    if words.take("to"):
        return False
    is_more = level.operator.startswith(">")
    return not level.operator or (is_more and ("fall" in moves or level.is_difference or words.has("within")))


def _limit(words: UnusedWords, subject: Subject, moves: set[str], as_said: bool, unit: TemperatureUnit) -> Trigger:
    level = words.next("level")
    assert level
    words.take("at", "to")
    operator = level.operator
    if operator == "reach" or (not operator and moves):
        if not moves and subject.type == "temperature" and _number(level.token, subject, "°C", unit) <= 5:
            raise NoRule(f"do you mean above or below {level.token.text}?")
        operator = "<=" if "fall" in moves or subject.type == "battery" else ">="
    if not operator:
        raise NoRule(f"do you mean above or below {level.token.text}?")
    limit = _number(level.token, subject, unit, unit)
    return Trigger(subject, "limit", operator=operator if as_said else _OPPOSITES[operator], limits=(limit,))


def _range(words: UnusedWords, subject: Subject, as_said: bool, unit: TemperatureUnit) -> Trigger:
    first, second = words.next("level"), words.next("level")
    assert first and second
    if first.operator or second.operator or not words.take("to"):
        raise NoRule("that has two numbers for one value; say a range like 'between 18 and 24'")
    words.take("between", "from")
    is_inside = (not words.take("outside")) == as_said
    shared = max(first.token.detail, second.token.detail, key=lambda name: (name not in ("", "degrees"), name))
    ends = [
        each.token if each.token.detail not in ("", "degrees") else replace(each.token, detail=shared)
        for each in (first, second)
    ]
    limits = sorted(_number(end, subject, unit, unit) for end in ends)
    return Trigger(subject, "between" if is_inside else "outside", limits=tuple(limits))


def _change(words: UnusedWords, subject: Subject, moves: set[str], as_said: bool, unit: TemperatureUnit) -> Trigger:
    level = words.next("level")
    assert level
    words.take("within", "at")
    if not as_said or len(moves) > 1 or level.operator not in ("", ">", ">=") or level.token.number <= 0:
        raise NoRule("say a change like 'Tell me if it drops by more than 3 degrees within 10 minutes'")
    test: Test = "rises" if "rise" in moves else "falls" if "fall" in moves else "changes"
    return Trigger(
        subject, test, operator=level.operator or ">=", limits=(_amount(level.token, subject, unit),), span=_span(words)
    )


def _against_usual(words: UnusedWords, subject: Subject, as_said: bool, unit: TemperatureUnit) -> Trigger:
    if (level := words.next("level")) and as_said and level.operator in ("<", ">") and level.token.number > 0:
        words.take("by")
        return Trigger(subject, "from usual", operator=level.operator, limits=(_amount(level.token, subject, unit),))
    factor = None if level else words.next("count")
    if not factor or not as_said or factor.operator not in ("", ">", ">=") or subject.type == "temperature":
        raise NoRule("how far from the usual? Say it like 'twice the usual power' or '5 degrees warmer than usual'")
    return Trigger(subject, "usual", operator=factor.operator or ">=", limits=(factor.token.number,))


def _with_duration(words: UnusedWords, condition: Trigger) -> Trigger:
    condition = replace(condition, lasting=_length(words))
    if not (words.take("total") or words.peek("duration") or words.has("today")):
        return condition
    if condition.test != "state" and not (condition.test == "limit" and condition.operator == ">"):
        raise NoRule("time can be added up only for a state, or above a limit")
    span = _span(words)
    if isinstance(span, timedelta) and condition.lasting and span <= condition.lasting:
        raise NoRule("say the total first and then the span, as in 'more than 2 hours in 24 hours'")
    return replace(condition, over_span="total", span=span)


def _span(words: UnusedWords) -> Span:
    return "today" if words.take("today") else _length(words)


def _length(words: UnusedWords) -> timedelta:
    length = words.next("duration")
    if length is None:
        raise NoRule("over how long a time? Add it, as in 'within an hour' or 'today'")
    if length.operator in ("<", "<="):
        raise NoRule(f"a rule can wait for {length.token.text}, but cannot tell that something was shorter")
    if not 1 <= length.token.number <= MAX_DURATION.total_seconds():
        raise NoRule(f"'{length.token.text}' is not between a second and {MAX_DURATION.days} days")
    return timedelta(seconds=round(length.token.number))


def _amount(level: Token, subject: Subject, unit: TemperatureUnit) -> float:
    """Of a difference, which the zero of a scale has no part in."""
    return round(_number(level, subject, unit, unit) - _number(replace(level, number=0), subject, unit, unit), 2)


def _number(level: Token, subject: Subject, wanted: TemperatureUnit, home_unit: TemperatureUnit) -> float:
    kind, unit = subject.type, level.detail
    if watch := subject.own_watch:
        if unit not in ("", "degrees", *([watch.unit] if watch.unit else ["%", "W", "ppm", home_unit])):
            raise NoRule(f"'{level.text}' may not be in the unit of the watch {watch.name}; give it as the watch does")
        return level.number
    assert kind != "number"
    if unit and TYPES_BY_UNIT.get(unit) != ("humidity" if kind == "battery" else kind):
        raise NoRule(f"'{level.text}' is no {kind}")
    if kind == "temperature":
        return convert(kind, level.number, unit if unit in ("°C", "°F") else home_unit, wanted)
    if (kind != "power" and level.number < 0) or (kind in ("humidity", "battery") and level.number > 100):
        raise NoRule(f"'{level.text}' is no possible {kind}")
    return convert(kind, level.number, unit, wanted) if unit else level.number


def _checked(condition: Trigger, clause: Clause) -> Trigger:
    kind = condition.subject.type
    is_calm = condition.test == "state" and condition.state != _alarming_state(kind)
    if is_calm and kind in (*SAFETY_TYPES, "battery_low") and not (clause.mood == "alarm" and clause.has("off")):
        raise NoRule(f"that would tell you when there is no {kind.replace('_', ' ')}; say 'Tell me if there is …'")
    of_all = clause.mood != "wish" and clause.has("all", "none") and (clause.mood == "alarm" or clause.has("duration"))
    if condition.subject.is_group and (is_calm or of_all or (condition.over_span == "count" and kind == "motion")):
        raise NoRule("a rule looks at each device alone, and that is about all of them together; name one device")
    return condition
