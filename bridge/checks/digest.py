"""The `digest` action: what needs attention now, and what happened in a span. It asks no model."""

from collections import Counter
from datetime import timedelta

from bridge.checks.overview import Overview
from bridge.checks.registry import CheckRegistry
from bridge.runs.active import ActiveRun, Outcome
from bridge.store.alert_history import AlertHistory, PastEvent
from cron.clock import Clock
from cron.decision import Decision, Note
from cron.language import N_, _, translate
from cron.run import Result
from cron.wording import worded_duration
from heartbeat.check_values import without_name

MAX_EVENTS = 20_000
_NEWS = ("opened", "noticed")
_EVENTS = (
    N_("opened"),
    N_("resolved"),
    N_("dismissed"),
    N_("noticed"),
    N_("escalated"),
    N_("acknowledged"),
    N_("snoozed"),
    N_("paused"),
    N_("resumed"),
)
"""Listed for the catalogues. A digest names each event by its kind."""


class Digest:
    def __init__(self, clock: Clock, registry: CheckRegistry, overview: Overview, history: AlertHistory) -> None:
        self._clock = clock
        self._registry = registry
        self._overview = overview
        self._history = history

    def perform(self, active: ActiveRun) -> Result | Outcome:
        assert active.job.digest_span
        text = "\n\n".join(filter(None, [*self._overview.sections(), self._happened(active.job.digest_span)]))
        result = Result("ok", text or None)
        if not text or active.job.notify != "auto":
            return result
        # Left to `auto`, a device's text could pass for a silence token.
        return Outcome(result, Decision("output", "The digest has something to say.", (Note("message", text),)))

    def _happened(self, span: timedelta) -> str:
        events = self._history.events(None, self._clock.now() - span, None, MAX_EVENTS)
        by_check: dict[str, list[PastEvent]] = {}
        for event in events:
            by_check.setdefault(event.check, []).append(event)
        heading = _("In the last {duration}", duration=worded_duration(span))
        if len(events) == MAX_EVENTS:
            heading = _(
                "The latest {limit} events, since {time}",
                limit=f"{MAX_EVENTS:,}",
                time=self._overview.time(events[-1].time),
            )
        urgent = {check.id for check in self._registry.checks.values() if check.priority == "urgent"}
        ids = sorted(by_check, key=lambda check_id: check_id not in urgent)
        return self._overview.section(heading, [[self._line(check_id, by_check[check_id])] for check_id in ids])

    def _line(self, check_id: str, newest_first: list[PastEvent]) -> str:
        check = self._registry.checks.get(check_id)
        counts = Counter(translate(event.event) for event in reversed(newest_first))
        deeds = ", ".join(
            kind if count == 1 else _("{event} {count} times", event=kind, count=f"{count:,}")
            for kind, count in counts.items()
        )
        line = f"{check.name if check else check_id}: {deeds}"
        if news := next((event for event in newest_first if event.event in _NEWS), None):
            text = without_name(check, news.message) if check else news.message
            line += f". {self._overview.time(news.time)}: {text}"
        return line
