"""The life of the process: signals, and starting afresh when the broker or a folder changes."""

import asyncio
import logging
import signal
from collections.abc import Callable

from bridge.app.bridge import Bridge
from bridge.config.load import Config
from bridge.config.mistakes import ConfigError, Mistake
from bridge.mqtt.embedded import PortUnusable
from bridge.store.database import StoreError
from bridge.util.redaction import Redactor
from cron.clock import Clock

log = logging.getLogger(__name__)

# A command that found no bridge holds the data folder for a moment.
_LOCK_TIMEOUT_SECONDS = 2


async def serve(config: Config, redact: Redactor, prepare: Callable[[Bridge], None]) -> None:
    """Returns after SIGTERM or SIGINT, and raises whatever else ends the bridge."""
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    last_good, mistakes = None, list[Mistake]()
    while not stop.is_set():
        bridge = Bridge(config, Clock(), redact)
        prepare(bridge)
        bridge.core.current_config.report("config", mistakes)
        try:
            async with bridge.running(_LOCK_TIMEOUT_SECONDS):
                last_good = config
                await _first_of(stop, bridge.core.tasks.failed, bridge.reloading.needs_restart)
        except (StoreError, PortUnusable, ConfigError) as error:
            if last_good is None or last_good is config:
                raise
            mistakes = [Mistake(str(error), config.path.name)]
            last_good.files.update(config.files)
            config = last_good
            continue
        if bridge.core.tasks.failure:
            raise bridge.core.tasks.failure
        config, mistakes = bridge.reloading.config, []
        log.info("Stopped" if stop.is_set() else "Starting afresh, because the broker or a folder changed")


async def _first_of(*events: asyncio.Event) -> None:
    waiting = [asyncio.create_task(event.wait()) for event in events]
    await asyncio.wait(waiting, return_when=asyncio.FIRST_COMPLETED)
    for task in waiting:
        task.cancel()
