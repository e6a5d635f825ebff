"""One beat: which checks go to the model, and what its answer means for each."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from cron.decision import Decision, Note, Priority
from cron.run import Result, RunError, RunSkipped
from heartbeat.alerts import Alerts
from heartbeat.findings import Findings
from heartbeat.judging.modes import TextReply
from heartbeat.judging.questions import (
    Case,
    apply_verdicts,
    is_due,
    make_case,
    reason_not_to_ask,
    record_verdict,
    settle_doubts,
)
from heartbeat.judging.report import Question, Verdict
from heartbeat.monitor import Monitor

SAME_TEXT_AFTER = timedelta(hours=24)
_MAX_TEXTS = 200
_EVENTS_ID = "queued.events"
_EVENTS = "These came in since the last beat. Act on each, and pass on as a notice what the user should hear:"
_URGENT_FIRST: tuple[Priority | None, ...] = ("urgent", "normal", None, "low")


class Beat:
    """Making one changes nothing, so it also serves for a preview."""

    def __init__(
        self,
        monitors: Sequence[Monitor],
        slot: datetime,
        now: datetime,
        events: Sequence[str] = (),
        forced: Collection[str] = (),
    ) -> None:
        self._slot = slot
        self._events = events
        self._monitors = list(monitors)
        self._passed: list[tuple[Case, str]] = []
        self._cases: list[Case] = []
        self._not_due: list[Case] = []
        self._findings = Findings()
        self._uncounted: set[Monitor] = set()
        for monitor in monitors:
            if monitor.check.when:
                continue
            case = make_case(monitor, now)
            if not (monitor.id in forced or is_due(monitor, slot)):
                self._not_due.append(case)
            elif (reason := reason_not_to_ask(case, now)) and not (monitor.id in forced and case.values):
                self._passed.append((case, reason))
            else:
                self._cases.append(case)

    @property
    def questions(self) -> list[Question]:
        questions = [case.question for case in self._cases]
        if self._events:  # apart from the checks, whose notices are not repeated, though an event may be
            questions.append(Question(_EVENTS_ID, "\n".join([_EVENTS, *(f"- {event}" for event in self._events)])))
        return questions

    @property
    def reason_for_silence(self) -> str:
        """Why there are no questions."""
        if not self._monitors:
            return "the checklist is empty, or all its checks are paused or outside their hours"
        if all(monitor.check.when for monitor in self._monitors):
            return "no check needs the model at a beat"
        by_reason: dict[str, list[str]] = {}
        for case, reason in self._passed:
            by_reason.setdefault(reason, []).append(case.monitor.id)
        return "; ".join(f"{reason} ({', '.join(ids)})" for reason, ids in by_reason.items()) or "no check is due"

    def keep_only(self, monitors: Collection[Monitor]) -> None:
        """An answer says nothing about a check that was edited, paused or removed while the model thought."""
        self._monitors = [monitor for monitor in self._monitors if monitor in monitors]
        self._passed = [(case, reason) for case, reason in self._passed if case.monitor in monitors and case.is_current]
        self._not_due = [case for case in self._not_due if case.monitor in monitors and case.is_current]
        for case in [case for case in self._cases if case.monitor not in monitors or not case.is_current]:
            self._cases.remove(case)
            self._findings.add("skipped", f"{case.monitor.check.name} was changed or paused during the beat")

    def take_nothing(self) -> Result:
        reason = self.reason_for_silence
        self._findings.add("skipped", f"Nothing to ask: {reason}")
        return Result("skipped", reason=reason)

    def take_failure(self, error: RunError, now: datetime) -> Result:
        """The job's own failure notice tells of it, once for all the checks."""
        for case in self._cases:
            self._alerts(case.monitor, now).doubt("", str(error))
            self._uncounted.add(case.monitor)
        if isinstance(error, RunSkipped):
            self._findings.add("skipped", f"The model was not asked: {error}")
            return Result("skipped", reason=str(error))
        self._findings.add("unknown", f"No verdict: {error}")
        return Result("error", error=str(error))

    def take_verdicts(self, verdicts: dict[str, list[Verdict]], now: datetime) -> Result:
        for case in self._cases:
            apply_verdicts(self._alerts(case.monitor, now), case, verdicts[case.question.id], self._slot)
        if self._events:
            self._answer_events(verdicts[_EVENTS_ID])
        lines = [f"{id_}: {v.status}{': ' if v.message else ''}{v.message}" for id_, vs in verdicts.items() for v in vs]
        return Result("ok", "\n".join(lines))

    def take_reply(self, reply: TextReply, now: datetime, sent: dict[str, float]) -> Result:
        """`sent` has the time of each text that was told lately, and is brought up to date."""
        decision = reply.decision
        for case in self._cases:
            alerts, state = self._alerts(case.monitor, now), case.monitor.state
            state.flagged, state.message = decision.notify, reply.text[:500] or None
            for key in () if decision.notify or case.gaps else list(state.alerts):
                alerts.resolve(key, "the model found nothing wrong")
            settle_doubts(alerts, case.gaps)
            record_verdict(alerts, case, self._slot, conclusive=True)
        if decision.notify and _is_repeat(reply.text, now, sent):
            decision = Decision("duplicate", "The same text was already sent in the last 24 hours.")
        self._findings.add(decision.rule, decision.reason, *map(self._addressed, decision.notes))
        return Result("ok", reply.text)

    def decision(self, now: datetime, failure_after: int) -> Decision:
        """Call it once, after one of the `take` methods."""
        for case, _ in self._passed:
            if not case.values:
                case.monitor.puzzling = None
            if not case.monitor.puzzling:
                settle_doubts(self._alerts(case.monitor, now), case.gaps)
            if case.monitor.check.interval and (case.values or case.monitor.check.script):
                case.monitor.state.last_due, case.monitor.changed = self._slot, True
        for case in self._not_due:
            judged = case.monitor.state.judged_values
            if case.gaps or (judged and judged.keys() == case.values.keys()):
                settle_doubts(self._alerts(case.monitor, now), case.gaps)
        for monitor in self._monitors:
            if monitor not in self._uncounted:
                self._alerts(monitor, now).count_beat(failure_after)
        return self._findings.decision()

    def _alerts(self, monitor: Monitor, now: datetime) -> Alerts:
        return Alerts(monitor, now, self._findings)

    def _answer_events(self, verdicts: Sequence[Verdict]) -> None:
        if all(verdict.status == "unknown" for verdict in verdicts):
            notes = (Note("notice", event) for event in self._events)
            self._findings.add("notice", "The model gave no verdict on the events, so they are passed on", *notes)
        elif said := [verdict.message for verdict in verdicts if verdict.status in ("alert", "notice")]:
            note = Note("notice", "\n".join(filter(None, said)) or "\n".join(self._events), by_model=True)
            self._findings.add("notice", "The model had something to say about the events", note)
        else:
            self._findings.add("all_clear", "The model found nothing to tell in the events")

    def _addressed(self, note: Note) -> Note:
        """One text speaks for all the checks, so it has their highest priority, and their target if they agree."""
        checks = [case.monitor.check for case in self._cases]
        priority = next((each for each in _URGENT_FIRST if any(check.priority == each for check in checks)), None)
        targets = {check.deliver for check in checks}
        only = self._cases[0].monitor.id if len(checks) == 1 else None
        return replace(note, check=only, priority=priority, deliver=targets.pop() if len(targets) == 1 else None)


def _is_repeat(text: str, now: datetime, sent: dict[str, float]) -> bool:
    digest = hashlib.sha256(" ".join(text.split()).encode()).hexdigest()[:16]
    for index, (old, told) in enumerate(reversed(list(sent.items()))):
        if index >= _MAX_TEXTS or not 0 <= now.timestamp() - told < SAME_TEXT_AFTER.total_seconds():
            del sent[old]
    if digest in sent:
        return True
    sent[digest] = now.timestamp()
    return False
