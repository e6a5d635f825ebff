"""What the models have used today, and the budget that stops them."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from bridge.app.core import Core
from bridge.models import ledger
from bridge.models.errors import BudgetSpent
from bridge.models.named import NamedModel
from bridge.runs.active import ActiveRun
from cron.clock import Timer
from cron.decision import Note
from cron.run import Usage

_PAST_MIDNIGHT = time(0, 0, 1)


class Spending:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._told = core.key_values("budget")
        self._midnight: Timer | None = None
        self.ledger = ledger.Ledger(core.key_values("usage"))

    @property
    def today(self) -> date:
        return self._core.clock.now().astimezone(self._core.config.timezone).date()

    def load(self) -> None:
        figures = self._core.status.figures
        figures["tokens_today"] = lambda: ledger.tokens(self.ledger.total(self.today))
        figures["cost_today"] = lambda: self.ledger.total(self.today).cost
        figures["budget_reached"] = lambda: self.spent() is not None
        self._core.current_config.reloaded.connect(self._core.status.refresh)

    def start(self) -> None:
        """Has `bridge/health` start each day at zero, also if nothing runs."""
        self._core.status.refresh()
        tomorrow = datetime.combine(self.today + timedelta(days=1), _PAST_MIDNIGHT, self._core.config.timezone)
        self._midnight = self._core.clock.call_later(tomorrow - self._core.clock.now(), self.start)

    def stop(self) -> None:
        if self._midnight:
            self._midnight.cancel()

    def spent(self) -> str | None:
        """Why no model may be called now."""
        if limit := self.ledger.reached(self.today, self._core.config.budget):
            return f"today's budget of {limit} is used up, so no model is asked until midnight"
        return None

    def check(self, active: ActiveRun) -> None:
        if reason := self.spent():
            self._tell_once(reason, active)
            raise BudgetSpent(reason)

    def record(self, active: ActiveRun, model: str, usage: Usage) -> None:
        ledger.add(active.run.usage, usage)
        with self._core.database.transaction():
            self.ledger.record(self.today, model, usage)
            if reason := self.spent():
                self._tell_once(reason, active)
        self._core.status.refresh()

    def _tell_once(self, reason: str, active: ActiveRun) -> None:
        """Once a day, and again only if the budget was changed. It goes where this run's output will be missed."""
        occasion = f"{self.today} {reason}"
        if self._told.get("told") == occasion:
            return
        targets = tuple(name for name in active.job.deliver if name not in ("none", "local", "origin"))
        message = (
            f"{reason.capitalize()}. Reminders, scripts and `when` checks go on. "
            "To go on sooner, raise `budget` in config.yaml."
        )
        deliver = targets if targets and active.job.kind != "chat" else None
        with self._core.database.transaction():
            self._told["told"] = occasion
            self._core.notifier.announce(Note("notice", message, "Model budget", deliver=deliver, tag="budget"))


@dataclass(frozen=True, slots=True)
class RunMeter:
    spending: Spending
    active: ActiveRun
    model: NamedModel

    def check(self) -> None:
        self.spending.check(self.active)

    def count(self, input_tokens: int, output_tokens: int) -> None:
        usage = ledger.one_call(input_tokens, output_tokens, self.model.settings.price)
        self.spending.record(self.active, self.model.name, usage)
