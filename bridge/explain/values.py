"""The values that checks and jobs see."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from heartbeat.expressions.scope import Scope
from heartbeat.values.payload import untyped
from heartbeat.values.source import Source
from heartbeat.values.view import ValueView
from heartbeat.values.watch import Watch


@dataclass(frozen=True, slots=True)
class SeenValue:
    check: str
    name: str
    source: str
    device: str | None
    """Its name, for a watch by type, whose `source` is an address."""
    field: str | None
    value: Any
    """With a problem, it is the last one that was known, which no rule uses."""
    unit: str
    age: float | None
    """Seconds."""
    problem: str | None
    in_doubt: bool


@dataclass(frozen=True, slots=True)
class LeftOut:
    """What was heard near a wildcard, and is no member."""

    check: str
    name: str
    source: str
    reason: str


def seen_values(check_id: str, scope: Scope) -> Iterator[SeenValue]:
    for name, member, sample in scope.samples():
        watch, value, heard = scope.watches.get(name), sample.value, sample.heard
        source = member or (watch.description if watch else "its script")
        reading = scope.values.readings.get(Source(watch.kind, source)) if watch else None
        if watch and reading and sample.blind and (last := reading.fields.get(watch.selector)):
            value, heard = last.value, last.heard
        age = round(max((scope.now - heard).total_seconds(), 0), 1) if heard else None
        field = watch.field if watch else None
        device = watch.own_name(member or scope.values.only_member(watch), scope.values) if watch else None
        yield SeenValue(
            check_id, name, source, device, field, untyped(value), sample.unit, age, sample.problem, sample.in_doubt
        )


def left_out(check_id: str, watches: Mapping[str, Watch], values: ValueView) -> Iterator[LeftOut]:
    for name, watch in watches.items():
        if watch.is_wildcard:
            yield from (LeftOut(check_id, name, source, reason) for source, reason in values.left_out(watch))
