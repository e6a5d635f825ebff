"""The state of each job."""

from contextlib import AbstractContextManager
from dataclasses import fields
from datetime import UTC, datetime
from typing import Any

from bridge.store.database import Database
from bridge.store.key_value import KeyValueStore
from cron.job import JobState

_FIELDS = [field.name for field in fields(JobState)]
_TIMES = {"created", "updated", "next_slot", "last_slot", "paused_until", "last_run", "last_done"}


class JobStates:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._key_values = KeyValueStore(database, "job")

    def transaction(self) -> AbstractContextManager[None]:
        return self._database.transaction()

    def load(self) -> dict[str, JobState]:
        return {job_id: _state(stored) for job_id, stored in self._key_values.everything().items()}

    def save(self, state: JobState) -> None:
        stored = {name: value for name in _FIELDS if (value := getattr(state, name)) is not None}
        for name in _TIMES & stored.keys():
            stored[name] = stored[name].timestamp()
        self._key_values[state.id] = stored

    def delete(self, job_id: str) -> None:
        self._key_values.pop(job_id, None)


def _state(stored: dict[str, Any]) -> JobState:
    for name in _TIMES & stored.keys():
        stored[name] = datetime.fromtimestamp(stored[name], UTC)
    return JobState(**stored)
