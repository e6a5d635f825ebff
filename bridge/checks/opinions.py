"""Asks the model about a check with `when` and `prompt`, once its `when` has turned true."""

from collections import deque
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from typing import TYPE_CHECKING

from bridge.app.core import Core
from bridge.checks.board import Board
from bridge.checks.consulting import Consultation
from bridge.checks.sentry import record
from bridge.runs.active import Action, ActiveRun, Ending, Outcome
from cron.run import Result, RunError
from heartbeat.alerts import Alerts
from heartbeat.findings import Findings
from heartbeat.judging.modes import TextReply
from heartbeat.judging.questions import Case, apply_second_opinion, make_case
from heartbeat.judging.report import Verdict
from heartbeat.monitor import Monitor

if TYPE_CHECKING:
    from bridge.agent.feature import Agent

# The alert waits for the model, so a slow one gets less time here than in a beat.
LONGEST_WAIT = timedelta(minutes=2)
# Bounds the cost of a flapping sensor, and of a turn whose tools change the value that it watches.
CALLS_AN_HOUR = 10


class Opinions:
    def __init__(self, core: Core, agent: "Agent", board: Board) -> None:
        self._core = core
        self._agent = agent
        self._board = board
        self._asked: dict[str, deque[datetime]] = {}

    def ask(self, monitor: Monitor) -> None:
        """If a key waits for a verdict. Those that turn true meanwhile wait for the next call."""
        core, lane, now = self._core, f"check/{monitor.id}/model", self._core.clock.now()
        keys = [key for key, condition in monitor.state.conditions.items() if condition.asking]
        if not keys or core.runner.is_running(lane):
            return
        job, case = self._board.job_of(monitor), make_case(monitor, now, keys)
        if refusal := self._reason_not_to_ask(monitor, now):
            alerts = Alerts(monitor, now, Findings())
            apply_second_opinion(alerts, case, [Verdict("unknown", refusal)])
            record(core, self._board, alerts)
            return
        self._asked[monitor.id].append(now)
        hurried = replace(job, timeout=min(job.timeout, LONGEST_WAIT), retries=min(job.retries, 1))
        with core.database.transaction():
            self._board.save(monitor)
            core.runner.start(hurried, "watch", action=Action(partial(self._perform, case)), lane=lane)

    def _reason_not_to_ask(self, monitor: Monitor, now: datetime) -> str | None:
        asked = self._asked.setdefault(monitor.id, deque(maxlen=CALLS_AN_HOUR))
        if self._core.jobs.require(monitor.job).state.paused:
            return "the heartbeat is paused"
        if len(asked) == CALLS_AN_HOUR and now - asked[0] < timedelta(hours=1):
            return f"the model was already asked {CALLS_AN_HOUR} times in an hour"
        return None

    async def _perform(self, case: Case, active: ActiveRun) -> Ending:
        active.run.details["check"] = case.monitor.id
        # Were it remembered, the model would take the next time that `when` turns true for a repeat.
        answer = await Consultation(self._core, self._agent, active, [case.question], remembered=False).hold()
        return partial(self._conclude, case, answer)

    def _conclude(self, case: Case, answer: dict[str, list[Verdict]] | TextReply | RunError) -> Result | Outcome:
        monitor = case.monitor
        alerts = Alerts(monitor, self._core.clock.now(), Findings())
        if isinstance(answer, RunError):
            verdicts = [Verdict("unknown", str(answer))]
        elif isinstance(answer, TextReply):
            verdicts = [Verdict("alert" if answer.decision.notify else "ok", answer.text)]
        else:
            verdicts = answer[monitor.id]
        if self._board.is_current(monitor) and not monitor.state.paused and case.is_current:
            apply_second_opinion(alerts, case, verdicts)
        if not alerts.findings:
            return Result("skipped", reason="the check was changed or paused while the model was being asked")
        self._board.save(monitor)
        output = "\n".join(verdict.message for verdict in verdicts if verdict.message) or None
        result = Result("error", error=str(answer)) if isinstance(answer, RunError) else Result("ok", output)
        return Outcome(result, alerts.findings.decision())
