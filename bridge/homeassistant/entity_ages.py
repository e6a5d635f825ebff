"""When an entity was last heard. Home Assistant's own times will not do: a restart gives each state a new one."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from heartbeat.kinds.entity import EntityWatch, entity_reading
from heartbeat.values.payload import typed
from heartbeat.values.reading import Reading, Source
from heartbeat.values.watch import Known

State = dict[str, Any]
"""Compressed: `s` is the state, `a` the attributes, and `lc` and `lu` the times of the last change and update."""

# Every Home Assistant has it, and it seldom changes. No state is older than the last start.
START_WITNESS = "zone.home"
MAX_START_SECONDS = 300


def has_value(state: State) -> bool:
    return typed(state["s"]) is not None


class EntityAges:
    def __init__(self, values: Known) -> None:
        self._values = values
        self._before_gap: dict[str, Reading] = {}
        """The last reading with a value, of each entity that has none now."""
        self._restored_until = 0.0

    def note_snapshot(self, states: Mapping[str, State]) -> None:
        self._restored_until = min((state["lc"] for state in states.values()), default=0) + MAX_START_SECONDS

    def forget(self, entity: str) -> None:
        self._before_gap.pop(entity, None)

    def heard(self, entity: str, state: State, *, live: bool, settling: bool) -> datetime | None:
        """Returns when the entity was last heard, or None for now."""
        last = self._values.readings.get(Source(EntityWatch.kind, entity))
        if last is None or last.data is None:
            last = self._before_gap.pop(entity, None)
        if not has_value(state):
            if last:
                self._before_gap[entity] = last
            return None
        if live:
            return last.received if last and settling and _repeats(state, last) else None
        updated = state.get("lu") or state["lc"]
        if last and updated <= self._restored_until and _repeats(state, last):
            return last.received
        moment = datetime.fromtimestamp(updated, UTC)
        return max(moment, last.received) if last else moment


def _repeats(state: State, last: Reading) -> bool:
    reading = entity_reading(state["s"], state.get("a"), last.received)
    return (reading.data, reading.attributes) == (last.data, last.attributes)
