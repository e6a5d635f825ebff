"""When a check needs the model, and what it is asked."""

import hashlib
import json
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Any

from cron.duration import format_duration
from heartbeat.check import Check
from heartbeat.check_values import members_of, scope_of
from heartbeat.expressions.scope import Scope
from heartbeat.judging.report import Question
from heartbeat.state import CheckState, JudgedValues
from heartbeat.values.payload import Switch, is_number
from heartbeat.values.summary import summarise
from heartbeat.values.view import ValueView
from heartbeat.values.watch import Gap

NOTICES_KEPT_FOR = timedelta(days=7)
# Bounds the cost of a flapping sensor, and of a turn whose tools change the value that it watches.
MAX_CALLS_AN_HOUR = 10
MAX_MEMBERS_ASKED_ALONE = 10

# Beats that are woken or run by hand come a moment off the grid.
_SLACK = timedelta(milliseconds=500)
_MAX_NOTICES_SHOWN = 5
_MAX_KEPT_TEXT_LENGTH = 80
# A longer text may lose its middle to a small context, so what has changed in it is shown once more on its own.
_LONG_TEXT_LENGTH = 2000


@dataclass(frozen=True, slots=True)
class Case:
    """A question, with the values as they were when it was put."""

    question: Question
    digest: str
    values: JudgedValues
    gaps: Mapping[str, Gap]
    """Why a key cannot be called ok; under "", the whole check."""
    values_by_key: Mapping[str, JudgedValues]
    """Of a `when` check: the keys for which it holds."""

    @property
    def check_id(self) -> str:
        return self.question.id


def is_due(check: Check, state: CheckState, slot: datetime) -> bool:
    last, interval = state.last_due, check.interval
    return last is None or interval is None or last > slot or slot - last >= interval - _SLACK


def next_call_allowed(state: CheckState) -> datetime | None:
    """Returns when a `when` check that has used up its calls may ask again."""
    return state.model_calls[0] + timedelta(hours=1) if len(state.model_calls) >= MAX_CALLS_AN_HOUR else None


def make_case(check: Check, state: CheckState, values: ValueView, now: datetime, keys: Sequence[str] = ()) -> Case:
    scope = scope_of(check, state, values, now)
    recent = [notice for notice in state.notices if now - notice.last_said < NOTICES_KEPT_FOR][-_MAX_NOTICES_SHOWN:]
    question = Question(
        check.id,
        f"{check.prompt}\nYou are asked because `{check.when}` became true." if keys else check.prompt or "",
        "\n".join([_described(check, scope, keys), *_change_lines(scope, state)]),
        check.name,
        () if keys else tuple((key, alert.message) for key, alert in state.alerts.items()),
        tuple((format_duration(now - each.told), each.key, each.message) for each in recent),
        by_member=bool(check.for_each),
        members=_described_members(check, scope, keys or members_of(check, values)),
    )
    by_key = {key: read_values(check, scope.of_member(key))[0] for key in keys}
    return Case(question, state.digest, *read_values(check, scope), by_key)


def read_values(check: Check, scope: Scope) -> tuple[JudgedValues, dict[str, Gap]]:
    values: dict[str, dict[str, Any]] = {}
    gaps: dict[str, Gap] = {}
    for name, member, sample in scope.samples():
        if gap := sample.gap:
            gaps.setdefault(member if member and name == check.for_each else "", gap)
        if not sample.problem:
            value = check.watch[name].judged_part(sample.value) if name in check.watch else sample.value
            values.setdefault(name, {})[member or ""] = _comparable(value)
    return values, gaps


def reason_not_to_ask(check: Check, state: CheckState, case: Case, now: datetime) -> str | None:
    if not check.has_values:
        return None
    if not case.values:
        return "no values to judge"
    # A model that cannot tell gets further tries, but only until the user has heard of it.
    given_up = bool(state.unknowns) and all(unknown.told for unknown in state.unknowns.values())
    before = state.judged_values or (state.inconclusive_values if given_up else None)
    if state.judged is None or before is None or state.judged > now:
        return None
    if check.recheck and now - state.judged >= check.recheck - _SLACK:
        return None
    return None if has_moved(check, before, case.values) else "nothing moved since the last verdict"


