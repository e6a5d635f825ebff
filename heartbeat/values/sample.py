"""A value as one watch sees it at one moment, or why it is missing."""

from datetime import datetime
from typing import Any, NamedTuple

from cron.duration import format_duration
from heartbeat.values.reading import ABSENT, FieldValue, Reading
from heartbeat.values.watch import Watch


class Gap(NamedTuple):
    cause: str
    """A sentence without its full stop."""
    blind: bool = False
    """The bridge cannot see the source just now, so this says nothing about the device."""


class Outage(NamedTuple):
    """A time in which the broker or Home Assistant cannot be seen."""

    cause: str
    since: datetime
    brief: bool = True
    """It has not lasted `blind_after` yet. Timers go on, and so do the last values of topics."""
    partial: bool = False
    """The source is still loading: the values that it gives count, but that one is missing says nothing."""


class Sample(NamedTuple):
    value: Any = None
    heard: datetime | None = None
    """Also for a value that is stale or an empty message, since those still have an age."""
    problem: str | None = None
    """With one, the value is missing."""
    stale: bool = False
    label: str = ""
    unit: str = ""
    blind: bool = False
    area: str = ""
    in_doubt: bool = False
    """The value may be out of date. It can raise an alert, but it is no all-clear."""

    @property
    def gap(self) -> Gap | None:
        if self.problem:
            return Gap(self.problem, self.blind)
        if self.in_doubt:
            return Gap(f"the value of {self.label} may be older than its last report")
        return None


def take_sample(watch: Watch, name: str, reading: Reading | None, now: datetime, offline: str | None) -> Sample:
    """`offline` is the availability topic that says so."""
    label = watch.label(name) if watch.topic and watch.is_wildcard else name
    if reading is None:
        return Sample(problem=f"nothing has been heard from {name}", label=label)
    unit = ""
    if reading.attributes:
        label = str(reading.attributes.get("friendly_name") or label)
        unit = "" if watch.field else str(reading.attributes.get("unit_of_measurement") or "")
    if reading.cleared and watch.topic:
        return Sample(heard=reading.received, problem=f"{name} sent an empty message", label=label)
    last = reading.fields.get(watch.selector)
    if problem := _problem(watch, reading, last):
        return Sample(problem=f"{name} {problem}", label=label)
    assert last
    if offline:
        return Sample(last.value, last.heard, f"{name} is offline, says {offline}", True, label, unit)
    if watch.stale_after and now - last.heard >= watch.stale_after:
        problem = f"{name} is stale: not heard within {format_duration(watch.stale_after)}"
        return Sample(last.value, last.heard, problem, True, label, unit)
    return Sample(last.value, last.heard, None, False, label, unit, in_doubt=last.in_doubt)


def _problem(watch: Watch, reading: Reading, last: FieldValue | None) -> str | None:
    if reading.fault:
        return reading.fault
    if reading.data is None:
        return "is unavailable"
    # Home Assistant always gives the whole state, so an attribute that is absent is gone.
    keeps = watch.topic and watch.absent != "missing"
    if last is None or (not keeps and reading.value(watch.field) is ABSENT):
        return f"has no field '{watch.field}'"
    return f"has no value for '{watch.field}'" if last.value is None else None
