"""The parts of the bridge that the agent works with."""

from dataclasses import dataclass

from bridge.config.current import CurrentConfig
from bridge.config.load import Config
from bridge.jobs.registry import Jobs
from bridge.models.feature import Models
from bridge.mqtt.broker import Broker
from bridge.notify.notifier import Notifier
from bridge.operations.commands import Commands
from bridge.operations.table import Operations
from bridge.runs.runner import Runner
from bridge.store.database import Database
from bridge.store.runs import RunStore
from bridge.util.redaction import Redactor
from bridge.util.tasks import Tasks
from cron.clock import Clock


@dataclass(frozen=True, slots=True)
class Services:
    clock: Clock
    current_config: CurrentConfig
    redact: Redactor
    database: Database
    tasks: Tasks
    jobs: Jobs
    runs: RunStore
    runner: Runner
    notifier: Notifier
    operations: Operations
    commands: Commands
    broker: Broker
    models: Models

    @property
    def config(self) -> Config:
        return self.current_config.config
