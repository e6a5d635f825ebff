"""Heartbeats, their checks and alerts, and the values that checks and jobs watch."""

from typing import TYPE_CHECKING, Any

from bridge.app.core import Core
from bridge.checks.beats import Beats
from bridge.checks.board import Board
from bridge.checks.opinions import Opinions
from bridge.checks.requests import VERBS, CheckRequests
from bridge.checks.sentry import Sentry
from bridge.checks.wakes import Wakes
from bridge.checks.watching import Watching
from bridge.runs.active import Action, ActiveRun
from heartbeat.values.latest import Values

if TYPE_CHECKING:
    from bridge.agent.feature import Agent


class Checks:
    def __init__(self, core: Core, agent: "Agent") -> None:
        self._core = core
        self.values = Values(core.clock)
        self._board = board = Board(core, self.values)
        self._wakes = Wakes(core)
        self.watching = Watching(core, self.values, board)
        self._sentry = Sentry(core, self.values, board, Opinions(core, agent, board).ask)
        self._beats = Beats(core, agent, board, self._sentry, self.watching, self._wakes)
        self.changed = board.changed
        """With the id of a check that is new, changed or gone."""

    def load(self) -> None:
        self.watching.load()
        self._board.load()
        self._wakes.load()
        CheckRequests(self._core, self._board, self._sentry, self._wakes).register()
        self._core.runner.actions["heartbeat"] = Action(self._beats.perform, queued=True, preview=self._beats.preview)

    async def start(self) -> None:
        self._board.forget_the_gone()
        self._board.log_new_hints()
        self._board.redefined.connect(self._board.log_new_hints)
        self._core.commands.listen_for_words("check", VERBS, {"snooze": "for", "pause": "for"})
        self._core.runner.ended.connect(self._run_ended)
        self._sentry.start()
        self._wakes.start()

    async def stop(self) -> None:
        self.values.on_change.clear()
        if not self._core.tasks.failure:
            self._board.save()

    def states(self) -> dict[str, dict[str, Any]]:
        """The payload of each `check/<id>/state`."""
        return {check_id: self._board.payload(monitor) for check_id, monitor in self._board.monitors.items()}

    def state_of(self, check_id: str) -> dict[str, Any] | None:
        monitor = self._board.monitors.get(check_id)
        return self._board.payload(monitor) if monitor else None

    def _run_ended(self, active: ActiveRun) -> None:
        """The model's verdict may have started a reminder, and more keys may wait for one."""
        monitor = self._board.monitors.get(str(active.run.details.get("check")))
        if monitor and monitor.check.prompt:
            self._sentry.soon(monitor)
