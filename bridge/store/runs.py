"""What is stored of jobs: their states, their open runs, and the history of the runs that ended."""

import json
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from typing import Any

from bridge.store.database import Database
from bridge.store.key_value import KeyValueStore
from cron.job import JobState
from cron.run import Run

RUNS_PER_JOB = 100
MAX_RUNS = 50_000
_TRIM_EVERY = 200
_STATE_FIELDS = [field.name for field in fields(JobState)]
_STATE_TIMES = {"created", "updated", "next_slot", "last_slot", "paused_until", "last_run", "last_done"}


@dataclass(frozen=True, slots=True)
class OpenRun:
    run: Run
    side: bool
    reply_to: str | None
    phase: str


class RunStore:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.outputs = KeyValueStore(database, "output")
        """The last real output of each job, which outlives any number of skipped runs."""
        self._causes = KeyValueStore(database, "run_cause")
        self._states = KeyValueStore(database, "job")
        self.transaction = database.transaction
        self.after_commit = database.after_commit

    def states(self) -> dict[str, JobState]:
        return {
            job_id: JobState(**stored | {name: _time(stored[name]) for name in _STATE_TIMES & stored.keys()})
            for job_id, stored in self._states.everything().items()
        }

    def save_state(self, state: JobState) -> None:
        stored = {name: value for name in _STATE_FIELDS if (value := getattr(state, name)) is not None}
        self._states[state.id] = stored | {name: stored[name].timestamp() for name in _STATE_TIMES & stored.keys()}

    def forget_job(self, job_id: str) -> None:
        """Deletes its state and its last output. The history of its runs stays."""
        self._states.pop(job_id, None)
        self.outputs.pop(job_id, None)

    def open(self, run: Run, *, side: bool, reply_to: str | None) -> None:
        self._database.execute(
            "INSERT INTO open_runs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, 'harmless')",
            *(run.id, run.job, run.trigger, run.due.timestamp(), run.started.timestamp(), run.late, run.attempt, side),
            reply_to,
        )
        if run.given:
            self._causes[run.id] = {"given": run.given, "details": run.details}

    def set_phase(self, run: Run, phase: str) -> None:
        self._database.execute("UPDATE open_runs SET phase = ? WHERE id = ?", phase, run.id)

    @property
    def is_durable(self) -> bool:
        return self._database.is_durable

    def close(self, run: Run) -> None:
        self._database.execute("DELETE FROM open_runs WHERE id = ?", run.id)
        if run.given:
            self._causes.pop(run.id, None)

    def left_open(self) -> list[OpenRun]:
        rows = self._database.query("SELECT * FROM open_runs ORDER BY started")
        left = []
        for run_id, job, trigger, due, started, late, attempt, side, *rest in rows:
            cause = self._causes.get(run_id, {})
            run = Run(job, trigger, _time(due), _time(started), bool(late), attempt, run_id, **cause)
            left.append(OpenRun(run, bool(side), *rest))
        return left

    def record(self, job_id: str, result: str, decision: str) -> None:
        number = self._database.execute("INSERT INTO runs VALUES (NULL, ?, ?, ?)", job_id, result, decision).lastrowid
        self._database.execute(
            "DELETE FROM runs WHERE job = ?1 AND number <= "
            "(SELECT number FROM runs WHERE job = ?1 ORDER BY number DESC LIMIT 1 OFFSET ?2)",
            *(job_id, RUNS_PER_JOB),
        )
        if number and number % _TRIM_EVERY == 0:
            self._database.execute(
                "DELETE FROM runs WHERE number <= (SELECT number FROM runs ORDER BY number DESC LIMIT 1 OFFSET ?)",
                MAX_RUNS,
            )

    def history(self, job_id: str, limit: int) -> list[dict[str, Any]]:
        rows = self._database.query(
            "SELECT result, decision FROM runs WHERE job = ? ORDER BY number DESC LIMIT ?", job_id, limit
        )
        return [json.loads(result) | {"decision": json.loads(decision)} for result, decision in rows]


def _time(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
