"""Writes a check's keys from conditions. No text of the owner or the model enters an expression."""

from collections.abc import Sequence
from typing import Any

from bridge.suggestions.recipe_inputs import Input, Times, read_inputs
from bridge.suggestions.recipe_sensors import Home
from bridge.suggestions.words.conditions import Condition
from bridge.suggestions.words.quantities import Quantity, Role
from bridge.suggestions.words.sensors import Sensor
from bridge.suggestions.words.wish import NoRule, Slip, Wish
from cron.language import N_, _, translate
from heartbeat.suggestions.subjects import STATES
from heartbeat.suggestions.wording import as_text, number_words
from heartbeat.values.types import ALARM_TYPES

_MAX_NAME_CHARACTERS = 120
_TIMES = {name: Input(type=name, label=name, optional=True) for name in ("hours", "days")}


class RuleWriter:
    """It notes which numbers of the sentence find a place."""

    def __init__(self, wish: Wish, conditions: Sequence[Condition]) -> None:
        self._wish = wish
        self._conditions = conditions
        self._used = [number for condition in conditions for number in condition.choices]

    def definition(self) -> dict[str, Any]:
        wish, conditions, names = self._wish, self._conditions, self._watch_names()
        groups = [name for name, sensor in names.items() if sensor.is_group and sensor.kind != "home"]
        if len(groups) > 1:
            raise Slip(N_("a rule can go through only one kind of device; make a sentence of each"))
        operands = [next(name for name, sensor in names.items() if sensor == each.sensor) for each in conditions]
        terms = [
            self._term(each, "value" if name in groups else name)
            for each, name in zip(conditions, operands, strict=True)
        ]
        is_either = wish.says(r"\bor\b(?! (more|less|so|above|below|higher|lower|longer)\b)")
        if is_either and len(terms) > 2 and wish.says(r"\b(and|while)\b"):
            raise NoRule(_("it has both 'and' and 'or'; make a sentence of each alternative"))
        lasting = self._take("lasting") or self._window_left_over()
        remind = self._take("repeat")
        is_alarm = any(each.sensor.kind in ALARM_TYPES and each.test == "true" for each in conditions)
        definition = {
            "name": wish.text.rstrip(".。")[:_MAX_NAME_CHARACTERS],
            "watch": {name: dict(sensor.watch) for name, sensor in names.items()},
            "for_each": groups[0] if groups else None,
            "when": _joined("and", [_joined("or" if is_either else "and", terms), *self._time_terms()]),
            "for": lasting and lasting.duration,
            "clear_for": "0s" if lasting and all(each.test in ("true", "false") for each in conditions) else None,
            "message": self._message(),
            "remind": remind and remind.duration,
            "priority": "urgent" if is_alarm else None,
        }
        wish.check_all_used(self._used)
        return {key: value for key, value in definition.items() if value}

    def _take(self, *roles: Role) -> Quantity | None:
        found = next((each for role in roles for each in self._wish.of_role(role) if each not in self._used), None)
        self._used += [found] if found else []
        return found

    def _window_left_over(self) -> Quantity | None:
        """ "No motion in 12 hours" lasts that long. "Smoke in the last 10 minutes" is told at once."""
        if all(each.test == "false" for each in self._conditions):
            return self._take("window")
        if self._wish.says(r"\bthe (last|past) "):
            self._take("window")
        return None

    def _span(self) -> str:
        if span := self._take("window") or (not self._wish.says("today") and self._take("lasting")):
            return f"'{span.duration}'"
        if self._wish.says("today"):
            return "'today'"
        raise NoRule(_("within what time? Say it like 'within 60 minutes'"))

    def _term(self, condition: Condition, name: str) -> str:
        wish, test = self._wish, condition.test
        limit, *upper = [number_words(each) for each in condition.limits] or [""]
        is_total = wish.of_role("lasting") and (wish.says("total|altogether") or wish.of_role("window"))
        if test in ("true", "false"):
            return self._state_term(condition, name, is_total=bool(is_total))
        if test in ("silent", "unchanged"):
            return f"{'age' if test == 'silent' else 'steady'}({name}) > {_seconds(self._take('lasting', 'window'))}"
        sign, step = (">", "+") if test.startswith(("above", "rises")) else ("<", "-")
        if test.endswith("usual"):
            return f"{name} {sign} usual({name}) {'*' if condition.choices[0].unit == 'times' else step} {limit}"
        if test.endswith("by"):
            return f"change({name}, {self._span()}) {sign} {step.strip('+')}{limit.lstrip('-')}"
        if wish.says("averag"):
            name = f"avg({name}, {self._span()})"
        elif is_total and test == "above":
            total = _seconds(self._take("lasting"))
            return f"time_above({name}, {limit}, {self._span()}) > {total}"
        if test == "between":
            return f"{name} >= {limit} and {name} <= {upper[0]}"
        return f"{name} < {limit} or {name} > {upper[0]}" if upper else f"{name} {sign} {limit}"

    def _state_term(self, condition: Condition, name: str, *, is_total: bool) -> str:
        state = (condition.test == "true") != condition.sensor.is_inverted
        if condition.limits:
            sign = "<" if self._wish.says("fewer|less") else ">"
            return f"times({name}, {str(state).lower()}, {self._span()}) {sign} {number_words(condition.limits[0])}"
        if is_total and (total := self._take("lasting")):
            return f"time_in({name}, {str(state).lower()}, {self._span()}) > {_seconds(total)}"
        name = f"(true in {name}.values())" if condition.sensor.is_group and name != "value" else name
        return name if state else f"not {name}"

    def _time_terms(self) -> list[str]:
        self._used += self._wish.of_role("clock") if self._wish.hours else []
        times: dict[str, Times] = read_inputs(
            _TIMES, {"hours": self._wish.hours, "days": self._wish.days or None}, Home()
        )
        return [each.test for each in times.values()]

    def _watch_names(self) -> dict[str, Sensor]:
        names: dict[str, Sensor] = {}
        for sensor in (each.sensor for each in self._conditions if each.sensor not in names.values()):
            name = sensor.own_name or {"on": "switch", "home": "people"}.get(sensor.kind, sensor.kind)
            names[f"{name}_{len(names) + 1}" if name in names else name] = sensor
        return names

    def _message(self) -> str | None:
        """Words the alert for a single state, of which the usual message would say that it is "true"."""
        first, sensor = self._conditions[0], self._conditions[0].sensor
        is_a_state = first.test in ("true", "false") and not first.limits and sensor.kind in STATES
        if len(self._conditions) > 1 or not is_a_state:
            return None
        who = "{{ label }}" if sensor.is_group and sensor.kind != "home" else as_text(sensor.label)
        return f"{who} {translate(STATES[sensor.kind][first.test == 'false'])}."


def _seconds(duration: Quantity | None) -> str:
    if duration is None:
        raise Slip(N_("each condition needs a duration of its own"))
    for function, size in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if duration.number % size == 0:
            return f"{function}({duration.number // size:.0f})"
    return number_words(duration.number)


def _joined(joint: str, terms: Sequence[str]) -> str:
    other = " or " if joint == "and" else " and "
    return f" {joint} ".join(f"({term})" if other in term and len(terms) > 1 else term for term in terms)
