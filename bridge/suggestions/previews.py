"""Each suggestion's backtest, in words. They are replayed in the background and kept, so that a list comes soon."""

import asyncio
import hashlib
import logging
from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from itertools import islice
from typing import Any, NamedTuple

from bridge.backtest.plan import as_if_in_service
from bridge.backtest.report import DEFAULT_SINCE
from bridge.backtest.service import Backtests
from bridge.checks.definitions import define_check
from bridge.config.current import CurrentConfig
from bridge.store.database import StoreError
from bridge.store.key_value import KeyValueStore
from bridge.util.encoding import to_json
from bridge.util.tasks import Tasks
from cron.clock import Clock
from cron.errors import CodedError
from cron.language import _
from heartbeat.check import Check
from heartbeat.replay_result import CheckResult
from heartbeat.suggestions.backtest_words import NO_HISTORY, backtest_words, times_told
from heartbeat.suggestions.suggestion import Draft

log = logging.getLogger(__name__)

_RESULT_LIFETIME = timedelta(hours=1)
_NO_RESULT_LIFETIME = timedelta(minutes=1)
_FORGET_AFTER = timedelta(days=7)
_CHECKS_PER_REPLAY = 50
_MANY_DEVICES = 100
_LARGE_HOME, _MAX_DEVICES_IN_LARGE_HOME = 250, 25
_SHORTEST_SPAN = timedelta(days=1)


class _Preview(NamedTuple):
    words: str
    found: bool = False
    """Whether the words are of a past."""
    a_day: float = 0


@dataclass
class Previews:
    _clock: Clock
    _current_config: CurrentConfig
    _tasks: Tasks
    _backtests: Backtests
    _devices: Sized
    _kept: KeyValueStore
    _waiting: dict[str, Check] = field(default_factory=dict)
    _worker: asyncio.Task[None] | None = None

    def words_for(self, draft: Draft) -> str:
        return self._why_not(draft) or str(self._kept.get(_digest(draft), {}).get("words", _("not replayed yet")))

    def told_a_day(self, draft: Draft) -> float:
        """Returns 0 also while that is not known."""
        return float(self._kept.get(_digest(draft), {}).get("a_day", 0))

    async def refresh(self, drafts: Sequence[Draft]) -> None:
        """Replays those without a recent result. That goes on if the caller stops waiting."""
        config = self._current_config.config
        for draft in drafts:
            if not self._why_not(draft) and not self._is_recent(self._kept.get(digest := _digest(draft))):
                check = define_check(draft.id, dict(draft.definition))
                # Each beat looks at all members, and serves only to tell what cannot be checked.
                self._waiting[digest] = replace(as_if_in_service([check], config)[0], every=DEFAULT_SINCE * 2)
        if self._waiting and (self._worker is None or self._worker.done()):
            self._worker = self._tasks.spawn(self._work(), "replaying suggestions")
        if self._worker and any(_digest(draft) in self._waiting for draft in drafts):
            await asyncio.wait([self._worker])

    def _why_not(self, draft: Draft) -> str | None:
        if draft.is_job:
            return _("none, since it goes by the clock")
        if not self._current_config.config.history.enabled:
            return _("no history, since `history` is off")
        if len(self._devices) > _LARGE_HOME and draft.devices > _MAX_DEVICES_IN_LARGE_HOME:
            return _("none, since it watches so many devices")
        return None

    def _is_recent(self, row: Mapping[str, Any] | None) -> bool:
        if row is None:
            return False
        return timedelta() <= self._age(row) < (_RESULT_LIFETIME if row["found"] else _NO_RESULT_LIFETIME)

    def _age(self, row: Mapping[str, Any]) -> timedelta:
        return self._clock.now() - datetime.fromisoformat(row["time"])

    async def _work(self) -> None:
        for digest, row in self._kept.everything().items():
            if self._age(row) > _FORGET_AFTER:
                del self._kept[digest]
        while self._waiting:
            batch = self._next_batch()
            for digest, preview in zip(batch, await self._replay(list(batch.values())), strict=True):
                self._kept[digest] = preview._asdict() | {"time": self._clock.now().isoformat()}
                del self._waiting[digest]

    def _next_batch(self) -> dict[str, Check]:
        """They are replayed together, so that the history is read once. No two may have the same id."""
        by_id = {check.id: digest for digest, check in self._waiting.items()}
        return {digest: self._waiting[digest] for digest in islice(by_id.values(), _CHECKS_PER_REPLAY)}

    async def _replay(self, checks: list[Check]) -> list[_Preview]:
        """Goes back less far in a home with many devices."""
        span = max(DEFAULT_SINCE * (_MANY_DEVICES / max(len(self._devices), _MANY_DEVICES)) ** 2, _SHORTEST_SPAN)
        try:
            report = await self._backtests.run(checks, span)
        except Exception as error:  # no preview may stop the checks
            if not isinstance(error, CodedError | StoreError):
                log.exception("Suggestions could not be replayed")
            return [_Preview(_("cannot be replayed, because {problem}", problem=error))] * len(checks)
        return [_preview(result, report.end - report.start) for result in report.results]


def _preview(result: CheckResult, span: timedelta) -> _Preview:
    words = backtest_words(result, span)
    return _Preview(words, words != _(NO_HISTORY), times_told(result) / max(span * result.known / timedelta(days=1), 1))


def _digest(draft: Draft) -> str:
    return hashlib.sha256(to_json([draft.id, dict(draft.definition)]).encode()).hexdigest()[:24]
