"""The named values of a check or job at one moment, and the work that may be spent on them."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from cron.duration import format_duration
from cron.language import _
from heartbeat.expressions.errors import TooMuchWork
from heartbeat.values.payload import NumericText, untyped
from heartbeat.values.series import Series
from heartbeat.values.view import ValueView
from heartbeat.values.watch import Gap, Sample, Watch

MEMBER_NAMES = ("key", "value", "label")
"""What `for_each` gives to a rule and its templates."""
MEMBER_FACTS = ("area", "reason", "battery_type")
"""Texts of a member's sample, which may be empty. They are names too, unless a watch has them."""

_STEPS_PER_MEMBER = 4
# So that a rule over all the members of a wildcard is not refused for their number alone.
EXTRA_STEPS_PER_MEMBER = 25
MAX_STEPS = 50_000
CHARACTERS_PER_STEP = 20
MAX_NUMBER_BITS = 1024
_CONTAINERS = (list, tuple, dict)


@dataclass(slots=True)
class StepCounter:
    """Counts the work of expressions and templates, so that none can stall the bridge."""

    limit: int = MAX_STEPS
    spent: int = 0

    def spend(self, steps: int) -> None:
        self.spent += steps
        if self.spent > self.limit:
            raise TooMuchWork(f"it takes more than {self.limit:,} steps")

    def weigh(self, *values: Any) -> None:
        pending = list(values)
        self.spend(len(pending))
        while pending:
            value = pending.pop()
            if isinstance(value, str):
                self.spend(len(value) // CHARACTERS_PER_STEP)
            elif isinstance(value, _CONTAINERS):
                self.spend(len(value))
                pending += [*value, *value.values()] if isinstance(value, dict) else value
            elif isinstance(value, int) and value.bit_length() > MAX_NUMBER_BITS:
                raise TooMuchWork("it makes a number that is too large")


@dataclass(slots=True)
class Scope:
    values: ValueView
    watches: Mapping[str, Watch]
    now: datetime
    """In the job's zone."""
    script: Sample | None = None
    for_each: str | None = None
    key: str | None = None
    steps: StepCounter = field(default_factory=StepCounter)
    """Shared by the scopes of all members, so that the limit is on one round."""

    def of_member(self, key: str) -> "Scope":
        if not self.for_each:
            return self
        return Scope(self.values, self.watches, self.now, self.script, self.for_each, key, self.steps)

    def value(self, name: str) -> tuple[Any, Gap | None]:
        """Returns the value, or None if it is missing, and the first thing that is wrong with it."""
        watch = self.watches.get(name)
        if watch and not watch.is_wildcard:
            sample = self.values.sample(watch, None, self.now)
            return (None if sample.problem else sample.value), sample.gap
        if name == "now":
            return self.now, None
        if name in MEMBER_FACTS and self._names_member(name):
            return getattr(self.sample(name), name), None
        if self._names_member(name) and name != "value":
            return (self.key if name == "key" else self.sample(name).label), None
        if watch:
            members = self._members(name)
            gap = next((sample.gap for sample in members.values() if sample.problem or sample.in_doubt), None)
            present = {key: sample.value for key, sample in members.items() if not sample.problem}
            gap = gap or self._membership_gap(name)
            # A room with no such device is an answer, and not a missing value.
            return present or ({} if watch.same_area and not gap else None), gap
        sample = self.sample(name)
        return (None if sample.problem else sample.value), sample.gap

    def age(self, name: str) -> tuple[float | None, Gap | None]:
        """Returns the seconds since it was heard, even if it is stale. For a wildcard, that is its newest member."""
        samples = self._samples_of(name)
        if any(sample.blind for sample in samples):
            outage = self.values.outage(self.watches[name if name in self.watches else str(self.for_each)])
            return None, Gap(outage.cause if outage else "", blind=True)
        heard = [sample.heard for sample in samples if sample.heard]
        if not heard:
            return None, samples[0].gap if samples else self._membership_gap(name)
        return max((self.now - max(heard)).total_seconds(), 0), None

    def is_unavailable(self, name: str) -> tuple[bool | None, Gap | None]:
        """Returns whether its source, or any member of a wildcard, is known to be out of reach."""
        samples = self._samples_of(name)
        if blind := next((sample.gap for sample in samples if sample.blind and sample.problem), None):
            return None, blind
        if not samples:
            return None, self._membership_gap(name)
        return any(sample.unavailable for sample in samples), None

    def label_of(self, name: str) -> tuple[str | dict[str, str], None]:
        """Returns what a value's source is called. For a wildcard, it returns that of each member."""
        if self._is_mapping(name):
            return {key: sample.label for key, sample in self._members(name).items()}, None
        return self.sample(name).label, None

    def member_value(self, name: str) -> tuple[Any, Gap | None]:
        """Returns the value as a function over time means it."""
        return self.value(self.member_name(name))

    def member_name(self, name: str) -> str:
        """Returns `value` for the name of the `for_each` watch, which in a function means the present member."""
        return "value" if self.key and name == self.for_each else name

    def with_unit(self, name: str) -> tuple[Any, Gap | None]:
        value, gap = self.value(name)
        unit = "" if value is None or self._is_mapping(name) else self.sample(name).unit
        return f"{value} {unit}" if unit else value, gap

    def sample(self, name: str) -> Sample:
        if self.for_each and self._names_member(name):
            return self.values.sample(self.watches[self.for_each], self.key, self.now)
        if name in self.watches:
            return self.values.sample(self.watches[name], None, self.now)
        return self.script or Sample(problem=f"'{name}' has no value here")

    def series(self, name: str) -> Series | None:
        """Returns the past of a watch or of the present member, or None if none is kept."""
        is_member = self.key is not None and name in ("value", self.for_each)
        watch = self.watches.get(str(self.for_each) if is_member else name)
        return self.values.series(watch, self.key if is_member else None, self.now) if watch else None

    def samples(self) -> Iterator[tuple[str, str | None, Sample]]:
        """Yields each value's name, its member if it is under a wildcard, and its sample."""
        for name, watch in self.watches.items():
            if name == self.for_each and self.key:
                yield name, self.key, self.sample("value")
            elif watch.is_wildcard:
                yield from ((name, key, sample) for key, sample in self._members(name).items())
                if gap := self._membership_gap(name):
                    yield name, None, Sample(problem=gap.cause, blind=gap.blind)
            else:
                yield name, None, self.sample(name)
        if self.script:
            yield "script", None, self.script

    def doubts(self, reads: Callable[[str], bool]) -> list[Gap | None]:
        """Returns why each value that a rule reads is in doubt."""
        in_doubt = ((name, sample) for name, _, sample in self.samples() if sample.in_doubt)
        return [sample.gap for name, sample in in_doubt if reads(name) or (name == self.for_each and reads("value"))]

    def describe(self) -> str:
        """Lists the values for a prompt, one a line, each with its age."""
        return "\n".join(self._line(name, key, sample) for name, key, sample in self.samples())

    def summary(self, max_length: int = 300) -> str:
        """Lists the values for a sentence, without their ages."""
        named = (
            ((key and self.watches[name].own_name(key, self.values)) or key or name, sample)
            for name, key, sample in self.samples()
        )
        parts = (
            _("{name} is unknown", name=name)
            if sample.problem
            else _("{name} is {value}", name=name, value=_shown(sample))
            for name, sample in named
        )
        text = ", ".join(parts)
        return text if len(text) <= max_length else f"{text[:max_length]}…"

    def _line(self, name: str, key: str | None, sample: Sample) -> str:
        label = f"{name}[{key}]" if key else name
        if sample.heard is None or (sample.problem and not sample.stale):
            return f"{label}: missing ({sample.problem})"
        age = format_duration(self.now - sample.heard.replace(microsecond=self.now.microsecond))
        if sample.stale:
            return f"{label}: stale, not current (was {_shown(sample)} {age} ago)"
        return f"{label} = {_shown(sample)} ({age} ago)"

    def _samples_of(self, name: str) -> list[Sample]:
        name = self.member_name(name)
        return list(self._members(name).values()) if self._is_mapping(name) else [self.sample(name)]

    def _names_member(self, name: str) -> bool:
        return self.key is not None and (name in MEMBER_NAMES or (name in MEMBER_FACTS and name not in self.watches))

    def _is_mapping(self, name: str) -> bool:
        return name in self.watches and self.watches[name].is_wildcard

    def _members(self, name: str) -> dict[str, Sample]:
        watch = self.watches[name]
        if self.key and self.steps.spent > self.steps.limit:
            return {}  # each member reading all the others is quadratic, and the evaluation is lost anyway
        members = self.values.members(watch)
        self.steps.spent += len(members) * _STEPS_PER_MEMBER
        if not self.key:
            self.steps.limit += len(members) * EXTRA_STEPS_PER_MEMBER
        samples = {key: self.values.sample(watch, key, self.now) for key in members}
        if watch.same_area and self.key:
            area = self.sample("value").area
            return {key: sample for key, sample in samples.items() if area and sample.area == area}
        return samples

    def _membership_gap(self, name: str) -> Gap | None:
        watch = self.watches[name]
        if watch.same_area and self.key and not (member := self.sample("value")).area:
            return self.values.membership_gap(watch) or Gap(
                _("{name} is in no area of Home Assistant", name=member.label)
            )
        return self.values.membership_gap(watch)


def _shown(sample: Sample) -> str:
    # As JSON, a payload cannot break out of its line and pose as another value.
    value = sample.value
    shown = value.text if isinstance(value, NumericText) else json.dumps(untyped(value), ensure_ascii=False)
    shown = f"{shown} {' '.join(sample.unit.split())}".rstrip()
    return _("{value} (perhaps out of date)", value=shown) if sample.in_doubt else shown
