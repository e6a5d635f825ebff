"""The form of up to four conditions: what the model may say of each sensor, and the checks of what it has said."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from bridge.suggestions.words import prompts
from bridge.suggestions.words.quantities import Quantity
from bridge.suggestions.words.sensors import RANGES, Sensor, words_of
from bridge.suggestions.words.wish import AWAY, NoRule, Slip, Wish
from cron.language import N_, _
from heartbeat.judging.answer import Answer
from heartbeat.suggestions.subjects import STATES
from heartbeat.values.types import ALARM_TYPES

MAX_CONDITIONS = 4

_ONLY_WHEN_TRUE = (*ALARM_TYPES, "battery_low", "problem", "update", "jammed", "doorbell", "triggered")
_RANGE_TESTS = ("outside", "between")
_OPPOSITES = {"above": "below", "below": "above", "between": "outside", "outside": "between"}
_SIDES = {
    "above": r"above|\bover|exceed|\bmore\b|higher|warmer|hotter|>",
    "below": r"below|under|\bless\b|lower|colder|cooler|<",
    "between": "between|within",
    "outside": "outside|out of",
}


@dataclass(frozen=True, slots=True)
class Condition:
    sensor: Sensor
    test: str
    """`true`, `false`, `silent`, `unchanged`, or a comparison such as `above` or `rises by`."""
    choices: tuple[Quantity, ...] = ()
    """The numbers that it may take. Once the model has answered, those that it takes."""
    limits: tuple[float, ...] = ()

    @property
    def words(self) -> str:
        kind = self.sensor.kind
        if self.test in ("true", "false"):
            state = STATES.get(kind, ("on", "off"))[self.test == "false"]
            return re.sub(r"^(is|has|detects|reports) (an? )?", "", state)
        return self.test if kind == "number" or not self.choices else f"{kind} {self.test}"


class ConditionForm:
    """It has room only for what the sentence could say, because a small model fills all the room."""

    def __init__(self, wish: Wish, sensors: Sequence[Sensor]) -> None:
        self._wish = wish
        self._has_thermometer = any(each.kind == "temperature" for each in sensors)
        self._options = defaultdict[str, dict[str, Condition]](dict)
        for sensor in sensors:
            for option in self._options_of(sensor):
                self._options[sensor.label].setdefault(option.words, option)

    def __bool__(self) -> bool:
        """Says whether it has a condition that would raise no question."""
        return any(not each.sensor.doubt for options in self._options.values() for each in options.values())

    @property
    def prompt(self) -> str:
        kinds = {label: dict.fromkeys(c.sensor.kind for c in each.values()) for label, each in self._options.items()}
        devices = "; ".join(f"{label} ({', '.join(each)})" for label, each in kinds.items())
        return f"Step 2. Devices: {devices}\nWish: {self._wish.english}"

    @property
    def answer(self) -> Answer:
        entries = []
        for label, options in self._options.items():
            by_numbers = defaultdict[tuple[tuple[Quantity, ...], bool], list[str]](list)
            for words, option in options.items():
                by_numbers[option.choices, option.test in _RANGE_TESTS].append(words)
            for (numbers, is_range), tests in by_numbers.items():
                limits = dict.fromkeys(_limit_keys(numbers, is_range), prompts.one_of([each.text for each in numbers]))
                entries.append(
                    prompts.object_of({"device": prompts.one_of([label]), "is": prompts.one_of(tests), **limits})
                )
        sensors = {(label, each.sensor.kind) for label, options in self._options.items() for each in options.values()}
        return prompts.form("rule", {"when": prompts.list_of({"anyOf": entries}, min(len(sensors), MAX_CONDITIONS))})

    def read(self, answer: Mapping[str, Any]) -> list[Condition]:
        conditions: list[Condition] = []
        for entry in answer["when"][:MAX_CONDITIONS]:
            if (condition := self._condition(entry if isinstance(entry, dict) else {})) not in conditions:
                conditions.append(condition)
        if not conditions:
            raise NoRule(_("the model finds no way to say that with {devices}", devices=", ".join(self._options)))
        for condition in conditions:
            self._check_not_added(condition, [each for each in conditions if each != condition])
            self._check_direction(condition)
        return conditions

    def _options_of(self, sensor: Sensor) -> Iterator[Condition]:
        wish, amounts = self._wish, self._wish.of_role("amount")
        counts = tuple(each for each in amounts if each.unit == "times")
        has_duration = bool(wish.of_role("lasting", "window"))
        if has_duration and sensor.kind != "online":
            signs = {"silent": r"silent|quiet|report|heard|updat|\bsen[dt]", "unchanged": "chang|stuck|same"}
            yield from (Condition(sensor, test) for test, sign in signs.items() if wish.says(sign))
        if sensor.kind in RANGES:
            # In "the bedroom is under 18", the number is a temperature, though the room has a humidity too.
            needs_unit = sensor.kind == "humidity" and self._has_thermometer and not wish.is_about("humidity")
            numbers = tuple(each for each in amounts if sensor.takes(each) and (each.unit or not needs_unit))
            if wish.says(r"\b(than|its|the|above|below|over|under) (usual|normal)") and amounts:
                yield from (Condition(sensor, f"{side} usual", numbers + counts) for side in ("above", "below"))
            elif numbers:
                yield from (Condition(sensor, test, numbers) for test in self._comparisons(numbers))
        elif sensor.kind != "text" and not (sensor.kind == "battery_low" and amounts):
            if sensor.kind != "online" and not (sensor.kind == "home" and wish.says(AWAY)):
                yield Condition(sensor, "true", counts)
            if sensor.kind not in _ONLY_WHEN_TRUE:
                yield Condition(sensor, "false", counts)

    def _comparisons(self, numbers: Sequence[Quantity]) -> list[str]:
        wish = self._wish
        limits, changes = ["above", "below", *_RANGE_TESTS * (len(numbers) > 1)], ["rises by", "falls by"]
        if wish.says("averag|total|altogether") or not wish.of_role("lasting", "window"):
            return limits
        # A limit has no use for a window, and "by 5 degrees" is no limit.
        is_change = wish.says(r"\bby (more than |over )?[0-9]") or (
            wish.of_role("window") and not wish.of_role("lasting") and not wish.says("the (last|past)")
        )
        if is_change and len(numbers) == 1:
            return changes
        return limits + changes if is_change or wish.of_role("window") else limits

    def _condition(self, entry: Mapping[str, Any]) -> Condition:
        """Not every server keeps the model to the form."""
        option = self._options.get(str(entry.get("device")), {}).get(str(entry.get("is")))
        if option is None:
            known = "; ".join(f"{label}: {', '.join(options)}" for label, options in self._options.items())
            raise Slip(N_("the model's condition is none of those that fit, which are {known}"), known=known)
        if option.sensor.doubt:
            raise option.sensor.doubt
        by_text = {each.text: each for each in option.choices}
        given = [str(entry.get(key)) for key in _limit_keys(option.choices, option.test in _RANGE_TESTS)]
        if not by_text.keys() >= set(given):
            raise Slip(N_("the limit must be one of those in the sentence: {numbers}"), numbers=", ".join(by_text))
        numbers = sorted((by_text[text] for text in given), key=lambda each: each.number)
        unit = max((each.unit for each in numbers), default="")  # in "between 60 and 70 °F", it is of both
        limit = partial(option.sensor.limit, is_difference=option.test not in _OPPOSITES)
        limits = [each.number if unit == "times" else limit(replace(each, unit=unit)) for each in numbers]
        return replace(option, choices=tuple(numbers), limits=tuple(limits))

    def _check_not_added(self, condition: Condition, others: Sequence[Condition]) -> None:
        """Refuses a condition that the sentence gives no ground for. A second try would only hide the misreading."""
        wish, sensor = self._wish, condition.sensor
        if condition.test in _OPPOSITES and any(each.sensor == sensor and each.test in _OPPOSITES for each in others):
            raise Slip(N_("two limits of {device} must be one range, 'outside' or 'between'"), device=sensor.label)
        if others and sensor.typed and condition.test in ("true", "false") and not wish.is_about(sensor.kind):
            own = words_of(sensor.label).difference(*(words_of(each.sensor.label) for each in others))
            if not own & words_of(f"{wish.text} {wish.english}"):
                raise NoRule(_("the model adds a condition for {device}. Say so if you mean that", device=sensor.label))

    def _check_direction(self, condition: Condition) -> None:
        """Goes by the words where they are plain, and else takes a rule that is true right now for reversed."""
        stated, answer = self._stated_test(condition), f"{condition.sensor.label}: {condition.words}"
        if stated and stated != condition.test:
            raise Slip(N_("the model read '{answer}', but the words seem to say the opposite"), answer=answer)
        if not stated and condition.limits and is_true_now(condition):
            raise Slip(N_("the model read '{answer}'. That is so right now; is the opposite meant?"), answer=answer)

    def _stated_test(self, condition: Condition) -> str | None:
        wish = self._wish
        if condition.test in _OPPOSITES:
            start = min(each.start for each in condition.choices)
            clause = wish.clause_before(start)
            sides = [side for side in _SIDES if (side in _RANGE_TESTS) == (condition.test in _RANGE_TESTS)]
            found = [(match.start(), side) for side in sides for match in re.finditer(_SIDES[side], clause)]
            side = max(found)[1] if found else None
            return _OPPOSITES[side] if side and wish.is_reversed_at(start) else side
        if condition.test in ("true", "false") and condition.sensor.kind in ("open", "unlocked", "motion"):
            words = {test: replace(condition, test=test).words for test in ("true", "false")}
            meant = {
                (test == "true") != wish.is_reversed_at(match.start())
                for test, word in words.items()
                for match in re.finditer(rf"\b{word}", wish.english)
                if not word.startswith("no ")
            }
            return str(meant.pop()).lower() if len(meant) == 1 else None
        return None


def is_true_now(condition: Condition) -> bool:
    now, limits = condition.sensor.now, condition.limits
    if condition.test not in _OPPOSITES or not isinstance(now, int | float):
        return False
    is_inside = limits[0] <= now <= limits[-1]
    return {"above": now > limits[0], "below": now < limits[0], "between": is_inside}.get(condition.test, not is_inside)


def _limit_keys(numbers: Sequence[Quantity], is_range: bool) -> list[str]:
    return ["limit", "limit2"][: bool(numbers) + is_range]
