"""The config that is in force, and what is wrong with the files behind it."""

import logging
from collections.abc import Iterable
from pathlib import Path

from bridge.config.load import Config
from bridge.config.mistakes import Mistake
from bridge.config.permissions import Permissions
from bridge.util.problems import Problems
from bridge.util.redaction import Redactor
from bridge.util.signals import Signal
from bridge.util.text import shorten
from cron.language import _
from cron.wording import sentence

log = logging.getLogger(__name__)

MAX_QUOTE_CHARACTERS = 500
REFERENCES = "references"
"""The kind of the mistakes in what checks say of other checks and of jobs."""


def file_problem_id(kind: str) -> str:
    return f"file-{kind}"


class CurrentConfig:
    def __init__(self, config: Config, redact: Redactor, problems: Problems) -> None:
        self._problems = problems
        self._mistakes: dict[str, dict[str, list[str]]] = {}
        self.redact = redact
        self.also_watched: dict[str, Iterable[Path]] = {}
        """Further files whose change starts a reload, by who wants them."""
        self.reloaded: Signal[[]] = Signal()
        """After each reload, also one that changed nothing or kept the last good config."""
        self.mistakes_changed: Signal[[]] = Signal()
        self.replace(config)

    def replace(self, config: Config) -> None:
        self.config = config
        self.permissions = Permissions(config)
        self.redact.learn(config.secrets)

    @property
    def mistakes(self) -> list[str]:
        return [mistake for kind in self._mistakes for mistake in self.mistakes_of(kind)]

    def mistakes_of(self, kind: str) -> list[str]:
        return [mistake for mistakes in self._mistakes.get(kind, {}).values() for mistake in mistakes]

    def report(self, source: str, mistakes: Iterable[Mistake]) -> None:
        """Replaces what was known to be wrong with `source`. All sources `kind/…` make one problem together."""
        kind = source.partition("/")[0]
        sources = self._mistakes.setdefault(kind, {})
        after = [self.redact(str(mistake)) for mistake in mistakes]
        if after == sources.get(source, []):
            return
        if after:
            sources[source] = after
        else:
            del sources[source]
        for mistake in after:
            log.error("%s", mistake)
        self._report_problem(kind)
        self.mistakes_changed.emit()

    def report_problems(self) -> None:
        """Words them anew, for a change of language."""
        for kind in self._mistakes:
            self._report_problem(kind)

    def _report_problem(self, kind: str) -> None:
        sources = self._mistakes[kind]
        if not sources:
            self._problems.clear(file_problem_id(kind))
            return
        first, *others = next(iter(sources.values()))
        sentences = [sentence(_("A file has a mistake: {mistake}", mistake=shorten(first, MAX_QUOTE_CHARACTERS)))]
        if others or len(sources) > 1:
            sentences.append(_("There are more; 'heartbeat2mqtt check' lists all."))
        if kind == REFERENCES:
            sentences.append(_("The check goes on without it."))
        else:
            sentences.append(_("The last good version stays in use, if there is one."))
        self._problems.report(file_problem_id(kind), " ".join(sentences), grace=True)
