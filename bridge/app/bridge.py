"""The bridge as a whole: opening its data folder, running, and stopping."""

from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any

from bridge.app.control import Control
from bridge.app.core import Core
from bridge.app.health import Health
from bridge.app.language import Language
from bridge.app.reloading import Reloading
from bridge.config.load import Config
from bridge.config.mistakes import ConfigError, Mistake
from bridge.mqtt.embedded import embedded_broker
from bridge.runs.actions import basic_actions
from bridge.runs.active import ActiveRun
from bridge.runs.recovery import Recovery
from bridge.runs.requests import JobRequests
from bridge.util.redaction import Redactor
from bridge.util.tasks import Tasks, wait_at_most
from cron.clock import Clock
from heartbeat.judging.answer import Answer

if TYPE_CHECKING:
    from bridge.app.features import Features

# Together with the goodbye to the broker, these keep a stop within five seconds.
_CANCEL_SECONDS = 1.2
_FLUSH_SECONDS = 1.0
_COMPARE_SECONDS = 0.2


class Bridge:
    def __init__(self, config: Config, clock: Clock, redact: Redactor) -> None:
        self.core = core = Core(config, clock, redact, self._ask_model)
        self.reloading = Reloading(core)
        self.control = Control(core)
        self.language = Language(core, self.reloading.reload)
        self.health = Health(core)
        self._recovery = Recovery(clock, core.database, core.current_config, core.jobs, core.runs, core.runner)

    @cached_property
    def features(self) -> "Features":
        from bridge.app.features import Features  # the commands that only read do without these imports

        return Features(self.core)

    @contextmanager
    def loaded(self, timeout: float = 0, *, carry_on: bool = False) -> Iterator[None]:
        """Holds the data folder and knows the jobs. Without the features, it is fit only for looking at them."""
        core = self.core
        with ExitStack() as stack:
            core.lock.acquire(timeout)
            stack.callback(core.lock.release)
            core.database.open(carry_on=carry_on)
            stack.callback(core.database.close)
            stack.callback(self.health.stop)
            stack.callback(self.language.stop)
            self.language.load()
            self._load()
            yield

    @asynccontextmanager
    async def opened(self, timeout: float = 0, *, carry_on: bool = False) -> AsyncIterator[None]:
        """Serves all operations. No slot is claimed, and nothing is published."""
        async with AsyncExitStack() as stack:
            stack.enter_context(self.loaded(timeout, carry_on=carry_on))
            for feature in self.features.all:
                feature.load()
                stack.push_async_callback(feature.stop)
            self._recovery.report_interrupted()
            stack.push_async_callback(self._end_runs)
            yield

    @asynccontextmanager
    async def running(self, timeout: float = 0, *, strict: bool = False) -> AsyncIterator[None]:
        """Runs the bridge. With `strict`, a mistake in any file raises ConfigError."""
        core = self.core
        async with AsyncExitStack() as stack:
            await stack.enter_async_context(self.opened(timeout, carry_on=True))
            if strict and core.current_config.mistakes:
                raise ConfigError(map(Mistake, core.current_config.mistakes))
            if core.config.mqtt.embedded:
                await stack.enter_async_context(embedded_broker(core.config.mqtt))
            await stack.enter_async_context(self.control.serving())
            self.health.store.restored.connect(self.control.listen_again)
            # A folder with no job at all may be mistyped, or not mounted yet.
            core.jobs.drop_unclaimed_states(keep_those_of_files=not core.folder.files)
            core.commands.start()
            self.language.start()
            for feature in self.features.all:
                await feature.start()
            await stack.enter_async_context(self._connected())
            stack.push_async_callback(self._end_runs)
            stack.push_async_callback(self.features.checks.finish_comparisons, _COMPARE_SECONDS)
            stack.callback(core.commands.stop)
            self.health.start()
            await self.features.until_first_values()
            self._recovery.run_again()
            loops = (core.jobs.scheduler.run, core.notifier.run, core.reminders.run, core.folder.keep_sweeping)
            for loop in (*loops, self.reloading.follow_config, core.folder.follow):
                core.tasks.spawn(loop(), loop.__qualname__)
            yield

    async def _ask_model(self, active: ActiveRun, instructions: str, prompt: str, answer: Answer) -> dict[str, Any]:
        return await self.features.models.ask(active, instructions, prompt, answer)

    def _load(self) -> None:
        core = self.core
        core.database.failed.connect(core.tasks.fail)
        for part in (core.outbox, core.retained, core.status, core.reminders):
            part.load()
        core.jobs.on_due.connect(self._recovery.start_due)
        core.jobs.on_missed.connect(self._recovery.report_missed)
        core.jobs.changed.connect(core.runner.cancel_if_outdated)
        core.jobs.removed.connect(core.runner.cancel_if_outdated)
        self.health.load()
        core.runner.actions |= basic_actions(core.current_config, core.broker)
        JobRequests(
            core.current_config, core.jobs, core.folder, core.runs, core.notifications, core.reminders, core.runner
        ).register(core.operations)
        self.reloading.load()

    @asynccontextmanager
    async def _connected(self) -> AsyncIterator[None]:
        """Runs the publisher and the broker. They outlive the other tasks, so that the last results still get out."""
        core = self.core
        last = Tasks(parent=core.tasks)
        last.spawn(core.publisher.run(), "publisher")
        last.spawn(core.broker.run(), "broker")
        try:
            yield
        finally:
            if core.broker.client and not core.tasks.failure:
                await wait_at_most(core.publisher.drained.wait(), _FLUSH_SECONDS)
            await last.cancel_all(_CANCEL_SECONDS)

    async def _end_runs(self) -> None:
        await self.core.tasks.cancel_all(_CANCEL_SECONDS)
        if not self.core.tasks.failure:
            self.core.runner.abandon_all()
            self._recovery.report_interrupted()
