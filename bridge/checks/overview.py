"""How the home stands, in a few lines of words: for a digest, and for a chat's context."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import islice

from bridge.checks.guesses import Guesses
from bridge.checks.registry import CheckRegistry
from bridge.config.current import CurrentConfig
from bridge.util.problems import Problems
from bridge.util.text import one_line
from cron.language import _
from cron.wording import worded_time
from heartbeat.check import Check
from heartbeat.check_values import without_name
from heartbeat.state import CheckState

MAX_LINES_OF_SECTION = 15
MAX_LINE_CHARACTERS = 240


class Overview:
    def __init__(
        self, current_config: CurrentConfig, problems: Problems, registry: CheckRegistry, guesses: Guesses
    ) -> None:
        self._current_config = current_config
        self._problems = problems
        self._registry = registry
        self._guesses = guesses

    def for_chat(self) -> str:
        if sections := self.sections(with_ids=True):
            return "\n\n".join(["How the home's checks stand now.", *sections])
        return "All of the home's checks are ok now." if self._registry.checks else ""

    def for_person(self) -> str:
        if sections := self.sections():
            return "\n\n".join(sections)
        return _("All checks are ok.") if self._registry.checks else _("There are no checks.")

    def sections(self, *, with_ids: bool = False) -> list[str]:
        """None at all if each check sees, and finds nothing wrong."""
        registry = self._registry
        checks = sorted(registry.checks.values(), key=lambda check: check.priority != "urgent")
        entries = [(_title(check, with_ids), check, registry.states[check.id]) for check in checks]
        sections = [
            self.section(_("Open alerts"), [self._alerts(*entry, with_keys=with_ids) for entry in entries]),
            self.section(_("Problems of the bridge"), [[problem.message for problem in self._problems]]),
            self.section(_("Unknown"), [_unknown(title, state) for title, _check, state in entries]),
            self.section(
                _("Only guessed, by a model that is not fit to judge"),
                [[title for title, check, _state in entries if check.id in self._guesses]],
            ),
            self.section(
                _("Muted or paused"), [self._mute(), *(self._rests(title, state) for title, _check, state in entries)]
            ),
        ]
        return list(filter(None, sections))

    def section(self, heading: str, groups: Iterable[Iterable[str]]) -> str:
        """Each group gets a line before any gets a second, so that 500 batteries do not hide a leak."""
        groups = [list(group) for group in groups]
        places = sorted((rank, number) for number, group in enumerate(groups) for rank in range(len(group)))
        shown = sorted(islice(places, MAX_LINES_OF_SECTION), key=lambda place: place[::-1])
        redact = self._current_config.redact
        lines = [f"- {one_line(redact(groups[number][rank]), MAX_LINE_CHARACTERS)}" for rank, number in shown]
        if more := len(places) - len(shown):
            lines.append("- " + _("and {count} more", count=f"{more:,}"))
        return "\n".join([f"{heading}:", *lines]) if lines else ""

    def time(self, moment: datetime) -> str:
        return worded_time(moment, self._current_config.config.timezone)

    def _alerts(self, title: str, check: Check, state: CheckState, *, with_keys: bool) -> Iterator[str]:
        for key, alert in state.alerts.items():
            notes = [_("urgent")] if check.priority == "urgent" else []
            notes.append(_("since {time}", time=self.time(alert.since)))
            if alert.acknowledged:
                notes.append(_("acknowledged"))
            if until := state.snoozed_until(key):
                notes.append(_("snoozed until {time}", time=self.time(until)))
            if key and (with_keys or key not in alert.message):
                notes.append(f"key {key}" if with_keys else key)
            yield f"{title} ({', '.join(notes)}): {without_name(check, alert.message)}"

    def _mute(self) -> Iterator[str]:
        if mute := self._registry.mute:
            muted = _("All checks are muted") if mute.urgent_too else _("All checks but the urgent ones are muted")
            yield self._until(muted, mute.until)

    def _rests(self, title: str, state: CheckState) -> Iterator[str]:
        if state.paused:
            yield self._until(_("{check} is paused", check=title), state.paused_until)
        elif state.snoozes and not state.alerts:
            yield self._until(_("{check} is snoozed", check=title), max(state.snoozes.values()))

    def _until(self, statement: str, moment: datetime | None) -> str:
        return _("{statement} until {time}", statement=statement, time=self.time(moment)) if moment else statement


def _title(check: Check, with_id: bool) -> str:
    return f"{check.name} [id {check.id}]" if with_id else check.name


def _unknown(title: str, state: CheckState) -> Iterator[str]:
    if state.paused or state.ended:
        return
    causes = dict.fromkeys(unknown.cause for unknown in state.unknowns.values())
    yield from (f"{title}: {cause}" for cause in causes)
    if not causes and state.status == "unknown":
        yield f"{title}: {state.message if state.checked and state.message else _('not checked yet')}"
