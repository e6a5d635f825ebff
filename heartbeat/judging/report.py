"""The `report` mode's prompt, and the reading of its answer."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from cron.language import _
from cron.text import encodable
from heartbeat.check import PROSE_ID, slug
from heartbeat.judging.answer import Answer
from heartbeat.judging.silence import is_misspelt_token, read_tokens, strip_reasoning, unusable

STATUSES = ("ok", "alert", "notice", "unknown")
MAX_VERDICTS = 100
_MAX_KEY_LENGTH = 200
_MAX_QUOTE_LENGTH = 200
_MIN_ECHO_WORDS = 6

INSTRUCTIONS = (
    "Judge each check, then call `report` with an entry for each. Status: ok; alert, a problem that lasts; "
    "notice, something to tell once; unknown, if you cannot tell. Alerts and notices need a short message for the "
    "user and a short key that names the problem. Repeat an open alert with its key for as long as it lasts. "
    "Do not repeat what was told, and give what is new a new key."
)
REPORT = Answer(
    "report",
    "Give the verdicts.",
    {
        "type": "object",
        "properties": {
            "checks": {
                "type": "array",
                "items": {
                    "type": "object",
                    "properties": {
                        "check": {"type": "string", "description": "Its id"},
                        "status": {"type": "string", "enum": list(STATUSES)},
                        "message": {"type": "string"},
                        "key": {"type": "string"},
                    },
                    "required": ["check", "status"],
                },
            }
        },
        "required": ["checks"],
    },
)


@dataclass(frozen=True, slots=True)
class Question:
    """One check, as the model sees it."""

    id: str
    prompt: str
    values: str = ""
    name: str = ""
    open_alerts: tuple[tuple[str, str], ...] = ()
    """Key and message."""
    told: tuple[tuple[str, str, str], ...] = ()
    """The age, key and message of its last notices."""
    by_member: bool = False
    members: tuple[tuple[str, str], ...] = ()
    """Key and values, if there are few enough to ask about each by itself."""


@dataclass(frozen=True, slots=True)
class Verdict:
    status: str
    message: str = ""
    key: str = ""
    could_not_tell: bool = False
    """The model itself said `unknown`, so asking again about the same values is of little use."""


def task_text(questions: Sequence[Question]) -> str:
    """Lists the checks in their authors' own words, which pass through no template."""
    return "\n\n".join(_section(question) for question in questions)


def data_text(questions: Sequence[Question]) -> str:
    return "\n".join(f"[{question.id}]\n{question.values}" for question in questions if question.values)


def _section(question: Question) -> str:
    name = "" if question.id.endswith(slug(question.name)) and question.name.isascii() else f" ({question.name})"
    lines = [f"Check `{question.id}`{name if question.name else ''}:", question.prompt.strip("\n")]
    if question.by_member:
        lines.append("As a key, use the name in brackets of the value concerned.")
    for key, message in question.open_alerts:
        lines.append(f"Open alert{f', key {_quoted(key)}' if key else ''}: {_quoted(message)}")
    for age, key, message in question.told:
        lines.append(f"Told {age} ago{f', key {_quoted(key)}' if key else ''}: {_quoted(message)}")
    return "\n".join(lines)


def _quoted(text: str) -> str:
    return json.dumps(text[:_MAX_QUOTE_LENGTH], ensure_ascii=False)


def read_report(answer: Mapping[str, Any] | None, questions: Sequence[Question]) -> dict[str, list[Verdict]]:
    """Returns at least one verdict for each question. Whatever cannot be read as `ok` for certain is not `ok`."""
    by_name = {slug(question.name): question for question in questions if question.name}
    by_name |= {slug(question.id): question for question in questions}
    verdicts: dict[str, list[Verdict]] = {question.id: [] for question in questions}
    entries = (answer or {}).get("checks")
    strays = []
    for entry in entries if isinstance(entries, list) else ():
        if not isinstance(entry, dict):
            continue
        name = _text(entry.get("check"))
        if question := next((each for each in questions if each.id == name), by_name.get(slug(name))):
            verdicts[question.id].append(read_verdict(entry, question))
        else:
            strays.append(entry)
    # Models name the items of a prose checklist as checks. A problem must not be lost for that.
    host = questions[0] if len(questions) == 1 else _prose_among(questions)
    keyed = ({**entry, "key": entry.get("key") or entry.get("check")} for entry in strays)
    news = [entry for entry in keyed if _text(entry.get("status")).lower() != "ok"]
    if host:
        verdicts[host.id] += [read_verdict(entry, host) for entry in news]
    for found in verdicts.values():
        found += [] if found else [Verdict("unknown", _("the model left it out of its report"))]
    if not host:
        # With no check to open an alert on, it is at least said once.
        homeless = (read_verdict(entry, questions[0]) for entry in news)
        said = (each for each in homeless if each.status != "unknown")
        verdicts[questions[0].id] += [Verdict("notice", each.message or each.key, each.key) for each in said]
    return {id_: _capped(list(dict.fromkeys(found))) for id_, found in verdicts.items()}


