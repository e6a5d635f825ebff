"""A watch of an entity of Home Assistant."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

from cron.language import N_, _
from heartbeat.values.latest import Observation
from heartbeat.values.payload import MAX_PAYLOAD_BYTES, typed
from heartbeat.values.reading import Link, Reading, Source
from heartbeat.values.trust import STATE
from heartbeat.values.watch import Known, Mistake, Sample, Watch, key

ENTITY_LINK = Link("entity")

_ENTITY = re.compile(r"[a-z0-9_*?]+\.[a-z0-9_*?]+")
_GONE = N_(
    "{name} is gone from Home Assistant, or has been renamed; "
    "write its new id into the check's `watch`, or remove the check"
)


def is_entity_pattern(text: str) -> bool:
    return bool(_ENTITY.fullmatch(text))


def one_or_many(entities: tuple[str, ...]) -> str | tuple[str, ...]:
    return entities[0] if len(entities) == 1 else entities


@dataclass(frozen=True, eq=False, kw_only=True)
class EntityWatch(Watch):
    kind = main_key = "entity"
    allow_key = "entities"
    needs = ("homeassistant.url", "watches an entity, but 'homeassistant' has no url; for a topic, write {topic: ...}")
    in_home_assistants_history = True

    entity: str | tuple[str, ...] = key("entities", convert=one_or_many)

    def mistakes(self) -> Iterator[Mistake]:
        yield from super().mistakes()
        if self.absent == "keep":  # Home Assistant always gives the whole state, so an absent attribute is gone.
            yield "absent", "goes only with a topic"

    @property
    def _source_keys(self) -> dict[str, object]:
        return {"entity": self.entity}

    @cached_property
    def patterns(self) -> tuple[str, ...]:
        return self.entity if isinstance(self.entity, tuple) else (self.entity,)

    @cached_property
    def named(self) -> tuple[str, ...]:
        return tuple(pattern for pattern in self.patterns if "*" not in pattern and "?" not in pattern)

    @cached_property
    def is_wildcard(self) -> bool:
        return isinstance(self.entity, tuple) or not self.named

    def spans(self, name: str) -> bool:
        named, globs = self._named_and_globs
        return name in named or any(fnmatchcase(name, glob) for glob in globs)

    def sample(self, name: str, reading: Reading | None, known: Known, now: datetime) -> Sample:
        if reading is None:
            return super().sample(name, reading, known, now)
        if reading.cleared:
            return Sample(problem=_(_GONE, name=name), label=name, unavailable=True)
        attributes = reading.attributes or {}
        label = str(attributes.get("friendly_name") or name)
        unit = "" if self.field else str(attributes.get("unit_of_measurement") or "")
        if reading.data is None and not reading.fault:
            problem = (
                _("{name} is unavailable", name=name)
                if reading.unavailable
                else _("the state of {name} is unknown", name=name)
            )
            return Sample(problem=problem, label=label, unavailable=reading.unavailable)
        return self._sample_of(name, reading, now, label=label, unit=unit)

    def has_plain_samples(self, name: str, before: Reading, after: Reading, known: Known) -> bool:
        is_renamed = before.value("friendly_name") != after.value("friendly_name")
        return not is_renamed and super().has_plain_samples(name, before, after, known)

    @cached_property
    def _named_and_globs(self) -> tuple[frozenset[str], frozenset[str]]:
        return frozenset(self.named), frozenset(self.patterns).difference(self.named)


def entity_reading(state: object, attributes: Mapping[str, Any] | None, heard: datetime) -> Reading:
    unavailable = state == "unavailable"
    if not attributes:
        return Reading(typed(state), heard, len(str(state)), {}, unavailable=unavailable)
    try:
        size = len(json.dumps([state, attributes], default=str))
        if size > MAX_PAYLOAD_BYTES:
            return Reading(None, heard, fault=f"has more than {MAX_PAYLOAD_BYTES} bytes of attributes")
        return Reading(typed(state), heard, size, typed(dict(attributes)), unavailable=unavailable)
    except RecursionError:
        return Reading(None, heard, fault="has attributes that are nested too deeply")


def observe_state(entity: str, state: object, attributes: Mapping[str, Any] | None, heard: datetime) -> Observation:
    """Takes the whole state. `heard` is when Home Assistant last heard it."""
    return Observation(Source(EntityWatch.kind, entity), entity_reading(state, attributes, heard), STATE)


def observe_removal(entity: str, now: datetime) -> Observation:
    return Observation(Source(EntityWatch.kind, entity), Reading(None, now, cleared=True, unavailable=True), STATE)
