"""What is known of one check-in, and how a ping or a time without listening changes it."""

from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from heartbeat.checkins.timetable import Gap, Rhythm, Timetable

MAX_BODY_BYTES = 10_000
_MAX_RUNS_STEPPED = 100

Action = Literal["success", "fail", "start", "log"]
Status = Literal["new", "running", "up", "late", "failed"]


class Ping(NamedTuple):
    action: Action = "success"
    body: str = ""
    run_id: str | None = None
    seconds: float | None = None
    """How long the run took, if its sender says so."""
    by_topic: bool = False
    is_delayed: bool = False
    """It has waited in the broker's queue, so its time teaches nothing."""


def action_of(word: str) -> Action | None:
    """Returns what the end of an address means: nothing, `start`, `fail`, `log` or an exit status."""
    if word.isascii() and word.isdecimal() and len(word) <= 3 and int(word) <= 255:
        return "fail" if int(word) else "success"
    actions: dict[str, Action] = {"": "success", "start": "start", "fail": "fail", "log": "log"}
    return actions.get(word)


class Standing(NamedTuple):
    status: Status
    down: bool
    is_unsure: bool
    """A run is overdue, but may have checked in while nobody listened."""
    due: float
    deadline: float
    changes_at: float | None


@dataclass(frozen=True, slots=True)
class Record:
    heard: float
    """Its last ping of any kind, or else when it was first watched."""
    since: float
    """The next run is expected after this."""
    outcome: Literal["new", "up", "failed"] = "new"
    body: str = ""
    seconds: float | None = None
    longest_run: float = 0
    started: float | None = None
    run_id: str | None = None
    was_down: bool = False
    """It was down when the present run started, and only a success ends that."""
    rhythm: Rhythm = Rhythm()
    pings: int = 0
    by_topic: bool = False
    listened: float = 0
    """The bridge is known to have listened until then, even if it has crashed since."""
    deaf_since: float | None = None
    deaf_for: float = 0
    """Time without listening since the last run. It is added to the deadline."""
    excused_at: float | None = None
    """The deadline of a run that may have checked in while nobody listened."""

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Record":
        last, gaps, hours = data["rhythm"]
        return replace(cls(**data), rhythm=Rhythm(last, tuple(Gap(*gap) for gap in gaps), hours))

    def standing(self, timetable: Timetable, now: float) -> Standing:
        due = timetable.due_after(self.since, self.rhythm)
        deadline = due.at + due.grace + self.deaf_for
        if self.started is not None and not self._is_run_excused:
            deadline = min(deadline, self.started + timetable.longest_run(due, self.longest_run) + self.deaf_for)
        down = self.outcome == "failed" or self.was_down or now >= deadline
        status: Status = self.outcome
        if self.started is not None and not (self._is_run_excused and now >= (self.excused_at or now)):
            status = "running"
        elif self.outcome != "failed" and now >= due.at + self.deaf_for:
            status = "late"
        is_unsure = not down and self.excused_at is not None and now >= self.excused_at
        coming = [time for time in (due.at + self.deaf_for, deadline, self.excused_at) if time and time > now]
        return Standing(status, down, is_unsure, due.at, deadline, min(coming, default=None))

    def after_ping(self, ping: Ping, timetable: Timetable, now: float) -> "Record":
        heard = replace(self, heard=now, body=ping.body, pings=self.pings + 1, by_topic=ping.by_topic)
        if ping.action == "log":
            return heard
        if ping.action == "start":
            return replace(heard, started=now, run_id=ping.run_id, was_down=self.standing(timetable, now).down)
        is_its_end = self.started is not None and ping.run_id == self.run_id
        is_other_running = ping.action == "success" and ping.run_id is not None and not is_its_end
        seconds = round(now - self.started, 3) if self.started is not None and is_its_end else ping.seconds
        teaches = ping.action == "success" and not ping.is_delayed
        return replace(
            heard,
            since=now,
            outcome="up" if ping.action == "success" else "failed",
            seconds=seconds,
            longest_run=max(self.longest_run, seconds or 0),
            started=self.started if is_other_running else None,
            was_down=False,
            rhythm=self.rhythm.with_run(now, timetable.zone) if teaches else self.rhythm._replace(last=None),
            deaf_for=0,
            excused_at=None,
        )

    def after_deafness(self, timetable: Timetable, now: float, brief: float) -> "Record":
        """Takes the end of a time without listening. A run that was expected in it is excused.

        A `brief` time excuses no second run in a row, or a bridge that restarts each night would hide a dead job.
        """
        start = max(self.deaf_since or now, self.heard, self.listened)
        listening, deadline = replace(self, deaf_since=None), self.standing(timetable, start).deadline
        if start >= min(now, deadline):
            return listening
        due = timetable.due_after(self.since, self.rhythm)
        was_expected = self.started is not None or (due.earliest <= now and start <= due.latest)
        if not was_expected or (self.excused_at is not None and now - start < brief):
            return replace(listening, deaf_for=self.deaf_for + now - start)
        since = self.since
        for _ in range(_MAX_RUNS_STEPPED):
            if due.earliest > now:
                break
            since, due = due.at, timetable.due_after(due.at, self.rhythm)
        else:
            since = now
        rhythm = self.rhythm._replace(last=None)
        return replace(listening, since=since, rhythm=rhythm, deaf_for=0, excused_at=self.excused_at or deadline)

    def shifted(self, step: float) -> "Record":
        """Returns it for a clock that was set by so much."""
        times = ("heard", "since", "started", "listened", "deaf_since", "excused_at")
        return replace(self, **{name: time + step for name in times if (time := getattr(self, name))})

    @property
    def _is_run_excused(self) -> bool:
        return self.excused_at is not None and self.started is not None and self.started < self.excused_at
