"""What an adapter can say to the values. It keeps its sender's habits to itself, and says only these things."""

from collections.abc import Callable
from typing import NamedTuple

from heartbeat.values.change import Change
from heartbeat.values.reading import Reading
from heartbeat.values.source import Source
from heartbeat.values.trust import Provenance
from heartbeat.values.types import Channel


class Observation(NamedTuple):
    """A source has a reading. It is decoded once, and passed on whole."""

    source: Source
    reading: Reading
    provenance: Provenance


class Availability(NamedTuple):
    """A topic says whether the sender of other topics is offline."""

    topic: str
    is_offline: bool
    concerned: tuple[Change, ...]
    """The watches whose values it may hide or bring back."""


class Declaration(NamedTuple):
    """A source can report these types. With None it is gone, and so are its values."""

    source: Source
    channel: Channel | None


Statement = Observation | Availability | Declaration
Sink = Callable[[Statement], bool]
"""Takes a statement, and returns whether it changed anything."""
