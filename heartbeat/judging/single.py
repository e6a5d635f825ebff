"""One check a call, for a small model: it says what it sees before it decides, and code does the bookkeeping."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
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


def parts_of(questions: Sequence[Question]) -> list[tuple[str, Question]]:
    """Returns a question for each check or member, with its key, since the form has room for only one problem."""
    parts = ((each, *member) for each in questions for member in each.members or [("", each.values)])
    return [(key, replace(question, values=values)) for question, key, values in parts]


def task_text(question: Question) -> str:
    """Words the check without its open alerts, which a small model repeats whatever the values say."""
    return f"{question.name}: {question.prompt.strip()}"


def read_answer(answer: Mapping[str, Any] | None, key: str, question: Question) -> list[Verdict]:
    given = answer or {}
    entry = {"status": _STATUSES.get(given.get("conclusion", ""), "unknown"), "message": given.get("finding")}
    verdict = replace(read_verdict(entry, question), key=key)
    if verdict.status == "alert" and not key and len(question.open_alerts) > 1:
        # Opened by another model. Nothing says which of them has ended.
        return [Verdict("alert", message, key) for key, message in question.open_alerts]
    return [verdict]
