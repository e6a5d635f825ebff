"""A key that cannot be checked: told once it has lasted, and once more when it is over."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import timedelta

from cron.language import _
from heartbeat.state import Unknown
from heartbeat.telling import silence, tell
from heartbeat.transition import Transition
from heartbeat.values.watch import Gap

_MAX_CAUSES_NAMED = 5
# A beat that is due at the same moment goes first.
_AFTER_THE_BEAT = timedelta(seconds=5)


def mark_unknown(t: Transition, key: str, gap: Gap, expected_for: timedelta | None = None) -> None:
    known = t.state.unknowns.get(key) or Unknown(gap.cause, t.now)
    needs_no_notice, sender = (False, "") if gap.blind else _trace(t, key, gap)
    blind = gap.blind or needs_no_notice or t.state.held_by is not None
    since = t.now if known.blind and not blind else known.since
    expected_until = since + expected_for if expected_for else None
    t.set_unknown(key, Unknown(gap.cause, since, known.beats, known.told, blind, expected_until, sender))


def _trace(t: Transition, key: str, gap: Gap) -> tuple[bool, str]:
    """Returns whether the values behind a gap need no notice from this check, and their sender if they have one."""
    check = t.check
    if check.for_each and not key:
        return False, ""
    lacking = [(name, member, sample) for name, member, sample in t.scope().of_member(key).samples() if sample.gap]
    if not any(sample.gap == gap for _, _, sample in lacking):
        return False, ""
    senders = {
        watch.sender(member or t.values.only_member(watch), t.values) if (watch := check.watch.get(name)) else ""
        for name, member, sample in lacking
    }
    is_out = len(senders) == 1 and all(sample.stale or sample.unavailable for _, _, sample in lacking)
    return all(sample.needs_no_notice for _, _, sample in lacking), senders.pop() if is_out else ""


def clear_unknown(t: Transition, key: str) -> None:
    if not t.state.checked:
        t.update(checked=True)
    if not (unknown := t.state.unknowns.get(key)):
        return
    t.set_unknown(key, None)
    if unknown.told and t.check.notify_resolved:
        text = _("{check} can be checked again.", check=t.subject(key))
        tell(t, text, t.note("recovery", key, text))


def set_unknowns(t: Transition, gaps: Mapping[str, Gap]) -> None:
    for key in sorted({"", *t.state.unknowns} - gaps.keys()):
        clear_unknown(t, key)
    for key, gap in gaps.items():
        mark_unknown(t, key, gap)


def count_beat(t: Transition) -> None:
    untold = _untold(t)
    for key, unknown in untold.items():
        t.set_unknown(key, replace(unknown, beats=unknown.beats + 1))
    ripe = [key for key, unknown in untold.items() if unknown.beats + 1 >= t.check.failure_after]
    if not _tell(t, ripe) and t.state.unknowns:
        t.find("unknown", _sentence(t, "", t.state.unknowns.values()))


def tell_if_overdue(t: Transition, key: str) -> None:
    """Tells of a rule that cannot be checked by the clock, since its heartbeat may be paused or asleep."""
    unknown, check = t.state.unknowns.get(key), t.check
    if not unknown or unknown.told or unknown.blind or not check.when:
        return
    due = (unknown.expected_until or unknown.since) + check.every * check.failure_after + _AFTER_THE_BEAT
    if due > t.now:
        t.wake(key, due)
    else:
        recent = t.now - check.every * (check.failure_after - 1)
        _tell(t, [each for each, other in _untold(t).items() if other.since <= recent])


def _untold(t: Transition) -> dict[str, Unknown]:
    return {
        key: unknown
        for key, unknown in t.state.unknowns.items()
        if not unknown.told and not unknown.blind and (unknown.expected_until or t.now) <= t.now
    }


def _tell(t: Transition, keys: Iterable[str]) -> bool:
    """Tells of these keys in one notification, unless another check does. Returns whether there was any."""
    ripe = {key: t.state.unknowns[key] for key in keys if not silence(t, key) and not t.state.held_by}
    ripe = {key: each for key, each in ripe.items() if not (each.sender and t.is_told_elsewhere(t.check, each.sender))}
    for key, unknown in ripe.items():
        t.set_unknown(key, replace(unknown, told=True))
    if ripe:
        key = next(iter(ripe)) if len(ripe) == 1 else ""
        text = _sentence(t, key, ripe.values())
        tell(t, text, t.note("failure", key, text))
    return bool(ripe)


def _sentence(t: Transition, key: str, unknowns: Iterable[Unknown]) -> str:
    causes = list(dict.fromkeys(unknown.cause for unknown in unknowns))
    if len(causes) > _MAX_CAUSES_NAMED:
        causes[_MAX_CAUSES_NAMED:] = [_("and {count} more", count=len(causes) - _MAX_CAUSES_NAMED)]
    return _("{check} cannot be checked: {cause}.", check=t.subject(key), cause="; ".join(causes).rstrip(".。"))
