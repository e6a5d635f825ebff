"""Builds the checks, and registers their actions and operations."""

from bridge.agent.feature import Agent
from bridge.app.core import Core
from bridge.checks.beats import Beats
from bridge.checks.confirmation import ModelConfirmation
from bridge.checks.editing import CheckFiles
from bridge.checks.feature import Checks
from bridge.checks.files import ChecksFolder
from bridge.checks.guesses import Guesses
from bridge.checks.hints import ValueWarnings
from bridge.checks.judge import ModelJudge
from bridge.checks.loader import CheckLoader
from bridge.checks.overview import Overview
from bridge.checks.registry import CheckRegistry
from bridge.checks.requests import CheckRequests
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
from cron.clock import iso


def build_checks(core: Core, models: Models, agent: Agent, services: Services) -> Checks:
    clock, database, config, runner = core.clock, core.database, core.current_config, core.runner

    intake = services.intake
    job_watches = JobWatches(core.jobs, intake, core.key_values("chore_usage"))
    runner.preconditions.append(job_watches.precondition)

    registry = CheckRegistry(clock, database, config, runner, core.notifier, core.jobs, CheckStore(database), intake)
    folder = ChecksFolder(config)
    loader = CheckLoader(database, config, core.jobs, registry, folder)
    guesses = Guesses(registry, core.key_values("guesses"))
    core.notifier.marked = guesses.marked
    topics = StateTopics(core.redact, core.broker, core.retained, intake, registry, guesses)
    core.status.health_fields["open_alerts"] = lambda: sum(len(state.alerts) for state in registry.states.values())
    core.status.health_fields["muted"] = lambda: registry.mute is not None
    core.status.health_fields["muted_until"] = lambda: (
        iso(registry.mute.until, core.config.timezone) if registry.mute else None
    )
    registry.changed.connect(lambda _: core.status.refresh())
    registry.mute_changed.connect(core.status.refresh)

    warnings = ValueWarnings(intake, registry)
    registry.saving.connect(warnings.after_update)
    runner.ended.connect(warnings.after_run)
    core.notices.targets.append(lambda: notice_targets_of(registry.checks.values()))

    judge, events = ModelJudge(clock, models, agent, guesses), Events(core.key_values("events"))
    confirmation = ModelConfirmation(core.jobs, runner, intake, registry, judge)
    wakes = Wakes(clock, config, core.jobs, runner, events)
    sent_texts = core.key_values("heartbeat_sent")
    beats = Beats(
        core.redact, core.scripts, agent, judge, intake, job_watches, registry, loader, wakes, events, sent_texts
    )
    runner.actions["heartbeat"] = Action(beats.perform, queued=True, preview=beats.preview)
    runner.actions["event"] = Action(instant=wakes.queue_event)
    wakes.register(core.operations)
    CheckRequests(config, intake, registry, topics, wakes).register(core.operations)
    files = CheckFiles(config, folder, loader, registry, topics)
    files.register(core.operations)
    overview = Overview(clock, config, core.problems, registry, guesses, AlertHistory(database))
    runner.actions["digest"] = Action(instant=overview.digest)
    return Checks(
        core.tasks,
        core.commands,
        database,
        core.notices,
        intake,
        services.comparison,
        job_watches,
        registry,
        loader,
        folder,
        files,
        overview,
        topics,
        judge,
        confirmation,
        wakes,
    )
