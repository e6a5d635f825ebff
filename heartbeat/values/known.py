"""All that the adapters have said, from which each watch works out its values."""

from datetime import datetime

from heartbeat.values.reading import Reading
from heartbeat.values.source import Source
from heartbeat.values.types import Channel


class Known:
    def __init__(self) -> None:
        self.readings: dict[Source, Reading] = {}
        self.offline: dict[str, datetime] = {}
        """The availability topics that say offline, and since when."""
        self.channels: dict[str, Channel] = {}
        """What the devices can report, by key."""
