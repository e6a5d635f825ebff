"""One beat: which checks go to the model, and what its answer means for each. It changes nothing."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import partial

from cron.decision import Note
from cron.run import Result, RunError, RunSkipped
from heartbeat.check import Check
from heartbeat.events import Finding
from heartbeat.judging.modes import TextReply
from heartbeat.judging.questions import Case, is_due, make_case, reason_not_to_ask
from heartbeat.judging.report import Question, Verdict
from heartbeat.state import CheckState
from heartbeat.transition import Input
from heartbeat.unknowns import count_beat, mark_unknown
from heartbeat.values.view import ValueView
from heartbeat.values.watch import Gap
from heartbeat.verdicts import take_no_verdict, take_text, take_verdicts

SAME_TEXT_AFTER = timedelta(hours=24)
_MAX_TEXTS = 200
_EVENTS_ID = "queued.events"
_EVENTS = "These came in since the last beat. Act on each, and pass on as a notice what the user should hear:"

ModelAnswer = dict[str, list[Verdict]] | TextReply | RunError


@dataclass(frozen=True, slots=True)
class Beat:
    slot: datetime
    checks: Mapping[str, Check]
    events: Sequence[str]
    asked: Sequence[Case]
    passed: Sequence[tuple[Case, str]]
    """Those that were due, with the reason for not asking."""
    not_due: Sequence[Case]

    @property
    def questions(self) -> list[Question]:
        questions = [case.question for case in self.asked]
        if self.events:  # apart from the checks, whose notices are not repeated, though an event may be
            questions.append(Question(_EVENTS_ID, "\n".join([_EVENTS, *(f"- {event}" for event in self.events)])))
        return questions

    @property
    def reason_for_silence(self) -> str:
        """Why there are no questions."""
        if not self.checks:
            return "the checklist is empty, or all its checks are paused or outside their hours"
        if all(check.when for check in self.checks.values()):
            return "no check needs the model at a beat"
        by_reason: dict[str, list[str]] = {}
        for case, reason in self.passed:
            by_reason.setdefault(reason, []).append(case.check_id)
        return "; ".join(f"{reason} ({', '.join(ids)})" for reason, ids in by_reason.items()) or "no check is due"


@dataclass(slots=True)
class BeatResult:
    result: Result
    findings: list[Finding] = field(default_factory=list)
    """Those of the beat as a whole."""
    inputs: list[tuple[str, Input]] = field(default_factory=list)
    """For the engine, each with the id of its check."""


def plan_beat(
    checks: Sequence[Check],
    states: Mapping[str, CheckState],
    values: ValueView,
    slot: datetime,
    now: datetime,
    events: Sequence[str] = (),
    forced: frozenset[str] = frozenset(),
) -> Beat:
    asked, passed, not_due = [], [], []
    for check in (check for check in checks if not check.when):
        state = states[check.id]
        case = make_case(check, state, values, now)
        if not (check.id in forced or is_due(check, state, slot)):
            not_due.append(case)
        elif (reason := reason_not_to_ask(check, state, case, now)) and not (check.id in forced and case.values):
            passed.append((case, reason))
        else:
            asked.append(case)
    return Beat(slot, {check.id: check for check in checks}, events, asked, passed, not_due)


def conclude_beat(
    beat: Beat, answer: ModelAnswer | None, digests: Mapping[str, str], *, is_repeat: bool = False
) -> BeatResult:
    """Turns the answer into inputs for the checks on duty now, given by `digests`, unless they were edited since."""
    current = {id_ for id_, check in beat.checks.items() if digests.get(id_) == check.digest}
    asked = [case for case in beat.asked if case.check_id in current]
    if answer is None:
        reason = beat.reason_for_silence
        outcome = BeatResult(Result("skipped", reason=reason), [Finding("skipped", f"Nothing to ask: {reason}")])
    elif isinstance(answer, RunError):
        outcome = _after_failure(asked, answer)
    elif isinstance(answer, TextReply):
        outcome = _after_text(beat, asked, answer, is_repeat=is_repeat)
    else:
        outcome = _after_verdicts(beat, asked, answer)
    for case in (case for case in beat.asked if case.check_id not in current):
        outcome.findings.append(Finding("skipped", f"{case.question.name} was changed or paused during the beat"))
    for case, slot in [*((case, beat.slot) for case, _ in beat.passed), *((case, None) for case in beat.not_due)]:
        if case.check_id in current:
            outcome.inputs.append((case.check_id, partial(take_no_verdict, case=case, slot=slot)))
    # The job's own failure notice tells of a failed call, once for all the checks.
    uncounted = {case.check_id for case in asked} if isinstance(answer, RunError) else set()
    outcome.inputs += [(id_, count_beat) for id_ in beat.checks if id_ in digests and id_ not in uncounted]
    return outcome


def remember_text(text: str, now: datetime, sent: Mapping[str, float]) -> tuple[bool, dict[str, float]]:
    """Returns whether this text was told lately, and the times of all texts that were, including this one."""
    digest = hashlib.sha256(" ".join(text.split()).encode()).hexdigest()[:16]
    newest = list(sent.items())[-_MAX_TEXTS:]
    recent = {old: told for old, told in newest if 0 <= now.timestamp() - told < SAME_TEXT_AFTER.total_seconds()}
    return digest in recent, recent | {digest: recent.get(digest, now.timestamp())}


def _after_failure(asked: Sequence[Case], error: RunError) -> BeatResult:
    fail: Input = partial(mark_unknown, key="", gap=Gap(str(error)))
    failed = [(case.check_id, fail) for case in asked]
    if isinstance(error, RunSkipped):
        finding = Finding("skipped", f"The model was not asked: {error}")
        return BeatResult(Result("skipped", reason=str(error)), [finding], failed)
    return BeatResult(Result("error", error=str(error)), [Finding("unknown", f"No verdict: {error}")], failed)


def _after_verdicts(beat: Beat, asked: Sequence[Case], verdicts: dict[str, list[Verdict]]) -> BeatResult:
    lines = [f"{id_}: {v.status}{': ' if v.message else ''}{v.message}" for id_, vs in verdicts.items() for v in vs]
    take = partial(take_verdicts, slot=beat.slot)
    return BeatResult(
        Result("ok", "\n".join(lines)),
        _findings_on_events(beat.events, verdicts[_EVENTS_ID]) if beat.events else [],
        [(case.check_id, partial(take, case=case, verdicts=verdicts[case.check_id])) for case in asked],
    )


def _after_text(beat: Beat, asked: Sequence[Case], reply: TextReply, *, is_repeat: bool) -> BeatResult:
    decision = reply.decision
    note = _addressed(decision.notes[0], [beat.checks[case.check_id] for case in asked]) if decision.notes else None
    repeat = Finding("duplicate", "The same text was already sent in the last 24 hours.")
    take = partial(take_text, text=reply.text, told=decision.notify, slot=beat.slot)
    return BeatResult(
        Result("ok", reply.text),
        [repeat if is_repeat else Finding(decision.rule, decision.reason, note)],
        [(case.check_id, partial(take, case=case)) for case in asked],
    )


def _findings_on_events(events: Sequence[str], verdicts: Sequence[Verdict]) -> list[Finding]:
    if all(verdict.status == "unknown" for verdict in verdicts):
        reason = "The model gave no verdict on the events, so they are passed on"
        return [Finding("notice", reason, Note("notice", event)) for event in events]
    if said := [verdict.message for verdict in verdicts if verdict.status in ("alert", "notice")]:
        note = Note("notice", "\n".join(filter(None, said)) or "\n".join(events), by_model=True)
        return [Finding("notice", "The model had something to say about the events", note)]
    return [Finding("all_clear", "The model found nothing to tell in the events")]


def _addressed(note: Note, checks: Sequence[Check]) -> Note:
    """Gives the one text for all checks their highest priority, and their target if they agree."""
    priority = max(checks, key=lambda check: check.urgency).priority if checks else None
    targets = {check.deliver for check in checks}
    only = checks[0].id if len(checks) == 1 else None
    return replace(note, check=only, priority=priority, deliver=targets.pop() if len(targets) == 1 else None)
