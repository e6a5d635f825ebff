"""Builds the checks, registers their actions and operations, and starts and stops them."""

from typing import Any

from bridge.agent.feature import Agent
from bridge.app.core import Core
from bridge.checks.beats import Beats, ModelConfirmation
from bridge.checks.definitions import ChecksFolder
from bridge.checks.editing import CheckFiles
from bridge.checks.guesses import Guesses
from bridge.checks.judge import ModelJudge
from bridge.checks.loader import CheckLoader
from bridge.checks.overview import Overview
from bridge.checks.registry import CheckRegistry
from bridge.checks.requests import VERBS, CheckRequests
from bridge.checks.state_topics import StateTopics
from bridge.checks.wakes import Wakes
from bridge.health.targets import notice_targets_of
from bridge.intake.adapter import Services
from bridge.intake.job_values import JobWatches
from bridge.models.feature import Models
from bridge.runs.active import Action
from bridge.store.alert_history import AlertHistory
from bridge.store.checks import CheckStore
from bridge.store.events import Events
from bridge.util.text import shorten
from cron.clock import iso
from cron.language import N_, _

_READINGS_LOST = N_(
    "The bridge ended without saving, and may have lost its last readings of {names}. "
    "Until a sensor reports again, the checks that need it cannot give an all-clear."
)


class Checks:
    def __init__(self, core: Core, models: Models, agent: Agent, services: Services) -> None:
        clock, database, config, runner = core.clock, core.database, core.current_config, core.runner
        self._core = core
        self.comparison = services.comparison
        self.intake = intake = services.intake
        self.job_watches = JobWatches(core.jobs, intake, core.key_values("chore_usage"))
        runner.preconditions.append(self.job_watches.precondition)

        self.registry = registry = CheckRegistry(
            clock, database, config, runner, core.notifier, core.jobs, CheckStore(database), intake
        )
        self.folder = ChecksFolder(config)
        self.loader = loader = CheckLoader(database, config, core.jobs, registry, self.folder)
        guesses = Guesses(registry, core.key_values("guesses"))
        core.notifier.marked = guesses.marked
        self.topics = topics = StateTopics(core.redact, core.broker, core.retained, intake, registry, guesses)
        core.status.health_fields["open_alerts"] = lambda: sum(len(state.alerts) for state in registry.states.values())
        core.status.health_fields["muted"] = lambda: registry.mute is not None
        core.status.health_fields["muted_until"] = lambda: (
            iso(registry.mute.until, core.config.timezone) if registry.mute else None
        )
        registry.changed.connect(lambda check_id: core.status.refresh())
        registry.mute_changed.connect(core.status.refresh)
        core.notices.targets.append(lambda: notice_targets_of(registry.checks.values()))

        self.judge = judge = ModelJudge(clock, models, agent, guesses)
        events = Events(core.key_values("events"))
        self._confirmation = ModelConfirmation(core.jobs, runner, intake, registry, judge)
        self._wakes = wakes = Wakes(clock, config, core.jobs, runner, events)
        sent = core.key_values("heartbeat_sent")
        beats = Beats(
            core.current_config, agent, judge, intake, self.job_watches, registry, loader, wakes, events, sent
        )
        runner.actions["heartbeat"] = Action(beats.perform, queued=True, preview=beats.preview)
        runner.actions["event"] = Action(instant=wakes.queue_event)
        wakes.register(core.operations)
        CheckRequests(config, intake, registry, topics, wakes).register(core.operations)
        self.files = CheckFiles(config, self.folder, loader, registry, topics)
        self.files.register(core.operations)
        self.overview = Overview(clock, config, core.problems, registry, guesses, AlertHistory(database))
        runner.actions["digest"] = Action(instant=self.overview.digest)

    def load(self) -> None:
        for part in (self.job_watches, self.registry, self.topics, self.loader):
            part.load()

    async def start(self) -> None:
        with self._core.database.transaction():
            if lost := self.intake.saver.doubt_lost_values():
                self._core.notices.tell_past("readings-lost", _(_READINGS_LOST, names=shorten(", ".join(lost), 300)))
        for part in (self.loader, self.registry, self._confirmation, self._wakes):
            part.start()
        self._core.commands.listen_for_words("check", VERBS, {"snooze": "for", "pause": "for"})
        self._core.tasks.spawn(self.registry.run(), "checks")
        self._core.tasks.spawn(self._wakes.run(), "wakes")
        for loop in (self.folder.follow, self.loader.follow_jobs, self.files.remove_finished):
            self._core.tasks.spawn(loop(), loop.__qualname__)

    async def finish_comparisons(self, timeout: float) -> None:
        """Waits for the broker's retained values, so that an orderly stop leaves none in doubt."""
        if not self._core.tasks.failure:
            self._save_noted()
        await self.comparison.finish(timeout)

    async def stop(self) -> None:
        self.registry.stop()
        self.intake.saver.stop()
        if not self._core.tasks.failure:
            self._save_noted()
            self.intake.saver.save()

    def states(self) -> dict[str, dict[str, Any]]:
        return self.topics.states()

    def state_of(self, check_id: str) -> dict[str, Any] | None:
        return self.topics.state_of(check_id)

    def _save_noted(self) -> None:
        self.intake.saver.make_noted_due()
        self.registry.flush()
