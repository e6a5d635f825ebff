"""The life of the process: signals, and starting afresh after a change of the broker or a folder, or after a fault."""

import asyncio
import logging
import signal
from collections.abc import Callable, Sequence
from datetime import timedelta

from bridge.app.bridge import Bridge
from bridge.config.load import Config
from bridge.config.mistakes import ConfigError, Mistake
from bridge.config.settings import Mqtt
from bridge.health.former_broker import tell_through_former_broker
from bridge.mqtt.embedded import PortUnusable
from bridge.store.database import StoreError
from bridge.util.redaction import Redactor
from cron.clock import Clock
from cron.language import _

log = logging.getLogger(__name__)

# A command that found no bridge holds the data folder for a moment.
_LOCK_TIMEOUT_SECONDS = 2
# A fault that comes back after each fresh start must not keep the bridge from running.
MAX_FRESH_STARTS = 3
_FRESH_START_WINDOW = timedelta(hours=1)


class _RolledBack(StoreError):
    pass


class _Rollbacks:
    """After a rollback the bridge's memory is ahead of the disk. Reading everything again makes them agree."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._times: list[timedelta] = []
        self._untold: str | None = None

    def watch(self, bridge: Bridge) -> None:
        bridge.core.database.rolled_back.connect(lambda error: self._handle(bridge, error))

    def tell(self, bridge: Bridge) -> None:
        if self._untold:
            bridge.core.notices.tell_past("internal", self._untold)
            self._untold = None

    def _handle(self, bridge: Bridge, error: BaseException) -> None:
        core, now = bridge.core, self._clock.elapsed()
        log.error("A change was undone by an internal error", exc_info=error)
        fault = _("An internal error ({error}; the log has more) undid a change.", error=type(error).__name__)
        self._times = [each for each in self._times if now - each < _FRESH_START_WINDOW]
        if len(self._times) >= MAX_FRESH_STARTS or not core.database.is_durable:
            core.problems.report("internal", _("{fault} The bridge's state may be wrong. Restart it.", fault=fault))
            return
        if not self._times:
            self._untold = _("{fault} The bridge has started afresh from its database.", fault=fault)
        self._times.append(now)
        core.database.fail(_RolledBack(fault))


async def serve(
    config: Config,
    redact: Redactor,
    prepare: Callable[[Bridge], None],
    *,
    mistakes: Sequence[Mistake] = (),
    strict: bool = False,
) -> None:
    """Returns after SIGTERM or SIGINT, and raises whatever else ends the bridge.

    `mistakes` are those of config.yaml, if `config` is the last good one. With `strict`, any file's end the start.
    """
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    clock = Clock()
    rollbacks = _Rollbacks(clock)
    last_good: Config | None = None
    last_connected: list[Mqtt] = []
    while not stop.is_set():
        bridge = Bridge(config, clock, redact)
        core = bridge.core
        prepare(bridge)
        core.current_config.report("config", mistakes)
        _follow_broker(bridge, last_connected)
        try:
            async with bridge.running(_LOCK_TIMEOUT_SECONDS, strict=strict and last_good is None):
                last_good = config
                rollbacks.watch(bridge)
                rollbacks.tell(bridge)
                await _first_of(stop, core.tasks.failed, bridge.reloading.needs_restart)
        except _RolledBack:
            pass  # a part tried to write while it stopped
        except (StoreError, PortUnusable, ConfigError) as error:
            if last_good is None or last_good is config:
                raise
            mistakes = [Mistake(str(error), config.path.name)]
            last_good.files.update(config.files)
            config = last_good
            continue
        last_good = core.config
        if isinstance(core.tasks.failure, _RolledBack):
            config = core.config
            mistakes = [Mistake(each) for each in core.current_config.mistakes_of("config")]
        elif core.tasks.failure:
            raise core.tasks.failure
        else:
            config = bridge.reloading.config
            mistakes = []
            log.info("Stopped" if stop.is_set() else "Starting afresh, because the broker or a folder changed")


def _follow_broker(bridge: Bridge, last_connected: list[Mqtt]) -> None:
    """Lets the last broker that connected, which `last_connected` holds, stand in for a new one."""
    core = bridge.core
    if last_connected and last_connected[0] != core.config.mqtt:
        tell_through_former_broker(last_connected[0], core.broker, core.outbox, core.tasks)

    def note_connect() -> None:
        last_connected[:] = [core.config.mqtt]

    core.broker.on_connect.connect(note_connect)


async def _first_of(*events: asyncio.Event) -> None:
    waiting = [asyncio.create_task(event.wait()) for event in events]
    await asyncio.wait(waiting, return_when=asyncio.FIRST_COMPLETED)
    for task in waiting:
        task.cancel()
