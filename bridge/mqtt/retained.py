"""The retained topics that are ours. Their payloads are derived when they are published, so changes coalesce."""

from collections.abc import Callable

from bridge.store.database import Database
from bridge.util.encoding import to_json
from bridge.util.signals import Signal


class Retained:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._providers: dict[str, Callable[[], object]] = {}
        self._owned: set[str] = set()
        self._unrecorded: set[str] = set()
        self._dirty: dict[str, None] = {}
        self._published: dict[str, int] = {}
        self.changed: Signal[[]] = Signal()

    def load(self) -> None:
        self._owned = {topic for (topic,) in self._database.query("SELECT topic FROM retained")}

    def provide(self, topic: str, provider: Callable[[], object]) -> None:
        """Adds a topic, whose `provider` gives text or data for JSON. Topics go out in the order of these calls."""
        self._providers[topic] = provider
        if topic not in self._owned:
            self._unrecorded.add(topic)
        self.refresh(topic)

    def refresh(self, topic: str, *, force: bool = False) -> None:
        """Publishes it again if its payload changed, or with `force`."""
        if force:
            self._published.pop(topic, None)
        if topic in self._providers or topic in self._owned:
            self._dirty[topic] = None
            self.changed.emit()

    def clear(self, topic: str) -> None:
        self._providers.pop(topic, None)
        self._unrecorded.discard(topic)
        self.refresh(topic)

    def republish(self) -> None:
        """Publishes all, and clears each topic that we own but nothing provides any more."""
        self._published.clear()
        self._dirty = dict.fromkeys([*self._providers, *self._owned])
        self.changed.emit()

    def take(self, limit: int) -> list[tuple[str, str]]:
        """Topics and payloads to publish now. A topic is on disk as ours before the broker has it."""
        if self._unrecorded:
            self._database.execute_many("REPLACE INTO retained VALUES (?)", ((each,) for each in self._unrecorded))
            self._owned |= self._unrecorded
            self._unrecorded.clear()
        taken: list[tuple[str, str]] = []
        while self._dirty and len(taken) < limit:
            del self._dirty[topic := next(iter(self._dirty))]
            value = self._providers[topic]() if topic in self._providers else ""
            payload = value if isinstance(value, str) else to_json(value)
            if topic in self._owned and self._published.get(topic) != hash(payload):
                self._published[topic] = hash(payload)
                taken.append((topic, payload))
        return taken

    def cleared(self, topics: list[str]) -> None:
        for topic in topics:
            if topic not in self._providers:
                self._database.execute("DELETE FROM retained WHERE topic = ?", topic)
                self._owned.discard(topic)
                self._published.pop(topic, None)
