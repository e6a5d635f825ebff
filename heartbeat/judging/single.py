"""One check a call, for a small model: it says what it sees before it decides, and code does the bookkeeping."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from heartbeat.judging.answer import Answer
from heartbeat.judging.report import Question, Verdict, read_verdict

# Asked for "ok" or "alert", a small model takes "tell me if" for an order to alert.
_STATUSES = {"all is fine": "ok", "there is a problem": "alert", "cannot tell": "unknown"}

INSTRUCTIONS = (
    "You get a standing request and the readings of this moment. Most of the time all is fine. In `finding`, say in "
    "one short sentence whether the readings are normal for what the request is about. Then give your `conclusion`. "
    "Examples:\n"
    "Warn me if the printer needs ink. ink_percent = 64\n"
    '{"finding":"64% ink is plenty.","conclusion":"all is fine"}\n'
    'Is the chicken coop safe? door = "open", sun = "set"\n'
    '{"finding":"The coop is open after dark, so it is not safe.","conclusion":"there is a problem"}'
)
VERDICT = Answer(
    "verdict",
    "Give the verdict.",
    {
        "type": "object",
        "properties": {"finding": {"type": "string"}, "conclusion": {"type": "string", "enum": list(_STATUSES)}},
        "required": ["finding", "conclusion"],
    },
    temperature=0,
    constrained=True,
)


def can_be_asked_alone(question: Question) -> bool:
    return bool(question.members if question.by_member else question.values)


@dataclass(frozen=True, slots=True)
class CallSubject:
    """What one call is about: a check, or one of its members. The form has room for only one problem."""

    question: Question
    key: str
    values: str


def parts_of(questions: Sequence[Question]) -> list[CallSubject]:
    return [CallSubject(each, key, values) for each in questions for key, values in each.members or [("", each.values)]]


def task_text(question: Question) -> str:
    """Without the open alerts, which a small model repeats whatever the values say."""
    return f"{question.name}: {question.prompt.strip()}"


def read_answer(answer: Mapping[str, Any] | None, part: CallSubject) -> list[Verdict]:
    given, question = answer or {}, part.question
    entry = {"status": _STATUSES.get(given.get("conclusion", ""), "unknown"), "message": given.get("finding")}
    verdict = replace(read_verdict(entry, question), key=part.key)
    if verdict.status == "alert" and not part.key and len(question.open_alerts) > 1:
        # Opened by another model. Nothing says which of them has ended.
        return [Verdict("alert", message, key) for key, message in question.open_alerts]
    return [verdict]
