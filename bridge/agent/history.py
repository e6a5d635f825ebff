"""`memory/HISTORY.md`: one line for each thing that was said or done, bounded."""

import asyncio
import logging
from typing import Any

from bridge.agent.services import Services
from bridge.agent.tool import ToolError
from bridge.agent.workspace import workspace_of
from bridge.runs.active import ActiveRun
from bridge.store.notifications import Notification
from bridge.util.text import one_line
from cron.text import encodable

log = logging.getLogger(__name__)

HISTORY = "memory/HISTORY.md"
MAX_HISTORY_BYTES = 128 * 1024
MAX_TEXT_CHARS = 600
ROUTINE = "(routine)"
"""Marks reminders, alerts and device actions, from which there is nothing lasting to learn."""
# Reminders that fall due together must not wait for a file.
_GATHER_SECONDS = 1


class HistoryLog:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._unwritten: list[str] = []
        self._timer: asyncio.TimerHandle | None = None
        self._problem: str | None = None

    def load(self) -> None:
        self._services.notifier.released.connect(self._add_notification)
        self._services.runner.ended.connect(self._add_actions)

    def add(self, who: str, *texts: str) -> None:
        if not self._services.config.models:
            return  # Nobody would read it.
        line = " | ".join(one_line(self._services.redact(text), MAX_TEXT_CHARS) for text in texts)
        time = self._services.clock.now().astimezone(self._services.config.timezone)
        self._unwritten.append(encodable(f"- [{time:%Y-%m-%d %H:%M:%S}] {one_line(who, 100)}: {line}\n"))
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(_GATHER_SECONDS, self.flush)

    def flush(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = None
        lines = "".join(self._unwritten)
        self._unwritten.clear()
        if not lines:
            return
        try:
            self._append(lines.encode())
            self._problem = None
        except (OSError, ToolError) as error:
            if str(error) != self._problem:
                log.warning("%s cannot be written, so it will have a gap: %s", HISTORY, error)
            self._problem = str(error)

    def _append(self, lines: bytes) -> None:
        workspace = workspace_of(self._services.config)
        path = workspace.check_writable(HISTORY, anywhere=False)
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a+b") as file:
            file.seek(max(file.tell() - 1, 0))
            file.write(lines if file.read(1) in (b"", b"\n") else b"\n" + lines)
            if file.tell() <= MAX_HISTORY_BYTES:
                return
            file.seek(file.tell() - MAX_HISTORY_BYTES * 3 // 4)
            newest = file.read().partition(b"\n")[2]
        workspace.write(HISTORY, newest.decode(errors="replace"), anywhere=False)

    def _add_notification(self, notification: Notification) -> None:
        if notification.kind in ("reply", "reminder"):
            return
        job = self._services.jobs.job(notification.job or "")
        is_news = job and job.kind in ("prompt", "heartbeat") and notification.kind in ("message", "notice")
        who = f"{notification.title} sent to {notification.channel} ({notification.kind})"
        self.add(who if is_news else f"{ROUTINE} {who}", notification.message)

    def _add_actions(self, active: ActiveRun) -> None:
        if active.result is None:
            return
        if active.job.kind in ("publish", "action") and active.result.status == "ok":
            self.add(f"{ROUTINE} {active.job.name} ran", active.result.output or "")
        calls: Any = active.run.details.get("tools", ())
        done = [f"{call['name']} {call['arguments']}" for call in calls if call["status"] == "ok"]
        if done and active.changed_something:
            self.add(f"{active.job.name} called", "; ".join(done))
        if self._unwritten and active.run.usage.calls:
            self.flush()
