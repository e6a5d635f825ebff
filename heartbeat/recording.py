"""Past readings, as a replay takes them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from heartbeat.values.past import Point
from heartbeat.values.reading import Source
from heartbeat.values.types import DeviceChannel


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


class RecordedPoints(NamedTuple):
    """From the bridge's own history, which has fields and not messages."""

    time: datetime
    source: Source
    points: Mapping[str | None, Point]


Record = RecordedMessage | RecordedState | RecordedPoints


@dataclass(frozen=True, slots=True)
class Recording:
    start: datetime
    end: datetime
    records: Iterable[Record] = ()
    """In the order of time, which is in UTC. Those before `start` only give the values that it starts with."""
    warnings: tuple[str, ...] = ()
    """Sentences on what the user should know about these readings."""
    channels: Mapping[str, DeviceChannel] = field(default_factory=dict)
    """The devices, for the watches by type."""
