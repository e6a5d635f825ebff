"""What the models have used today, and the budget that stops them."""

from dataclasses import asdict, dataclass
from datetime import date, datetime, time, timedelta
from functools import reduce
from typing import Any

from bridge.config.current import CurrentConfig
from bridge.config.models import Price
from bridge.models.errors import BudgetSpent
from bridge.notify.notifier import Notifier
from bridge.runs.active import ActiveRun
from bridge.store.database import Database
from bridge.store.key_value import KeyValueStore
from bridge.util.signals import Signal
from cron.clock import Clock, Countdown
from cron.decision import Note
from cron.language import _
from cron.run import Usage
from cron.wording import sentence

DAYS_KEPT = 90
_PAST_MIDNIGHT = time(0, 0, 1)


class Spending:
    def __init__(self, clock: Clock, database: Database, current_config: CurrentConfig, notifier: Notifier) -> None:
        self._clock = clock
        self._database = database
        self._current_config = current_config
        self._notifier = notifier
        self._notified = KeyValueStore(database, "budget")
        self._midnight = Countdown(clock, self.start)
        self._days = KeyValueStore(database, "usage")
        self.changed: Signal[[]] = Signal()

    @property
    def today(self) -> date:
        return self._clock.now().astimezone(self._current_config.config.timezone).date()

    def used_today(self) -> Usage:
        return _total(self._days.get(self.today.isoformat(), {}))

    def days(self) -> list[dict[str, Any]]:
        """Lists the usage of each day, the newest first."""
        days = sorted(self._days.items(), reverse=True)
        return [{"day": day, **asdict(_total(by_model)), "models": by_model} for day, by_model in days]

    def start(self) -> None:
        """Has `bridge/health` start each day at zero, also if nothing runs."""
        self.changed.emit()
        tomorrow = datetime.combine(
            self.today + timedelta(days=1), _PAST_MIDNIGHT, self._current_config.config.timezone
        )
        self._midnight.start(tomorrow - self._clock.now())

    def stop(self) -> None:
        self._midnight.cancel()

    def stop_reason(self) -> str | None:
        """Says why no model may be called now."""
        budget, used = self._current_config.config.budget, self.used_today()
        if budget.tokens_per_day is not None and total_tokens(used) >= budget.tokens_per_day:
            limit = _("{amount} tokens", amount=f"{budget.tokens_per_day:,}")
        elif budget.cost_per_day is not None and (used.cost or 0) >= budget.cost_per_day:
            limit = _("{amount} in cost", amount=f"{budget.cost_per_day:g}")
        else:
            return None
        return _("today's budget of {limit} is used up, so no model is asked until midnight", limit=limit)

    def check(self, active: ActiveRun) -> None:
        if reason := self.stop_reason():
            self._notify_once(reason, active)
            raise BudgetSpent(reason)

    def record(self, active: ActiveRun, model: str, usage: Usage) -> None:
        add_usage(active.run.usage, usage)
        with self._database.transaction():
            day = self.today.isoformat()
            if not (by_model := self._days.get(day, {})):
                for old in sorted(self._days)[: 1 - DAYS_KEPT]:
                    del self._days[old]
            self._days[day] = by_model | {model: asdict(add_usage(Usage(**by_model.get(model, {})), usage))}
            if reason := self.stop_reason():
                self._notify_once(reason, active)
        self.changed.emit()

    def _notify_once(self, reason: str, active: ActiveRun) -> None:
        """Notifies once a day, and again if the budget was changed, where this run's output will be missed."""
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
    """Books the requests of one run to one model."""

    spending: Spending
    active: ActiveRun
    model: str
    price: Price | None

    def check(self) -> None:
        self.spending.check(self.active)

    def count(self, input_tokens: int, output_tokens: int) -> None:
        price = self.price
        cost = (input_tokens * price.input + output_tokens * price.output) / 1_000_000 if price else None
        self.spending.record(self.active, self.model, Usage(1, input_tokens, output_tokens, cost))


def add_usage(total: Usage, more: Usage) -> Usage:
    total.calls += more.calls
    total.input_tokens += more.input_tokens
    total.output_tokens += more.output_tokens
    if more.cost is not None:
        total.cost = round((total.cost or 0) + more.cost, 9)
    return total


def total_tokens(usage: Usage) -> int:
    return usage.input_tokens + usage.output_tokens


def _total(by_model: dict[str, Any]) -> Usage:
    return reduce(add_usage, (Usage(**usage) for usage in by_model.values()), Usage())
