"""The last thing heard from each watched topic and entity."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, NamedTuple

from cron.clock import Clock
from cron.duration import format_duration
from heartbeat.values.payload import MAX_PAYLOAD_BYTES, decode, pick, typed
from heartbeat.values.watch import Source, Watch

# Past these, wildcards take no new members and large payloads are refused. Checks then say so.
MAX_SOURCES = 5000
MAX_BYTES = 8 * 1024 * 1024
_ALWAYS_FITS = 256


class Sample(NamedTuple):
    """A value as a watch sees it. With a `problem`, a sentence without its full stop, it is missing or stale."""

    value: Any = None
    heard: datetime | None = None
    problem: str | None = None
    stale: bool = False
    label: str = ""
    unit: str = ""


@dataclass(frozen=True, slots=True)
class _Reading:
    data: Any
    heard: datetime
    size: int = 0
    attributes: Mapping[str, Any] | None = None
    fault: str | None = None
    fields: frozenset[str | None] = frozenset()
    """The watched fields that it has ever had, so that one bad message does not end a wildcard's membership."""

    def value(self, field: str | None) -> Any:
        if field is None or (field == "state" and self.attributes is not None):
            return self.data
        return pick(self.data if self.attributes is None else self.attributes, field)

    def has(self, field: str | None) -> bool:
        try:
            self.value(field)
        except LookupError:
            return False
        return self.fault is None


