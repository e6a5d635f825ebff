"""Evaluates `when` checks as values arrive and as time passes, and sends reminders. It waits for nothing."""

from collections.abc import Callable
from datetime import datetime, timedelta

from bridge.app.core import Core
from bridge.checks.board import Board
from bridge.runs.active import Action, ActiveRun, Outcome
from cron.clock import Alarm
from cron.run import Result
from heartbeat.alerts import Alerts
from heartbeat.condition import Look
from heartbeat.findings import Findings
from heartbeat.monitor import Monitor
from heartbeat.values.latest import Values
from heartbeat.values.watch import Source, Watch

# A timer that ran out while the bridge was stopped waits for the retained messages, which may say otherwise.
SETTLING = timedelta(seconds=1)
# A look that took more steps than this is followed by a rest, so that no check can take the loop for itself.
CHEAP_STEPS = 500
REST_PER_STEP = timedelta(microseconds=10)


class Sentry:
    def __init__(self, core: Core, values: Values, board: Board, ask: Callable[[Monitor], None]) -> None:
        self._core = core
        self._values = values
        self._board = board
        self._ask = ask
        self._alarm = Alarm(core.clock)
        self._started = core.clock.now()
        self._watchers: dict[Watch, list[Monitor]] = {}
        self._due: dict[Monitor, datetime] = {}
        self._resting: dict[Monitor, tuple[datetime, bool]] = {}
        """Until when, and whether even one member costs too much."""

    def start(self) -> None:
        self._values.on_change.append(self._value_changed)
        self._board.redefined.connect(self._index)
        self._index(SETTLING)
        self._core.tasks.spawn(self._run(), "sentry")

    def soon(self, monitor: Monitor) -> None:
        self._wake_at(monitor, self._core.clock.now())

    def look(self, monitor: Monitor) -> None:
        """At everything: the conditions of all keys, and the reminders."""
        now = self._core.clock.now()
        alerts = Alerts(monitor, now, Findings())
        self._due.pop(monitor, None)
        if monitor.check.when:
            self._evaluate(alerts, None)
        hours = monitor.check.active_hours
        if monitor.in_hours(now):
            alerts.remind()
        if hours:
            self._wake_at(monitor, min(hours.next_start(now, monitor.zone), hours.next_end(now, monitor.zone)))
        self._conclude(alerts, everything=True)

    def _index(self, delay: timedelta = timedelta()) -> None:
        self._watchers, self._due, self._resting = {}, {}, {}
        for monitor in self._board.monitors.values():
            self._wake_at(monitor, self._core.clock.now() + (delay if monitor.state.checked else timedelta()))
            for watch in set(monitor.check.watch.values()) if monitor.check.when else ():
                self._watchers.setdefault(watch, []).append(monitor)

    async def _run(self) -> None:
        previous = self._core.clock.now()
        while True:
            now = self._core.clock.now()
            if now < previous - SETTLING:  # the clock was set back, so every time here is too late
                self._index()
            previous = now
            for monitor in [monitor for monitor, due in self._due.items() if due <= now]:
                self._due.pop(monitor)
                self._on_time(monitor, now)
            await self._alarm.wait(min(self._due.values(), default=None))

    def _on_time(self, monitor: Monitor, now: datetime) -> None:
        if (until := monitor.state.paused_until) and until <= now:
            monitor.resume()
            self._board.note_change(monitor)
        if self._is_on_duty(monitor):
            self.look(monitor)
        else:
            monitor.stop_timers()
            self._board.note_change(monitor)
            self._wake_at(monitor, monitor.state.paused_until)

    def _is_on_duty(self, monitor: Monitor) -> bool:
        return self._board.is_current(monitor) and not monitor.state.paused and self._board.job_of(monitor).enabled

    def _value_changed(self, source: Source | None, watches: tuple[Watch, ...]) -> None:
        if source and source.name.startswith(self._core.broker.topic("")):
            return  # what a check publishes must not make it look again
        concerned = (
            monitor for watch in (watches if source else self._watchers) for monitor in self._watchers.get(watch, ())
        )
        for monitor in filter(self._is_on_duty, dict.fromkeys(concerned)):
            now = self._core.clock.now()
            key = source.name if source and monitor.concerns_one_member(watches) else None
            until, always = self._resting.get(monitor, (now, False))
            if now < until and (always or key is None):
                self._wake_at(monitor, until)
                continue
            alerts = Alerts(monitor, now, Findings())
            self._evaluate(alerts, key)
            self._conclude(alerts)

    def _evaluate(self, alerts: Alerts, key: str | None) -> None:
        look = Look(alerts, self._started)
        if key is None:
            look.at_all()
        else:
            look.at(key)
        if look.steps > CHEAP_STEPS:
            costly_member = look.steps > CHEAP_STEPS * look.keys
            self._resting[alerts.monitor] = alerts.now + look.steps * REST_PER_STEP, costly_member
        self._wake_at(alerts.monitor, look.next)

    def _conclude(self, alerts: Alerts, *, everything: bool = False) -> None:
        monitor, changed = alerts.monitor, alerts.monitor.changed
        if alerts.findings:
            record(self._core, self._board, alerts)
        self._board.note_change(monitor)
        if (changed or everything) and monitor.in_hours(alerts.now):
            self._wake_at(monitor, alerts.next_reminder())
            if monitor.check.prompt:
                self._ask(monitor)

    def _wake_at(self, monitor: Monitor, moment: datetime | None) -> None:
        if moment and (monitor not in self._due or moment < self._due[monitor]):
            self._due[monitor] = moment
            self._alarm.ring()


def record(core: Core, board: Board, alerts: Alerts) -> None:
    """A run of its own, in which the check's state, the result and the notifications commit together."""
    monitor = alerts.monitor

    def conclude(active: ActiveRun) -> Outcome:
        active.run.details["check"] = monitor.id
        board.save(monitor)
        decision = alerts.findings.decision()
        return Outcome(Result("ok", "\n".join(note.message for note in decision.notes) or None), decision)

    core.runner.start(board.job_of(monitor), "watch", action=Action(instant=conclude), lane=f"check/{monitor.id}")
