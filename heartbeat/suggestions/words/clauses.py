"""Splits a sentence into its conditions, and settles whether each says a wish or an alarm."""

import itertools
from dataclasses import dataclass, field
from typing import Literal

from heartbeat.suggestions.words.refusal import NoRule
from heartbeat.suggestions.words.tokens import Token, text_of

MAX_CONDITIONS = 4

Mood = Literal["alarm", "wish", "neutral"]
"""Whether a clause says what to be told of, what should be so, or does not show which."""

BORDERS = ("if", "while", "and", "or", "comma", "stop")
_STATEMENTS = ("type", "level", "silent", "change", "compare", "count", "finished")
_OF_A_SUBJECT = ("name", "device", "any", "all")
_MEASURED = ("temperature", "humidity", "co2", "power")
_FRAME = ("tell", "must", "check")


@dataclass(slots=True)
class Clause:
    opener: str
    tokens: list[Token] = field(default_factory=list)
    mood: Mood = "neutral"

    def has(self, *tags: str) -> bool:
        return any(token.tag in tags for token in self.tokens)

    def only(self, *tags: str) -> list[Token]:
        return [token for token in self.tokens if token.tag in tags]


def _split(tokens: list[Token]) -> list[Clause]:
    clauses = [Clause("")]
    for token in tokens:
        clause = clauses[-1]
        if token.tag not in BORDERS:
            clause.tokens.append(token)
        elif not clause.tokens:
            is_weaker = token.tag in ("comma", "stop") or clause.opener in ("and", "or")
            clause.opener = clause.opener if is_weaker else token.tag
        elif token.tag != "comma" or clause.has(*_STATEMENTS, "tell"):
            clauses.append(Clause(token.tag))
    return [clause for clause in clauses if clause.tokens]


def clauses_of(tokens: list[Token]) -> list[Clause]:
    """Those that state a condition."""
    found: list[Clause] = []
    for clause in _split(tokens):
        if clause.has(*_STATEMENTS, "name"):
            found.append(clause)
        elif found and clause.has("duration") and not clause.has(*_FRAME):
            found[-1].tokens += clause.tokens
        elif not clause.has(*_FRAME) or len(clause.only(*_FRAME)) < len(clause.tokens):
            raise NoRule(f"the rule would leave out '{text_of(clause.tokens)}'")
    found = _with_topic(found)
    if not any(clause.has(*_STATEMENTS) for clause in found):
        raise NoRule("that names no state or limit of a device; say it like 'Tell me if the freezer is above -12 °C'")
    if len(found) > MAX_CONDITIONS:
        raise NoRule(f"that has more than {MAX_CONDITIONS} conditions; make several sentences of it")
    _share_words(found)
    _set_moods(found, {token.tag for token in tokens})
    return found


def _with_topic(clauses: list[Clause]) -> list[Clause]:
    """ "Check the freezer and tell me if it is above -12" is one condition, as is "The fridge must tell me if …"."""
    if len(clauses) < 2 or clauses[0].opener or clauses[1].has("name"):
        return clauses
    topic, first = clauses[:2]
    is_topic = topic.has("check") or (topic.has("tell") and first.opener == "if")
    states = {token.detail for token in topic.only("type")} - {token.detail for token in first.only("type")}
    has_state = bool(states - {*_MEASURED, "battery"}) and not topic.has("device")  # "smoke", not "smoke alarm"
    if not is_topic or has_state or topic.has("level", "compare", "off", "not", "duration"):
        return clauses
    return [Clause("if", [token for token in topic.tokens if token.tag not in _FRAME] + first.tokens), *clauses[2:]]


def _share_words(clauses: list[Clause]) -> None:
    """ "The fridge or the freezer is open" has one statement for two, and "above 30 or below 10" one subject."""
    for index, clause in enumerate(clauses):
        if clause.has(*_STATEMENTS):
            continue
        later = index + 1 < len(clauses) and clauses[index + 1].opener in ("and", "or")
        if not later and not (index and clause.opener in ("and", "or")):
            raise NoRule(f"what about '{text_of(clause.only('name'))}'? The sentence gives it no state or limit")
        other = clauses[index + 1 if later else index - 1]
        skipped = (*_OF_A_SUBJECT, *(["not", "none"] if clause.has("not") else []))
        clause.tokens += [token for token in other.tokens if token.tag not in skipped]
        if later and clause.has("must") and not other.has("must"):
            other.tokens += clause.only("must", "not", "none")
    for before, clause in itertools.pairwise(clauses):
        is_of_its_own = any(token.detail not in (*_MEASURED, "open") for token in clause.only("type"))
        if not clause.has(*_OF_A_SUBJECT) and (not is_of_its_own or before.has("name")):
            clause.tokens += before.only(*_OF_A_SUBJECT)
            if not clause.has("type") and before.has("level") and not any(each.detail for each in clause.only("level")):
                clause.tokens += before.only("type")


def _set_moods(clauses: list[Clause], tags: set[str]) -> None:
    for index, clause in enumerate(clauses):
        before = clauses[index - 1] if index else None
        if clause.has("must") and (clause.opener in ("if", "while") or clause.has("tell")):
            if clause.opener or not clause.has("tell") or clause.has("not", "never"):
                raise NoRule("is that what you want, or what you want to be told of? Say 'Tell me if …'")
            clause.mood = "alarm"
        elif clause.has("must"):
            clause.mood = "wish"
        elif before and clause.opener in ("and", "or") and not clause.has("tell"):
            clause.mood = before.mood
            if before.mood == "wish" and before.has("not", "never") and not clause.has("not", "never"):
                if clause.opener == "and":
                    raise NoRule("how far does the negation reach? Say 'Tell me if …'")
                clause.tokens += before.only("not", "never")[:1]
        elif clause.opener in ("if", "while") or clause.has("tell"):
            clause.mood = "alarm"
        elif "if" in tags and not clause.has("check"):
            raise NoRule(f"'{text_of(clause.tokens)}' reads as an action, and a check only tells you")
        elif "tell" in tags and "if" not in tags and not clause.has("check"):
            clause.mood = "alarm"


def joint_of(clauses: list[Clause]) -> Literal["and", "or"]:
    joints = set()
    for before, clause in itertools.pairwise(clauses):
        if before.mood == clause.mood == "wish":
            # Each wish that is broken is a reason to tell, unless either of two would do.
            joints.add("and" if clause.opener == "or" and not clause.has("not", "never") else "or")
        elif clause.opener in ("if", "while") or (clause.opener == "comma" and clause.mood == "wish"):
            joints.add("and")
        elif clause.opener in ("and", "or") and before.mood == clause.mood != "neutral" and not clause.has("tell"):
            if clause.opener == "or" and before.has("not", "never"):
                raise NoRule("how far does the negation reach? Make a sentence of each condition")
            joints.add(clause.opener)
        else:
            raise NoRule("that reads as several wishes; give one at a time, or join conditions with 'and' or 'or'")
    if len(joints) > 1:
        raise NoRule("that mixes 'and' with 'or', which can be read in two ways; make several sentences of it")
    return "or" if "or" in joints else "and"
