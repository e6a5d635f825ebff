"""Starts and stops the heartbeats and their checks."""

from dataclasses import dataclass
from typing import Any

from bridge.checks.confirmation import ModelConfirmation
from bridge.checks.editing import CheckFiles
from bridge.checks.files import ChecksFolder
from bridge.checks.judge import ModelJudge
from bridge.checks.loader import CheckLoader
from bridge.checks.overview import Overview
from bridge.checks.registry import CheckRegistry
from bridge.checks.requests import VERBS
from bridge.checks.state_topics import StateTopics
from bridge.checks.wakes import Wakes
from bridge.intake.intake import Intake
from bridge.intake.job_values import JobWatches
from bridge.intake.retained_comparison import RetainedComparison
from bridge.notify.problem_notices import ProblemNotices
from bridge.operations.commands import Commands
from bridge.store.database import Database
from bridge.util.tasks import Tasks
from bridge.util.text import shorten
from cron.language import N_, _

_READINGS_LOST = N_(
    "The bridge ended without saving, and may have lost its last readings of {names}. "
    "Until a sensor reports again, the checks that need it cannot give an all-clear."
)


@dataclass(frozen=True, slots=True)
class Checks:
    tasks: Tasks
    commands: Commands
    database: Database
    notices: ProblemNotices
    intake: Intake
    comparison: RetainedComparison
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
        for part in (self.job_watches, self.registry, self.topics, self.loader):
            part.load()

    async def start(self) -> None:
        with self.database.transaction():
            if lost := self.intake.saver.doubt_lost_values():
                self.notices.tell_past("readings-lost", _(_READINGS_LOST, names=shorten(", ".join(lost), 300)))
        for part in (self.loader, self.registry, self.confirmation, self.wakes):
            part.start()
        self.commands.listen_for_words("check", VERBS, {"snooze": "for", "pause": "for"})
        self.tasks.spawn(self.registry.run(), "checks")
        self.tasks.spawn(self.wakes.run(), "wakes")
        for loop in (self.folder.follow, self.loader.follow_jobs, self.files.remove_finished):
            self.tasks.spawn(loop(), loop.__qualname__)

    async def finish_comparisons(self, timeout: float) -> None:
        """So that an orderly stop leaves no value in doubt."""
        if not self.tasks.failure:
            self._save_noted()
        await self.comparison.finish(timeout)

    async def stop(self) -> None:
        self.registry.stop()
        self.intake.saver.stop()
        if not self.tasks.failure:
            self._save_noted()
            self.intake.saver.save()

    def states(self) -> dict[str, dict[str, Any]]:
        return self.topics.states()

    def state_of(self, check_id: str) -> dict[str, Any] | None:
        return self.topics.state_of(check_id)

    def _save_noted(self) -> None:
        self.intake.saver.make_noted_due()
        self.registry.flush()
