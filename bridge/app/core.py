"""The parts that every feature stands on. Making them touches nothing."""

from datetime import datetime
from functools import partial
from typing import Protocol

from bridge.app.status import Status
from bridge.config.current import CurrentConfig
from bridge.config.load import Config
from bridge.health.gaps import AliveFile
from bridge.health.targets import notice_targets
from bridge.jobs.folder import JobsFolder
from bridge.jobs.registry import Jobs
from bridge.mqtt.broker import Broker
from bridge.mqtt.publisher import Publisher
from bridge.mqtt.retained import Retained
from bridge.notify.notifier import Notifier
from bridge.notify.problem_notices import ProblemNotices
from bridge.notify.reminders import Reminders
from bridge.operations.commands import Commands
from bridge.operations.table import Operations
from bridge.runs.reporter import Reporter
from bridge.runs.runner import AskModel, Runner
from bridge.store.database import Database
from bridge.store.key_value import KeyValueStore
from bridge.store.lock import FolderLock
from bridge.store.notifications import NotificationStore
from bridge.store.outbox import Outbox
from bridge.store.runs import RunStore
from bridge.util.problems import Problems
from bridge.util.redaction import Redactor
from bridge.util.tasks import Tasks
from cron.clock import Clock


class Feature(Protocol):
    def load(self) -> None:
        """Restores its state, and registers its actions and operations. A command does this too, with no bridge."""

    async def start(self) -> None:
        """Subscribes and spawns its loops. It must not wait for anything outside."""

    async def stop(self) -> None:
        """Saves its state, after all tasks have ended and also if it was never started. The database is still open."""


class Core:
    def __init__(self, config: Config, clock: Clock, redact: Redactor, ask: AskModel) -> None:
        self.clock = clock
        self.redact = redact
        self.tasks = tasks = Tasks()
        self.problems = Problems(clock)
        self.current_config = current_config = CurrentConfig(config, redact, self.problems)

        self.lock = FolderLock(config.data_dir)
        self.alive = AliveFile(config.data_dir, clock)
        self.database = database = Database(config.data_dir, clock)
        self.runs = RunStore(database)
        self.notifications = NotificationStore(database)
        self.outbox = Outbox(database, self.notifications)

        self.jobs = jobs = Jobs(clock, self.runs, current_config)
        self.folder = JobsFolder(database, current_config, jobs)
        self.notifier = Notifier(
            clock, database, current_config, self.notifications, self.outbox, self.jobs.scheduler.is_due_chore
        )
        targets = partial(notice_targets, current_config, jobs)
        self.notices = ProblemNotices(clock, database, current_config, self.problems, self.notifier, [targets])
        self.reminders = Reminders(clock, database, jobs, self.notifier)
        self.reporter = Reporter(current_config, jobs, self.runs, self.outbox, self.notifier, self.reminders)
        self.runner = Runner(clock, database, current_config, jobs, self.runs, self.notifier, self.reporter, tasks, ask)
        self.operations = Operations(clock, database, redact)

        self.broker = Broker(config.mqtt, problems=self.problems, store=self.key_values("mqtt"))
        self.retained = Retained(database)
        self.publisher = Publisher(clock, database, self.broker, self.outbox, self.retained, self.problems)
        self.commands = Commands(config.mqtt, self.broker, self.operations, tasks)
        self.status = Status(current_config, jobs, self.broker, self.retained)

    @property
    def config(self) -> Config:
        return self.current_config.config

    @property
    def last_alive(self) -> datetime | None:
        """When a bridge last ran on this data folder, by the clock of that time. Known before the features load."""
        return self.alive.last_alive

    def key_values(self, kind: str) -> KeyValueStore:
        return KeyValueStore(self.database, kind)
