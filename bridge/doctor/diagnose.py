"""Everything that `doctor` tries, in order."""

from collections.abc import AsyncIterator
from typing import Any

from bridge.channels.diagnose import diagnose as diagnose_channels
from bridge.config.load import Config
from bridge.doctor import broker, checks, delivery, models
from bridge.homeassistant.diagnose import diagnose as diagnose_homeassistant
from bridge.models.server import SharedHttpClient
from bridge.util.diagnosis import Diagnosis
from cron.clock import Clock


async def diagnose(config: Config, usage: dict[str, Any] | None, *, send_test: bool) -> AsyncIterator[list[Diagnosis]]:
    """`usage` is the running bridge's answer to `usage/list`, or None if no bridge runs."""
    yield await broker.diagnose(config.mqtt, bridge_runs=usage is not None)
    yield await delivery.diagnose(config)
    yield checks.diagnose(config)
    if not config.models:
        yield [_without_models(config)]
    async with SharedHttpClient() as connections:
        for name, settings in config.models.items():
            yield await models.diagnose(name, settings, connections, Clock(), config.data_dir)
    if usage and usage.get("stopped"):
        yield [Diagnosis("budget", "warning", usage["stopped"], "To go on sooner, raise `budget`.")]
    yield await diagnose_homeassistant(config)
    yield await diagnose_channels(config, send_test)


def _without_models(config: Config) -> Diagnosis:
    if waiting := [job.id for job in config.jobs.values() if job.kind in ("prompt", "dream")]:
        return Diagnosis("models", "error", f"there is none, but {', '.join(waiting)} must have one", "Add `models`.")
    return Diagnosis("models", "ok", "there is none; reminders, scripts and `when` checks need none")
