"""How the home stands and what happened lately, in a few lines: for the `digest` action, and for a chat."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice

from bridge.checks.guesses import Guesses
from bridge.checks.registry import CheckRegistry
from bridge.config.current import CurrentConfig
from bridge.runs.active import ActiveRun, Outcome
from bridge.store.alert_history import AlertHistory, PastEvent
from bridge.util.problems import Problems
from bridge.util.text import one_line
from cron.clock import Clock
from cron.decision import Decision, Note
from cron.language import N_, _, translate
from cron.run import Result
from cron.wording import worded_duration, worded_time
from heartbeat.check import Check
from heartbeat.check_values import without_name
from heartbeat.state import CheckState

MAX_LINES_OF_SECTION = 15
MAX_LINE_CHARACTERS = 240
MAX_EVENTS = 20_000
_NEWS = ("opened", "noticed")
_EVENTS = (
    N_("opened"),
    N_("resolved"),
    N_("dismissed"),
    N_("noticed"),
    N_("escalated"),
    N_("acknowledged"),
    N_("unacknowledged"),
    N_("snoozed"),
    N_("unsnoozed"),
    N_("paused"),
    N_("resumed"),
)
"""Listed for the catalogues. A digest names each event by its kind."""


@dataclass
class Overview:
    clock: Clock
    current_config: CurrentConfig
    problems: Problems
    registry: CheckRegistry
    guesses: Guesses
    history: AlertHistory

    def for_chat(self) -> str:
        if sections := self._sections(with_ids=True):
            return "\n\n".join(["How the home's checks stand now.", *sections])
        return "All of the home's checks are ok now." if self.registry.checks else ""

    def for_person(self) -> str:
        if sections := self._sections():
            return "\n\n".join(sections)
        return _("All checks are ok.") if self.registry.checks else _("There are no checks.")

    def digest(self, active: ActiveRun) -> Result | Outcome:
        assert active.job.digest_span
        text = "\n\n".join(filter(None, [*self._sections(), self._happened(active.job.digest_span)]))
        result = Result("ok", text or None)
        if not text or active.job.notify != "auto":
            return result
        # Left to `auto`, a device's text could pass for a silence token.
        return Outcome(result, Decision("output", "The digest has something to say.", (Note("message", text),)))

    def _happened(self, span: timedelta) -> str:
        events = self.history.events(None, self.clock.now() - span, None, MAX_EVENTS)
        by_check: dict[str, list[PastEvent]] = {}
        for event in events:
            by_check.setdefault(event.check, []).append(event)
        heading = _("In the last {duration}", duration=worded_duration(span))
        if len(events) == MAX_EVENTS:
            heading = _(
                "The latest {limit} events, since {time}",
                limit=f"{MAX_EVENTS:,}",
                time=self._time(events[-1].time),
            )
        urgent = {check.id for check in self.registry.checks.values() if check.priority == "urgent"}
        ids = sorted(by_check, key=lambda check_id: check_id not in urgent)
        return self._section(heading, [[self._events_line(check_id, by_check[check_id])] for check_id in ids])

    def _events_line(self, check_id: str, newest_first: list[PastEvent]) -> str:
        check = self.registry.checks.get(check_id)
        counts = Counter(translate(event.event) for event in reversed(newest_first))
        deeds = ", ".join(
            kind if count == 1 else _("{event} {count} times", event=kind, count=f"{count:,}")
            for kind, count in counts.items()
        )
        line = f"{check.name if check else check_id}: {deeds}"
        if news := next((event for event in newest_first if event.event in _NEWS), None):
            text = without_name(check, news.message) if check else news.message
            line += f". {self._time(news.time)}: {text}"
        return line

    def _sections(self, *, with_ids: bool = False) -> list[str]:
        """Returns what needs attention, which is nothing if each check sees and finds nothing wrong."""
        registry = self.registry
        checks = sorted(registry.checks.values(), key=lambda check: check.priority != "urgent")
        entries = [(_title(check, with_ids), check, registry.states[check.id]) for check in checks]
        sections = [
            self._section(_("Open alerts"), [self._alerts(*entry, with_keys=with_ids) for entry in entries]),
            self._section(_("Problems of the bridge"), [[problem.message for problem in self.problems]]),
            self._section(_("Unknown"), [_unknown(title, state) for title, _check, state in entries]),
            self._section(
                _("Only guessed, by a model that is not fit to judge"),
                [[title for title, check, _state in entries if check.id in self.guesses]],
            ),
            self._section(
                _("Muted or paused"), [self._mute(), *(self._rests(title, state) for title, _check, state in entries)]
            ),
        ]
        return list(filter(None, sections))

    def _section(self, heading: str, groups: Iterable[Iterable[str]]) -> str:
        """Lists lines under a heading.

        Each group gets a line before any gets a second, so that 500 batteries do not hide a leak.
        """
        groups = [list(group) for group in groups]
        places = sorted((rank, number) for number, group in enumerate(groups) for rank in range(len(group)))
        shown = sorted(islice(places, MAX_LINES_OF_SECTION), key=lambda place: place[::-1])
        redact = self.current_config.redact
        lines = [f"- {one_line(redact(groups[number][rank]), MAX_LINE_CHARACTERS)}" for rank, number in shown]
        if more := len(places) - len(shown):
            lines.append("- " + _("and {count} more", count=f"{more:,}"))
        return "\n".join([f"{heading}:", *lines]) if lines else ""

    def _time(self, moment: datetime) -> str:
        return worded_time(moment, self.current_config.config.timezone)

    def _alerts(self, title: str, check: Check, state: CheckState, *, with_keys: bool) -> Iterator[str]:
        for key, alert in state.alerts.items():
            notes = [_("urgent")] if check.priority == "urgent" else []
            notes.append(_("since {time}", time=self._time(alert.since)))
            if alert.acknowledged:
                notes.append(_("acknowledged"))
            if until := state.snoozed_until(key):
                notes.append(_("snoozed until {time}", time=self._time(until)))
            if key and with_keys:
                notes.append(f"key {key}")
            elif key and (name := self._name_of_member(check, key)) not in alert.message:
                notes.append(name)
            yield f"{title} ({', '.join(notes)}): {without_name(check, alert.message)}"

    def _name_of_member(self, check: Check, key: str) -> str:
        watch = check.member_watch
        return (watch and watch.own_name(key, self.registry.intake.values)) or key

    def _mute(self) -> Iterator[str]:
        if mute := self.registry.mute:
            muted = _("All checks are muted") if mute.urgent_too else _("All checks but the urgent ones are muted")
            yield self._until(muted, mute.until)

    def _rests(self, title: str, state: CheckState) -> Iterator[str]:
        if state.paused:
            yield self._until(_("{check} is paused", check=title), state.paused_until)
        elif state.snoozes and not state.alerts:
            yield self._until(_("{check} is snoozed", check=title), max(state.snoozes.values()))

    def _until(self, statement: str, moment: datetime | None) -> str:
        return _("{statement} until {time}", statement=statement, time=self._time(moment)) if moment else statement


def _title(check: Check, with_id: bool) -> str:
    return f"{check.name} [id {check.id}]" if with_id else check.name


def _unknown(title: str, state: CheckState) -> Iterator[str]:
    if state.paused or state.ended:
        return
    causes = dict.fromkeys(unknown.cause for unknown in state.unknowns.values())
    yield from (f"{title}: {cause}" for cause in causes)
    if not causes and state.status == "unknown":
        yield f"{title}: {state.message if state.checked and state.message else _('not checked yet')}"