class Values:
    """Sources push what they hear; checks and jobs read samples.

    A source of entities adds a callback to `on_wanted`, reads `wanted_entities`, and calls `put_entity`,
    `remove_entity` and `set_entities_problem`.
    """

    def __init__(self, clock: Clock) -> None:
        self.on_wanted: list[Callable[[], object]] = []
        self.on_change: list[Callable[[Source | None, tuple[Watch, ...]], object]] = []
        """Called with the source and the watches that see it, or with None when any value may have changed."""
        self._overflowing: set[Watch] = set()
        self._clock = clock
        self._members: dict[Watch, dict[str, None]] = {}
        self._exact: dict[Source, list[Watch]] = {}
        self._wildcards: list[Watch] = []
        self._watches_of: dict[Source, tuple[Watch, ...]] = {}
        self._readings: dict[Source, _Reading] = {}
        self._bytes = 0
        self._unsaved: set[Source] = set()
        self._entities_problem: str | None = None

    @property
    def wanted_topics(self) -> frozenset[str]:
        return frozenset(watch.topic for watch in self._members if watch.topic)

    @property
    def wanted_entities(self) -> frozenset[str]:
        """Entity ids and globs."""
        return frozenset(watch.entity for watch in self._members if watch.entity)

    def want(self, watches: Iterable[Watch], *, forget_others: bool = True) -> set[Watch]:
        """Returns those that are new."""
        before = set(self._members)
        self._members = {watch: {} for watch in watches}
        self._wildcards = [watch for watch in self._members if watch.is_wildcard]
        self._exact, self._watches_of = {}, {}
        self._overflowing &= self._members.keys()
        for watch in self._members.keys() - self._wildcards:
            self._exact.setdefault(watch.source, []).append(watch)
        for source, reading in list(self._readings.items()):
            if seen_by := self._watching(source):
                self._readings[source] = self._enrol(source, reading, seen_by, reading.fields)
            elif forget_others:
                self._forget(source)
        if before != self._members.keys():
            for callback in self.on_wanted:
                callback()
        return self._members.keys() - before

    def put_message(self, topic: str, payload: bytes, *, retained: bool = False) -> None:
        source = Source("topic", topic)
        if not self._watching(source):
            return
        if not payload:
            self._remove(source)
            return
        try:
            reading = _Reading(decode(payload), self._clock.now(), len(payload))
        except ValueError as fault:
            reading = _Reading(None, self._clock.now(), fault=str(fault))
        known = self._readings.get(source)
        if not (retained and known and (known.data, known.fault) == (reading.data, reading.fault)):
            self._put(source, reading)

    def put_entity(
        self, entity: str, state: object, attributes: Mapping[str, Any] | None = None, heard: datetime | None = None
    ) -> None:
        """Give the whole state. `heard` is when Home Assistant last heard it; entities nobody wants are ignored."""
        source = Source("entity", entity)
        if not self._watching(source):
            return
        heard = min(heard or self._clock.now(), self._clock.now())
        try:
            size = len(json.dumps([state, attributes], default=str))
            reading = _Reading(typed(state), heard, size, typed(dict(attributes or {})))
        except RecursionError:
            reading = _Reading(None, heard, fault="has attributes that are nested too deeply")
        if reading.size > MAX_PAYLOAD_BYTES:
            reading = _Reading(None, heard, fault=f"has more than {MAX_PAYLOAD_BYTES} bytes of attributes")
        self._put(source, reading)

    def remove_entity(self, entity: str) -> None:
        self._remove(Source("entity", entity))

    def known_entities(self) -> list[str]:
        return [source.name for source in self._readings if source.kind == "entity"]

    def set_entities_problem(self, problem: str | None) -> None:
        """While there is one, such as "Home Assistant is not connected", every entity is missing for that cause."""
        if problem != self._entities_problem:
            self._entities_problem = problem
            self._announce(None, ())

    def members(self, watch: Watch) -> list[str]:
        """The topics or entities under a wildcard that have its field."""
        return sorted(self._members.get(watch, ()))

    def membership_problem(self, watch: Watch) -> str | None:
        """Why a wildcard's members cannot stand for all that it means."""
        kind, pattern = watch.source
        if kind == "entity" and self._entities_problem:
            return self._entities_problem
        if watch in self._overflowing:
            return f"{pattern} matches more than can be kept ({MAX_SOURCES} values, {MAX_BYTES} bytes); narrow it"
        if not self._members.get(watch):
            return f"nothing {f'with the field {watch.field!r} ' if watch.field else ''}has been heard from {pattern}"
        return None

    def is_member(self, watch: Watch, name: str) -> bool:
        return name in self._members.get(watch, ())

    def sample(self, watch: Watch, member: str | None = None) -> Sample:
        kind, name = watch.source
        name = member or name
        reading = self._readings.get(Source(kind, name))
        if kind == "entity" and self._entities_problem:
            return Sample(problem=self._entities_problem, label=name)
        if reading is None:
            return Sample(problem=f"nothing has been heard from {name}", label=name)
        value, problem = _value_or_problem(reading, watch.field)
        stale = False
        if not problem and watch.stale_after and self._clock.now() - reading.heard >= watch.stale_after:
            stale, problem = True, f"is stale: not heard within {format_duration(watch.stale_after)}"
        attributes = reading.attributes or {}
        label = str(attributes.get("friendly_name") or (watch.label(name) if member else name))
        unit = "" if watch.field else str(attributes.get("unit_of_measurement") or "")
        return Sample(value, reading.heard, problem and f"{name} {problem}", stale, label, unit)

    @property
    def has_unsaved(self) -> bool:
        return bool(self._unsaved)

    def take_unsaved(self) -> Iterator[tuple[str, dict[str, Any] | None]]:
        """What changed since the last call, as JSON for `restore`. None stands for a source that is gone."""
        unsaved, self._unsaved = self._unsaved, set()
        for source in unsaved:
            reading = self._readings.get(source)
            yield ":".join(source), _as_json(reading) if reading else None

    def restore(self, saved: Iterable[tuple[str, Any]]) -> None:
        for key, row in saved:
            kind, _, name = key.partition(":")
            self._bytes += row["size"]
            self._readings[Source("entity" if kind == "entity" else "topic", name)] = _Reading(
                typed(row["data"]),
                datetime.fromisoformat(row["heard"]),
                row["size"],
                typed(row["attributes"]),
                row["fault"],
                frozenset(row["fields"]),
            )

    def _watching(self, source: Source) -> tuple[Watch, ...]:
        watches = self._watches_of.get(source)
        if watches is None:
            watches = (*self._exact.get(source, ()), *(watch for watch in self._wildcards if watch.matches(source)))
            if len(self._watches_of) >= 2 * MAX_SOURCES:
                self._watches_of.clear()
            self._watches_of[source] = watches
        return watches

    def _put(self, source: Source, reading: _Reading) -> None:
        watches, known = self._watching(source), self._readings.get(source)
        if known is None and source not in self._exact:
            having = [watch for watch in watches if reading.has(watch.field)]
            if not having:
                return
            if len(self._readings) >= MAX_SOURCES or self._bytes + reading.size > MAX_BYTES:
                if not self._overflowing.issuperset(having):
                    self._overflowing.update(having)
                    self._announce(None, ())
                return
        self._bytes -= known.size if known else 0
        if reading.size > _ALWAYS_FITS and self._bytes + reading.size > MAX_BYTES:
            reading = _Reading(None, reading.heard, fault=f"does not fit in the {MAX_BYTES} bytes kept of all values")
        self._bytes += reading.size
        reading = self._enrol(source, reading, watches, known.fields if known else frozenset())
        self._readings[source] = reading
        self._unsaved.add(source)
        # Most devices under a wildcard lack most fields, and the checks of those need not look.
        named = self._exact.get(source, ())
        self._announce(source, tuple(watch for watch in watches if watch.field in reading.fields or watch in named))

    def _enrol(
        self, source: Source, reading: _Reading, watches: tuple[Watch, ...], had: frozenset[str | None]
    ) -> _Reading:
        fields = had.union(watch.field for watch in watches if watch.field not in had and reading.has(watch.field))
        for watch in watches:
            if watch.field in fields:
                self._members[watch][source.name] = None
        return replace(reading, fields=fields)

    def _remove(self, source: Source) -> None:
        if source in self._readings:
            self._forget(source)
            self._announce(source, self._watching(source))

    def _forget(self, source: Source) -> None:
        self._bytes -= self._readings.pop(source).size
        self._unsaved.add(source)
        for watch in self._watching(source):
            self._members[watch].pop(source.name, None)

    def _announce(self, source: Source | None, watches: tuple[Watch, ...]) -> None:
        for callback in self.on_change:
            callback(source, watches)


def _value_or_problem(reading: _Reading, field: str | None) -> tuple[Any, str | None]:
    if reading.fault:
        return None, reading.fault
    if reading.data is None:
        return None, "is unavailable"
    try:
        value = reading.value(field)
    except LookupError:
        return None, f"has no field '{field}'"
    return value, f"has no value for '{field}'" if value is None else None


def _as_json(reading: _Reading) -> dict[str, Any]:
    return {
        "data": reading.data,
        "heard": reading.heard.isoformat(),
        "size": reading.size,
        "attributes": reading.attributes,
        "fault": reading.fault,
        "fields": list(reading.fields),
    }
