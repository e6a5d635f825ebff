"""Wires up what watches over the bridge itself."""

from functools import partial

from bridge.app.core import Core
from bridge.config.current import REFERENCES, file_problem_id
from bridge.config.load import save_last_good
from bridge.config.sections import keys
from bridge.health.gaps import Gaps
from bridge.health.store import StoreMonitor
from bridge.health.watchdog import Watchdog
from bridge.operations.table import Data, Request
from cron.clock import iso


class Health:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._running = False
        self._gaps = Gaps(core.clock, core.current_config, core.alive, core.broker, core.notices)
        self._watchdog = Watchdog(core.clock, core.database, core.current_config, core.problems, core.broker)
        self.store = StoreMonitor(core.database, core.lock, core.problems, core.notices)

    def load(self) -> None:
        core = self._core
        core.alive.load()
        core.operations.register("bridge/problems", self._request, keys({}), "read")
        core.status.health_fields |= {
            "problems": self._listed,
            "jobs": lambda: len(core.jobs),
            "running": lambda: len(core.runner.active),
            "outbox": lambda: len(core.outbox),
        }
        core.publisher.progressed.connect(core.status.refresh)
        core.runner.began.connect(lambda _: core.status.refresh())
        core.problems.changed.connect(core.status.refresh)

    def start(self) -> None:
        """Starts the watching, once the features have read their files."""
        core = self._core
        self._running = True
        core.notices.load()
        core.notices.mark_checked(*map(file_problem_id, ("config", "jobs_dir", "checklists", "checks_dir", REFERENCES)))
        self.store.start()
        self._save_config()
        core.current_config.reloaded.connect(self._save_config)
        self.store.restored.connect(self._save_config)
        for loop in (core.notices.run, self.store.run, self._gaps.run, self._watchdog.run, self._await_broker):
            core.tasks.spawn(loop(), loop.__qualname__)

    def stop(self) -> None:
        """Notes an orderly stop, after the last write."""
        if self._running:
            self.store.stop()
            self._gaps.stop()

    async def _await_broker(self) -> None:
        await self._core.broker.until_connected()
        await self._core.broker.until_subscribed()
        self._core.notices.mark_checked("broker", "broker-subscription")

    def _save_config(self) -> None:
        save_last_good(self._core.config)

    def _request(self, request: Request) -> Data:
        problems = self._listed()
        if not self._running:
            since = iso(self._core.last_alive, self._core.config.timezone)
            problems.insert(0, {"id": "not-running", "message": "The bridge is not running.", "since": since})
        lost = self._gaps.queue_lost
        queue_lost = iso(lost.replace(microsecond=0), self._core.config.timezone) if lost else None
        return {"problems": problems, "watchdog_error": self._watchdog.error, "queue_lost": queue_lost}

    def _listed(self) -> list[Data]:
        core = self._core
        time = partial(iso, zone=core.config.timezone)
        return [
            {"id": each.id, "message": core.redact(each.message), "since": time(each.since.replace(microsecond=0))}
            for each in core.problems
        ]
