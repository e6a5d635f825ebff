"""`bridge/info`, `bridge/health` and each `job/<id>/state`."""

from collections.abc import Callable
from functools import partial
from typing import Any

from bridge import __version__
from bridge.config.current import CurrentConfig
from bridge.jobs.registry import Jobs
from bridge.mqtt.broker import Broker
from bridge.mqtt.retained import Retained

MAX_LISTED_ERRORS = 100


class Status:
    def __init__(self, current_config: CurrentConfig, jobs: Jobs, broker: Broker, retained: Retained) -> None:
        self._current_config = current_config
        self._jobs = jobs
        self._broker = broker
        self._retained = retained
        self.health_fields: dict[str, Callable[[], object]] = {"open_alerts": int, "tokens_today": int}
        """The fields of `bridge/health`. Whoever changes one calls `refresh`."""

    def load(self) -> None:
        info = self._broker.topic("bridge/info")
        self._retained.provide(info, self.info)
        self._retained.provide(self._broker.topic("bridge/health"), self.health)
        self._current_config.reloaded.connect(partial(self._retained.refresh, info))
        self._current_config.mistakes_changed.connect(partial(self._retained.refresh, info))
        self._jobs.defined.connect(self._job_defined)
        self._jobs.changed.connect(self._job_changed)
        self._jobs.removed.connect(self._job_removed)

    def refresh(self) -> None:
        self._retained.refresh(self._broker.topic("bridge/health"))

    def info(self) -> dict[str, Any]:
        errors = self._current_config.mistakes
        if (unlisted := len(errors) - MAX_LISTED_ERRORS) > 0:
            errors = [*errors[:MAX_LISTED_ERRORS], f"and {unlisted} more; 'heartbeat2mqtt check' lists all"]
        return {"version": __version__, "timezone": str(self._current_config.config.timezone), "config_errors": errors}

    def health(self) -> dict[str, Any]:
        return {name: read() for name, read in self.health_fields.items()}

    def _job_defined(self, job_id: str) -> None:
        self._retained.provide(self._broker.topic(f"job/{job_id}/state"), partial(self._jobs.describe, job_id))

    def _job_changed(self, job_id: str) -> None:
        self._retained.refresh(self._broker.topic(f"job/{job_id}/state"))
        self.refresh()

    def _job_removed(self, job_id: str) -> None:
        self._retained.clear(self._broker.topic(f"job/{job_id}/state"))
        self.refresh()
