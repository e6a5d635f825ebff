"""Tokens and cost, by day."""

from collections.abc import MutableMapping
from dataclasses import asdict
from datetime import date
from typing import Any

from bridge.config.models import Budget, Price
from cron.language import _
from cron.run import Usage

DAYS_KEPT = 90


def usage_of_call(input_tokens: int, output_tokens: int, price: Price | None) -> Usage:
    cost = (input_tokens * price.input + output_tokens * price.output) / 1_000_000 if price else None
    return Usage(1, input_tokens, output_tokens, cost)


def add_usage(total: Usage, more: Usage) -> Usage:
    total.calls += more.calls
    total.input_tokens += more.input_tokens
    total.output_tokens += more.output_tokens
    if more.cost is not None:
        total.cost = round((total.cost or 0) + more.cost, 9)
    return total


def total_tokens(usage: Usage) -> int:
    return usage.input_tokens + usage.output_tokens


class DailyUsage:
    def __init__(self, days: MutableMapping[str, Any]) -> None:
        self._days = days

    def record(self, day: date, model: str, usage: Usage) -> None:
        by_model = self._days.get(day.isoformat())
        if by_model is None:
            by_model = {}
            for old in sorted(self._days)[: 1 - DAYS_KEPT]:
                del self._days[old]
        by_model[model] = asdict(add_usage(Usage(**by_model.get(model, {})), usage))
        self._days[day.isoformat()] = by_model

    def total(self, day: date) -> Usage:
        total = Usage()
        for usage in self._days.get(day.isoformat(), {}).values():
            add_usage(total, Usage(**usage))
        return total

    def days(self) -> list[dict[str, Any]]:
        """Newest first."""
        return [
            {"day": day, **asdict(self.total(date.fromisoformat(day))), "models": self._days[day]}
            for day in sorted(self._days, reverse=True)
        ]

    def reached(self, day: date, budget: Budget) -> str | None:
        """The limit that this day has reached, in words."""
        total = self.total(day)
        if budget.tokens_per_day is not None and total_tokens(total) >= budget.tokens_per_day:
            return _("{amount} tokens", amount=f"{budget.tokens_per_day:,}")
        if budget.cost_per_day is not None and (total.cost or 0) >= budget.cost_per_day:
            return _("{amount} in cost", amount=f"{budget.cost_per_day:g}")
        return None
