"""Texts that wait for the next beat of a heartbeat, or for the next turn of a session."""

from collections.abc import Iterable, MutableMapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from cron.run import RunError, new_id

MAX_EVENTS = 50
MAX_TARGETS = 200
MAX_EVENT_CHARACTERS = 8000


@dataclass(frozen=True, slots=True)
class Event:
    id: str
    target: str
    text: str
    time: datetime
    wake: bool


def heartbeat_target(job_id: str) -> str:
    return f"heartbeat/{job_id}"


def session_target(session: str) -> str:
    return f"session/{session}"


class Events:
    def __init__(self, key_values: MutableMapping[str, Any]) -> None:
        self._key_values = key_values

    def add(self, target: str, text: str, time: datetime, *, wake: bool = False) -> None:
        """Queues a text. It replaces an equal one, so that a repeating job does not fill the queue."""
        if len(text) > MAX_EVENT_CHARACTERS:
            raise RunError(f"the text has {len(text):,} characters; the limit for an event is {MAX_EVENT_CHARACTERS:,}")
        rows = self._key_values.get(target, [])
        if not rows and len(self._key_values) >= MAX_TARGETS:
            raise RunError(f"events are already waiting for {MAX_TARGETS} sessions, which is the limit")
        others = [row for row in rows if row["text"] != text]
        if len(others) >= MAX_EVENTS:
            raise RunError(f"{MAX_EVENTS} events are already waiting to be read, which is the limit")
        wake = wake or any(row["wake"] for row in rows if row["text"] == text)
        self._key_values[target] = [*others, {"id": new_id(), "text": text, "time": time.isoformat(), "wake": wake}]

    def waiting(self, target: str) -> list[Event]:
        return [
            Event(row["id"], target, row["text"], datetime.fromisoformat(row["time"]), row["wake"])
            for row in self._key_values.get(target, [])
        ]

    def remove(self, events: Iterable[Event]) -> None:
        for event in events:
            if left := [row for row in self._key_values.get(event.target, []) if row["id"] != event.id]:
                self._key_values[event.target] = left
            else:
                self._key_values.pop(event.target, None)