def _prose_among(questions: Sequence[Question]) -> Question | None:
    """Finds the check `checklist`, also behind the prefix that all checks of a further heartbeat have."""
    checks = [question for question in questions if question.name or question.id == PROSE_ID]
    for question in sorted(checks, key=lambda each: len(each.id)):
        prefix = question.id.removesuffix(PROSE_ID)
        is_shared = prefix.endswith("-") and all(each.id.startswith(prefix) for each in checks)
        if question.id == PROSE_ID or (prefix != question.id and is_shared):
            return question
    return None


def _capped(verdicts: list[Verdict]) -> list[Verdict]:
    if len(verdicts) <= MAX_VERDICTS:
        return verdicts
    weightiest = sorted(verdicts, key=lambda verdict: verdict.status == "ok")
    if weightiest[MAX_VERDICTS].status == "ok":
        return weightiest[:MAX_VERDICTS]
    return [*weightiest[:MAX_VERDICTS], Verdict("unknown", f"the model gave more than {MAX_VERDICTS} verdicts")]


def read_verdict(entry: Mapping[str, Any], question: Question) -> Verdict:
    status = _text(entry.get("status")).lower()
    message = read_tokens(strip_reasoning(_text(entry.get("message")))).text
    if status not in STATUSES:
        return Verdict("unknown", f"the model's status '{status[:40]}' is not one of {', '.join(STATUSES)}")
    if status != "ok" and (problem := unusable(message, question.prompt if "\n" in question.prompt.strip() else "")):
        return Verdict("unknown", problem)
    if status == "ok" and _repeats_the_question(message, question.prompt):
        return Verdict("unknown", _("the model only repeated the check, which is no verdict"))
    if status == "notice" and not message:
        return Verdict("unknown", _("the model gave a notice without a message"))
    if status == "unknown":
        message = ": ".join(filter(None, [_("the model could not tell"), message[:300]]))
    return Verdict(status, message, _text(entry.get("key")).strip("#")[:_MAX_KEY_LENGTH], status == "unknown")


def _repeats_the_question(message: str, prompt: str) -> bool:
    """Tells whether a small model only copied the check's words. A short "Door shut" can be a real answer."""
    asks = message.endswith(("?", "？")) or len(message.split()) >= _MIN_ECHO_WORDS
    return asks and _letters(message) in {_letters(each) for each in (prompt, *prompt.splitlines())} - {""}


def match_key(key: str, known: Sequence[str]) -> str:
    """Returns the known key that the model meant, if it only spelt it differently."""
    if key in known:
        return key
    return next((each for each in known if each and _letters(each) == _letters(key)), key)


def _letters(key: str) -> str:
    return re.sub(r"[\W_]+", "", key.casefold())


def _text(value: object) -> str:
    return "" if value is None else encodable(str(value).strip())


def worth_remembering(text: str, answer: Mapping[str, Any] | None, questions: Sequence[Question]) -> str | None:
    """Returns what the session keeps of a turn. Later beats pay for it, so a quiet one leaves nothing."""
    if answer is None:
        reading = read_tokens(strip_reasoning(text))
        says_nothing = reading.silent or is_misspelt_token(reading.text) or unusable(reading.text)
        return None if says_nothing else reading.text[:2000] or None
    reported = read_report(answer, questions)
    known = {question.id for question in questions if question.open_alerts}
    news = [(id_, each) for id_, verdicts in reported.items() for each in verdicts]
    lines = [
        f"{id_}: {verdict.message[:_MAX_QUOTE_LENGTH]}"
        for id_, verdict in news
        if verdict.status == "notice" or (verdict.status == "alert" and id_ not in known)
    ]
    return "\n".join(lines[:10]) or None
