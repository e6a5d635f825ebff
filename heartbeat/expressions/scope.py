"""The named values of a check or job at one moment."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from cron.duration import format_duration
from cron.language import _
from heartbeat.expressions.names import MEMBER_FACTS, MEMBER_NAMES
from heartbeat.expressions.steps import StepCounter
from heartbeat.values.payload import NumericText, untyped
from heartbeat.values.sample import Gap, Sample
from heartbeat.values.series import Series
from heartbeat.values.view import ValueView
from heartbeat.values.watch import Watch

_STEPS_PER_MEMBER = 4
# So that a rule over all the members of a wildcard is not refused for their number alone.
EXTRA_STEPS_PER_MEMBER = 25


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
        """The value, or None if it is missing, and the first thing that is wrong with it."""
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
        """A stale value still has an age. That of a wildcard is its current member's, or else its newest."""
        if name == self.for_each and self.key:
            name = "value"
        samples = list(self._members(name).values()) if self._is_mapping(name) else [self.sample(name)]
        if any(sample.blind for sample in samples):
            outage = self.values.outage(self.watches[name if name in self.watches else str(self.for_each)])
            return None, Gap(outage.cause if outage else "", blind=True)
        heard = [sample.heard for sample in samples if sample.heard]
        if not heard:
            return None, samples[0].gap if samples else self._membership_gap(name)
        return max((self.now - max(heard)).total_seconds(), 0), None

    def is_unavailable(self, name: str) -> tuple[bool | None, Gap | None]:
        """Returns whether its source, or any member of a wildcard, is known to be out of reach."""
        if name == self.for_each and self.key:
            name = "value"
        samples = list(self._members(name).values()) if self._is_mapping(name) else [self.sample(name)]
        if blind := next((sample.gap for sample in samples if sample.blind and sample.problem), None):
            return None, blind
        if not samples:
            return None, self._membership_gap(name)
        return any(sample.unavailable for sample in samples), None

    def label(self, name: str) -> str | dict[str, str]:
        """Returns what a value's source is called. For a wildcard, it returns that of each member."""
        if self._is_mapping(name):
            return {key: sample.label for key, sample in self._members(name).items()}
        return self.sample(name).label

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
        """The past of a watch, or of the present member. None if none is kept."""
        is_member = self.key is not None and name in ("value", self.for_each)
        watch = self.watches.get(str(self.for_each) if is_member else name)
        return self.values.series(watch, self.key if is_member else None, self.now) if watch else None

    def samples(self) -> Iterator[tuple[str, str | None, Sample]]:
        """Each value's name, its member if it is under a wildcard, and its sample."""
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
        """Of the values whose names a rule reads."""
        in_doubt = ((name, sample) for name, _, sample in self.samples() if sample.in_doubt)
        return [sample.gap for name, sample in in_doubt if reads(name) or (name == self.for_each and reads("value"))]

    def describe(self) -> str:
        """For a prompt: one value a line, with its age."""
        return "\n".join(self._line(name, key, sample) for name, key, sample in self.samples())

    def summary(self, max_length: int = 300) -> str:
        """For a sentence: the values without their ages."""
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
