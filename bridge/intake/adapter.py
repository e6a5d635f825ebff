"""What an adapter is, and what it is built from. Each kind of watch has one, which does its I/O."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from bridge.config.current import CurrentConfig
from bridge.intake.intake import Intake
from bridge.intake.retained_comparison import RetainedComparison
from bridge.mqtt.broker import Broker
from bridge.notify.problem_notices import ProblemNotices
from bridge.operations.table import Operations
from bridge.store.database import Database
from bridge.util.problems import Problems
from bridge.util.tasks import Tasks
from cron.clock import Clock


@dataclass(frozen=True, slots=True)
class Services:
    clock: Clock
    current_config: CurrentConfig
    database: Database
    problems: Problems
    notices: ProblemNotices
    tasks: Tasks
    operations: Operations
    broker: Broker
    comparison: RetainedComparison
    intake: Intake
    last_alive: Callable[[], datetime | None]
    """When a bridge last ran on this data folder. It is known from `load` on."""


class Adapter:
    """It follows `intake.watches`, and tells the intake what it hears and when it cannot see."""

    def __init__(self, services: Services) -> None:
        self.services = services

    def load(self) -> None:
        """Restores its state, before any check is defined. A command does this too, with no bridge."""

    async def start(self) -> None:
        """Spawns its loops. It must not wait for anything outside."""

    async def until_first_values(self) -> None:
        """Returns once it has had its chance to hear. The caller limits the wait."""

    async def stop(self) -> None:
        """Runs after all tasks have ended, and also if it was never started."""
