"""The life of the process: signals, and starting afresh when the broker or a folder changes."""

import asyncio
import logging
import signal
from collections.abc import Callable

from bridge.app import Bridge
from bridge.config.load import Config
from bridge.config.problems import ConfigError, Problem
from bridge.mqtt.embedded import PortUnusable
from bridge.redaction import Redactor
from bridge.store.database import StoreError
from cron.clock import Clock

log = logging.getLogger(__name__)

# A command that found no bridge holds the data folder for a moment.
_LOCK_PATIENCE_SECONDS = 2


async def serve(config: Config, redact: Redactor, prepare: Callable[[Bridge], None]) -> None:
    """Returns after SIGTERM or SIGINT, and raises whatever else ends the bridge."""
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    last_good, problems = None, list[Problem]()
    while not stop.is_set():
        bridge = Bridge(config, Clock(), redact)
        prepare(bridge)
        bridge.core.live.report("config", problems)
        try:
            async with bridge.running(_LOCK_PATIENCE_SECONDS):
                last_good = config
                await _first_of(stop, bridge.core.tasks.failed, bridge.reloading.needs_restart)
        except (StoreError, PortUnusable, ConfigError) as error:
            if last_good is None or last_good is config:
                raise
            problems = [Problem(str(error), config.path.name)]
            last_good.files.update(config.files)
            config = last_good
            continue
        if bridge.core.tasks.failure:
            raise bridge.core.tasks.failure
        config, problems = bridge.reloading.config, []
        log.info("Stopped" if stop.is_set() else "Starting afresh, because the broker or a folder changed")


async def _first_of(*events: asyncio.Event) -> None:
    waiting = [asyncio.create_task(event.wait()) for event in events]
    await asyncio.wait(waiting, return_when=asyncio.FIRST_COMPLETED)
    for task in waiting:
        task.cancel()
