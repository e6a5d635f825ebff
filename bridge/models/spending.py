"""What the models have used today, and the budget that stops them."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from bridge.config.current import CurrentConfig
from bridge.models.errors import BudgetSpent
from bridge.models.named_model import NamedModel
from bridge.models.usage import DailyUsage, add_usage, usage_of_call
from bridge.notify.notifier import Notifier
from bridge.runs.active import ActiveRun
from bridge.store.database import Database
from bridge.store.key_value import KeyValueStore
from bridge.util.signals import Signal
from cron.clock import Clock, Timer
from cron.decision import Note
from cron.language import _
from cron.run import Usage
from cron.wording import sentence

_PAST_MIDNIGHT = time(0, 0, 1)


class Spending:
    def __init__(self, clock: Clock, database: Database, current_config: CurrentConfig, notifier: Notifier) -> None:
        self._clock = clock
        self._database = database
        self._current_config = current_config
        self._notifier = notifier
        self._notified = KeyValueStore(database, "budget")
        self._midnight: Timer | None = None
        self.daily = DailyUsage(KeyValueStore(database, "usage"))
        self.changed: Signal[[]] = Signal()

    @property
    def today(self) -> date:
        return self._clock.now().astimezone(self._current_config.config.timezone).date()

    def used_today(self) -> Usage:
        return self.daily.total(self.today)

    def start(self) -> None:
        """Has `bridge/health` start each day at zero, also if nothing runs."""
        self.changed.emit()
        tomorrow = datetime.combine(
            self.today + timedelta(days=1), _PAST_MIDNIGHT, self._current_config.config.timezone
        )
        self._midnight = self._clock.call_later(tomorrow - self._clock.now(), self.start)

    def stop(self) -> None:
        if self._midnight:
            self._midnight.cancel()

    def stop_reason(self) -> str | None:
        """Why no model may be called now."""
        if limit := self.daily.reached(self.today, self._current_config.config.budget):
            return _("today's budget of {limit} is used up, so no model is asked until midnight", limit=limit)
        return None

    def check(self, active: ActiveRun) -> None:
        if reason := self.stop_reason():
            self._notify_once(reason, active)
            raise BudgetSpent(reason)

    def record(self, active: ActiveRun, model: str, usage: Usage) -> None:
        add_usage(active.run.usage, usage)
        with self._database.transaction():
            self.daily.record(self.today, model, usage)
            if reason := self.stop_reason():
                self._notify_once(reason, active)
        self.changed.emit()

    def _notify_once(self, reason: str, active: ActiveRun) -> None:
        """Once a day, and again only if the budget was changed. It goes where this run's output will be missed."""
        occasion = f"{self.today} {self._current_config.config.budget}"
        if self._notified.get("told") == occasion:
            return
        targets = tuple(name for name in active.job.deliver if name not in ("none", "local", "origin"))
        message = _(
            "{cause} Reminders, scripts and `when` checks go on. To go on sooner, raise `budget` in config.yaml.",
            cause=sentence(reason),
        )
        deliver = targets if targets and active.job.kind != "chat" else None
        with self._database.transaction():
            self._notified["told"] = occasion
            self._notifier.announce(Note("notice", message, _("Model budget"), deliver=deliver, tag="budget"))


@dataclass(frozen=True, slots=True)
class RunMeter:
    spending: Spending
    active: ActiveRun
    model: NamedModel

    def check(self) -> None:
        self.spending.check(self.active)

    def count(self, input_tokens: int, output_tokens: int) -> None:
        usage = usage_of_call(input_tokens, output_tokens, self.model.settings.price)
        self.spending.record(self.active, self.model.name, usage)
