"""Past readings, as a replay takes them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from heartbeat.values.watch import SourceKind


class RecordedMessage(NamedTuple):
    time: datetime
    topic: str
    payload: bytes
    retained: bool = False


class RecordedState(NamedTuple):
    time: datetime
    entity: str
    state: object
    attributes: Mapping[str, Any] | None = None


class RecordedGap(NamedTuple):
    """A time in which the bridge was blind."""

    time: datetime
    until: datetime
    cause: str = "the bridge was not running"
    kind: SourceKind | None = None
    """None if it saw neither topics nor entities."""


Record = RecordedMessage | RecordedState | RecordedGap


@dataclass(frozen=True, slots=True)
class Recording:
    start: datetime
    end: datetime
    records: Iterable[Record] = ()
    """In the order of time, which is in UTC. Those before `start` only give the values that it starts with."""
    warnings: tuple[str, ...] = ()
    """Sentences on what the user should know about these readings."""
