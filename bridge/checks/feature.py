"""Starts and stops the heartbeats, their checks, and the values that checks and jobs watch."""

from dataclasses import dataclass
from typing import Any

from bridge.checks.confirmation import ModelConfirmation
from bridge.checks.editing import CheckFiles
from bridge.checks.folder import ChecksFolder
from bridge.checks.frequent_values import FrequentValues
from bridge.checks.judge import ModelJudge
from bridge.checks.loader import CheckLoader
from bridge.checks.overview import Overview
from bridge.checks.registry import CheckRegistry
from bridge.checks.requests import VERBS
from bridge.checks.state_topics import StateTopics
from bridge.checks.wakes import Wakes
from bridge.operations.commands import Commands
from bridge.util.tasks import Tasks
from bridge.values.feed import ValueFeed
from bridge.values.job_values import JobWatches
from bridge.values.retained_comparison import RetainedComparison
from bridge.values.topic_source import TopicSource


@dataclass(frozen=True, slots=True)
class Checks:
    tasks: Tasks
    commands: Commands
    values: ValueFeed
    topic_source: TopicSource
    comparison: RetainedComparison
    frequent: FrequentValues
    job_watches: JobWatches
    registry: CheckRegistry
    loader: CheckLoader
    folder: ChecksFolder
    files: CheckFiles
    overview: Overview
    topics: StateTopics
    judge: ModelJudge
    confirmation: ModelConfirmation
    wakes: Wakes

    def load(self) -> None:
        for part in (self.values, self.topic_source, self.job_watches, self.registry, self.topics, self.loader):
            part.load()

    async def start(self) -> None:
        for part in (self.loader, self.frequent, self.registry, self.confirmation, self.wakes):
            part.start()
        self.commands.listen_for_words("check", VERBS, {"snooze": "for", "pause": "for"})
        self.tasks.spawn(self.registry.run(), "checks")
        self.tasks.spawn(self.wakes.run(), "wakes")
        for loop in (self.folder.follow, self.loader.follow_jobs, self.files.remove_finished):
            self.tasks.spawn(loop(), loop.__qualname__)

    async def finish_comparisons(self, timeout: float) -> None:
        """So that an orderly stop leaves no value in doubt."""
        if not self.tasks.failure:
            self.frequent.request_save()
        await self.comparison.finish(timeout)

    async def stop(self) -> None:
        self.registry.stop()
        self.frequent.stop()
        self.values.stop()
        if not self.tasks.failure:
            self.frequent.request_save()
            self.values.save()

    def states(self) -> dict[str, dict[str, Any]]:
        return self.topics.states()

    def state_of(self, check_id: str) -> dict[str, Any] | None:
        return self.topics.state_of(check_id)
