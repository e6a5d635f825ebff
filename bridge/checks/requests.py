"""The `check/…` requests."""

from collections.abc import Callable
from datetime import datetime
from functools import partial

from bridge.app.core import Core
from bridge.checks.board import Board
from bridge.checks.sentry import Sentry
from bridge.checks.wakes import Wakes
from bridge.config import rules
from bridge.config.sections import keys
from bridge.jobs.requests import future_moment
from bridge.operations.table import Data, Request, RequestError
from heartbeat.alerts import Alerts
from heartbeat.findings import Findings
from heartbeat.monitor import Monitor

VERBS = ("run", "pause", "resume", "ack", "snooze", "resolve")

Change = Callable[[Alerts, Data], None]


class CheckRequests:
    def __init__(self, core: Core, board: Board, sentry: Sentry, wakes: Wakes) -> None:
        self._core = core
        self._board = board
        self._sentry = sentry
        self._wakes = wakes

    def register(self) -> None:
        register = self._core.operations.register
        every_key = {"id": rules.text, "key": rules.any_text, "for": rules.interval, "until": rules.text}
        register("check/list", self._list, keys(every_key), "read")
        register("check/run", self._run, keys({"id": rules.text}, ["id"]), "control")
        changes: dict[str, Change] = {
            "pause": lambda alerts, body: alerts.monitor.pause(_end(alerts, body)),
            "resume": lambda alerts, body: alerts.monitor.resume(),
            "ack": lambda alerts, body: alerts.acknowledge(_key(alerts.monitor, body)),
            "resolve": lambda alerts, body: alerts.dismiss(_key(alerts.monitor, body)),
            "snooze": _snooze,
        }
        for verb, change in changes.items():
            register(f"check/{verb}", partial(self._change, change), keys(every_key, ["id"]), "control")

    def _list(self, request: Request) -> Data:
        monitors = [self._monitor(request)] if "id" in request.body else self._board.monitors.values()
        return {"checks": [self._board.payload(monitor) for monitor in monitors]}

    def _run(self, request: Request) -> Data:
        monitor = self._monitor(request)
        for key, condition in monitor.state.conditions.items():
            if monitor.check.prompt and condition.active and key not in monitor.state.alerts:
                condition.asking = True
        return self._board.payload(monitor) | {"run_id": self._wakes.force(self._board.job_of(monitor), monitor.id)}

    def _change(self, change: Change, request: Request) -> Data:
        monitor = self._monitor(request)
        try:
            change(Alerts(monitor, request.received, Findings()), request.body)
        except ValueError as error:
            raise RequestError(str(error)) from None
        self._board.save(monitor)
        self._sentry.soon(monitor)
        return self._board.payload(monitor)

    def _monitor(self, request: Request) -> Monitor:
        check_id, monitors = request.body["id"], self._board.monitors
        if check_id not in monitors:
            raise RequestError(f"there is no check '{check_id[:80]}'{rules.suggestion(check_id, monitors)}")
        return monitors[check_id]


def _key(monitor: Monitor, body: Data) -> str | None:
    return monitor.full_key(body["key"]) if body.get("key") else None


def _end(alerts: Alerts, body: Data) -> datetime | None:
    if "for" in body and "until" in body:
        raise ValueError("give either 'for' or 'until'")
    if "until" in body:
        return future_moment("until", body["until"], alerts.monitor.zone, alerts.now)
    return alerts.now + body["for"] if "for" in body else None


def _snooze(alerts: Alerts, body: Data) -> None:
    if (until := _end(alerts, body)) is None:
        raise ValueError("say how long, with 'for' (such as 4h) or 'until'")
    alerts.snooze(_key(alerts.monitor, body), until)
