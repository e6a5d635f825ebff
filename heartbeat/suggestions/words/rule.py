"""Writes a check's keys from conditions. No text of the owner or the model enters an expression."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Any

from cron.duration import format_duration
from heartbeat.suggestions.subjects import STATES
from heartbeat.suggestions.wording import as_text
from heartbeat.suggestions.words.conditions import Span, Trigger
from heartbeat.suggestions.words.home import Subject
from heartbeat.suggestions.words.refusal import NoRule
from heartbeat.suggestions.words.sentence import Sentence
from heartbeat.suggestions.words.times import Times
from heartbeat.values.types import SAFETY_TYPES

_MAX_NAME_CHARACTERS = 120


def definition_of(text: str, sentence: Sentence, conditions: Sequence[Trigger]) -> dict[str, Any]:
    names = _watch_names(conditions)
    groups = [subject for subject in names if subject.is_group]
    if len(groups) > 1:
        raise NoRule("a rule can go through only one kind of device; make a sentence of each")
    _refuse_impossible(sentence, conditions)
    name = text.rstrip(".。")
    definition: dict[str, Any] = {
        "name": name if len(name) <= _MAX_NAME_CHARACTERS else f"{name[: _MAX_NAME_CHARACTERS - 1]}…",
        "watch": {watch_name: _watch(subject) for subject, watch_name in names.items()},
        "for_each": names[groups[0]] if groups else None,
        **(_finished if conditions[0].test == "finished" else _rule)(sentence, conditions, names),
        "message": _message(conditions),
        "once": sentence.once,
        "priority": "urgent" if sentence.urgent or any(map(_is_danger, conditions)) else None,
    }
    return {key: value for key, value in definition.items() if value}


def _finished(sentence: Sentence, conditions: Sequence[Trigger], names: Mapping[Subject, str]) -> dict[str, Any]:
    name, limits = names[conditions[0].subject], conditions[0].thresholds
    rule = {"arm_when": f"{name} > {limits.running_watts}", "when": f"{name} < {limits.idle_watts}"}
    return rule | {"for": f"{limits.idle_minutes}m", "clear_for": "0s", "tell": "notice"}


def _rule(sentence: Sentence, conditions: Sequence[Trigger], names: Mapping[Subject, str]) -> dict[str, Any]:
    lasting = _common_duration(sentence, conditions)
    terms = [
        _term(
            replace(each, lasting=None) if lasting else each, "value" if each.subject.is_group else names[each.subject]
        )
        for each in conditions
    ]
    return {
        "when": _joined("and", [_joined(sentence.joint, terms), *_time_terms(sentence.times)]),
        "for": format_duration(lasting) if lasting else None,
        "clear_for": "0s" if lasting and all(each.test == "state" for each in conditions) else None,
        "tell": "notice" if sentence.times.is_moment else None,
    }


def _message(conditions: Sequence[Trigger]) -> str | None:
    """Only for a state, of which the usual message would say that it is "true"."""
    first, subject = conditions[0], conditions[0].subject
    if len(conditions) > 1 or first.test not in ("state", "finished") or first.over_span:
        return None
    who = "{{ label }}" if subject.is_group else as_text(" ".join(subject.label.split())[:_MAX_NAME_CHARACTERS])
    state = "has finished" if first.test == "finished" else STATES[subject.type][not first.state]
    return f"{who} {state}."


def _is_danger(condition: Trigger) -> bool:
    return condition.subject.type in SAFETY_TYPES and condition.test == "state" and condition.state


def _refuse_impossible(sentence: Sentence, conditions: Sequence[Trigger]) -> None:
    """Such as "above 30 and below 10", by which people mean "or"."""
    if any(each.test == "finished" for each in conditions) and (len(conditions) > 1 or sentence.times != Times()):
        raise NoRule("that a machine has finished goes with no other condition; make a sentence of each machine")
    for one in conditions:
        for other in (each for each in conditions if each.subject == one.subject and each.test == one.test):
            is_pair = one.test == "limit" and one.operator[0] == ">" and other.operator[0] == "<"
            if one.state != other.state or (is_pair and (one.limits >= other.limits) == (sentence.joint == "and")):
                raise NoRule(f"those conditions are {'never' if sentence.joint == 'and' else 'always'} true together")
    times = sentence.times
    if times.start is not None or times.end is not None:
        window = timedelta(minutes=((times.end or 0) - (times.start or 0)) % (24 * 60))
        if any(each.lasting and not each.over_span and each.lasting >= window for each in conditions):
            raise NoRule("that would have to last longer than the hours in which it counts")


def _watch_names(conditions: Sequence[Trigger]) -> dict[Subject, str]:
    names: dict[Subject, str] = {}
    for subject in dict.fromkeys(each.subject for each in conditions):
        earlier = sum(other.type == subject.type for other in names)
        numbered = f"{subject.type}_{earlier + 1}" if earlier else subject.type
        names[subject] = subject.own_watch.name if subject.own_watch else numbered
    return names


def _watch(subject: Subject) -> dict[str, Any]:
    if subject.own_watch:
        return {}  # the entry has it
    keys = {
        "type": subject.type,
        "device": subject.device,
        "area": subject.area,
        "device_class": list(subject.device_classes),
        "exclude": list(subject.exclude),
    }
    return {key: value for key, value in keys.items() if value}


def _common_duration(sentence: Sentence, conditions: Sequence[Trigger]) -> timedelta | None:
    """One that ends the sentence is of all its conditions: "open and below 15 degrees for ten minutes"."""
    *earlier, last = conditions
    if any(each.over_span == "total" for each in conditions):
        return None
    is_one_state = sentence.joint == "and" or all(each.subject == last.subject for each in earlier)
    if is_one_state and all(each.lasting in (None, last.lasting) for each in earlier):
        return last.lasting
    return None


def _term(condition: Trigger, name: str) -> str:
    if condition.subject.own_watch and condition.subject.own_watch.is_inverted:
        condition = replace(condition, state=not condition.state)
    operator, limits = condition.operator, [_number(limit) for limit in condition.limits]
    span, state = _span(condition.span), str(condition.state).lower()
    if condition.over_span == "count":
        return f"times({name}, {state}, {span}) {condition.count_operator} {_number(condition.count)}"
    if condition.over_span == "total":
        total = f"time_above({name}, {limits[0]}, {span})" if limits else f"time_in({name}, {state}, {span})"
        return f"{total} > {_seconds(condition.lasting)}"
    if condition.lasting:
        return _lasting_term(condition, name)
    value = f"avg({name}, {span})" if condition.over_span else name
    match condition.test:
        case "state":
            return name if condition.state else f"not {name}"
        case "limit":
            return f"{value} {operator} {limits[0]}"
        case "between":
            return f"{value} >= {limits[0]} and {value} <= {limits[1]}"
        case "outside":
            return f"{value} < {limits[0]} or {value} > {limits[1]}"
    return _history_term(condition, name)


def _history_term(condition: Trigger, name: str) -> str:
    if condition.test in ("unchanged", "silent"):
        return f"{'age' if condition.test == 'silent' else 'steady'}({name}) > {_seconds(condition.span)}"
    operator, amount = condition.operator, _number(condition.limits[0])
    if condition.test == "usual":
        return f"{name} {operator} {amount} * usual({name})"
    if condition.test == "from usual":
        return f"{name} {operator} usual({name}) {'+' if operator == '>' else '-'} {amount}"
    change = f"change({name}, {_span(condition.span)})"
    rises, falls = f"{change} {operator} {amount}", f"{change} {operator.replace('>', '<')} -{amount}"
    return {"rises": rises, "falls": falls}.get(condition.test, f"{rises} or {falls}")


def _lasting_term(condition: Trigger, name: str) -> str:
    """For a duration that is not the whole rule's."""
    if condition.test == "state":
        return f"since({name}, {str(not condition.state).lower()}) > {_seconds(condition.lasting)}"
    if condition.test != "limit":
        raise NoRule("put the duration at the end of the sentence, or make a sentence of each condition")
    extreme = "lowest" if condition.operator.startswith(">") else "highest"
    return f"{extreme}({name}, {_span(condition.lasting)}) {condition.operator} {_number(condition.limits[0])}"


def _time_terms(times: Times) -> list[str]:
    limits = ((">=", times.start), ("<", times.end))
    ends = [f"now() {sign} today_at('{at // 60:02}:{at % 60:02}')" for sign, at in limits if at]
    passes_midnight = (times.start or 0) > (times.end or 0)
    terms = [_joined("or" if passes_midnight else "and", ends)] if ends else []
    return [*terms, f"now().weekday() in {list(times.weekdays)}"] if times.weekdays else terms


def _joined(joint: str, terms: Sequence[str]) -> str:
    other = " or " if joint == "and" else " and "
    return f" {joint} ".join(f"({term})" if other in term and len(terms) > 1 else term for term in terms)


def _number(number: float) -> str:
    return f"{number:.3f}".rstrip("0").rstrip(".")


def _span(span: Span | None) -> str:
    return f"'{format_duration(span) if isinstance(span, timedelta) else span}'"


def _seconds(length: Span | None) -> str:
    assert isinstance(length, timedelta)
    seconds = round(length.total_seconds())
    for function, size in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds % size == 0:
            return f"{function}({seconds // size})"
    return str(seconds)