def has_moved(check: Check, before: JudgedValues, values: JudgedValues) -> bool:
    return any(
        differs(before.get(name), values.get(name), check.watch[name].tolerance if name in check.watch else 0)
        for name in values.keys() | before.keys()
    )


def differs(old: Any, new: Any, tolerance: float) -> bool:
    if isinstance(old, dict) and isinstance(new, dict):
        return old.keys() != new.keys() or any(differs(old[key], new[key], tolerance) for key in old)
    if isinstance(old, list) and isinstance(new, list):
        return len(old) != len(new) or any(differs(a, b, tolerance) for a, b in zip(old, new, strict=True))
    if is_number(old) and is_number(new):
        return bool(round(abs(new - old), 9) > tolerance)  # 20.6 - 20.1 is a hair over 0.5
    return bool(old != new)


def _described(check: Check, scope: Scope, keys: Sequence[str]) -> str:
    scopes = [scope.of_member(key) for key in keys] or [scope]
    lines = (line for each in scopes for line in (*each.describe().split("\n"), *_history_lines(check, each)))
    return "\n".join(dict.fromkeys(lines))


def _described_members(check: Check, scope: Scope, keys: Sequence[str]) -> tuple[tuple[str, str], ...]:
    if not check.for_each or len(keys) > MAX_MEMBERS_ASKED_ALONE:
        return ()
    return tuple((key, _described(check, scope, [key])) for key in keys)


def _history_lines(check: Check, scope: Scope) -> Iterator[str]:
    for name, member, _ in scope.samples():
        watch = check.watch.get(name)
        if check.history and watch and (member or not watch.is_wildcard):
            summary = summarise(scope.values.series(watch, member, scope.now), check.history, scope.now)
            yield f"{name}[{member}], {summary}" if member else f"{name}, {summary}"


def _change_lines(scope: Scope, state: CheckState) -> Iterator[str]:
    before = state.judged_values or state.inconclusive_values or {}
    for name, member, sample in scope.samples():
        if changed := _changed_passages(before.get(name, {}).get(member or ""), sample.value):
            label = f"{name}[{member}]" if member else name
            yield f"{label}, where it has changed since the last verdict: {json.dumps(changed, ensure_ascii=False)}"


def _changed_passages(old: Any, new: Any) -> list[str]:
    """Returns each new line of a long text with its neighbours, and the neighbours of each line that is gone."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [passage for key in new for passage in _changed_passages(old.get(key), new[key])]
    if not (isinstance(old, str) and isinstance(new, str) and len(new) > _LONG_TEXT_LENGTH):
        return []
    known, lines = set(old.split()), ["", *new.split("\n"), ""]
    changed = {at + step for at, mark in enumerate(_marks(new)) if mark not in known for step in (0, 1)}
    passages = [lines[at] for at in sorted(changed) if lines[at]]
    return passages if sum(map(len, passages)) < len(new) / 2 else []


def _marks(text: str) -> list[str]:
    """Returns a checksum of each two lines that follow one another."""
    lines = text.encode(errors="replace").split(b"\n")
    return [f"{zlib.crc32(b'%b|%b' % pair):x}" for pair in pairwise([b"", *lines, b""])]


def _comparable(value: Any) -> Any:
    """Returns a form of the value that is small enough to store, and equal after a trip through JSON."""
    if isinstance(value, dict):
        return {key: _comparable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_comparable(item) for item in value]
    if isinstance(value, str) and len(value) > _MAX_KEPT_TEXT_LENGTH:
        digest = hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]
        return " ".join([digest, *_marks(value)]) if len(value) > _LONG_TEXT_LENGTH else digest
    return value.lower() if isinstance(value, Switch) else value
