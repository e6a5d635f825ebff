"""The form that the model fills, and its comparison with what the words support.

The instructions never vary, so that a server can keep them in its cache.
"""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

from heartbeat.judging.answer import Answer
from heartbeat.suggestions.words.conditions import Trigger
from heartbeat.suggestions.words.home import Subject

_MAX_LABEL_CHARACTERS = 60
_TESTS = (
    *("above", "below", "between", "outside", "open", "closed", "detected", "absent", "offline", "online"),
    *("rises", "falls", "unchanged", "finished"),
)
INSTRUCTIONS = """Say in which state of each sensor the owner wants an alert. If the wish says how things must be, \
alert on the opposite. Give [] if the sensors cannot tell.
Wish: The shed must stay closed
1 Shed contact
{"alert":[{"n":1,"is":"open"}]}
Wish: Keep the tank above 40
1 Tank temperature
{"alert":[{"n":1,"is":"below"}]}
Wish: The attic must not exceed 35
1 Attic temperature
{"alert":[{"n":1,"is":"above"}]}
Wish: It should be between 5 and 9
1 Shed humidity
{"alert":[{"n":1,"is":"outside"}]}
Wish: Tell me of smoke while nothing moves
1 any smoke
2 Den motion
{"alert":[{"n":1,"is":"detected"},{"n":2,"is":"absent"}]}"""

Choices = Sequence[Sequence[Trigger]]
"""For each clause, the conditions that its words support."""


def form_for(choices: Choices) -> Answer:
    """It has room only for the sensors and the clauses that there are, because a small model fills all the room."""
    numbers = list(range(1, len(_subjects(choices)) + 1))
    entry = {
        "type": "object",
        "properties": {"n": {"type": "integer", "enum": numbers}, "is": {"enum": list(_TESTS)}},
        "required": ["n", "is"],
    }
    room = sum(2 if any(each.test == "outside" for each in conditions) else 1 for conditions in choices)
    entries = {"type": "array", "items": entry, "maxItems": room}
    schema = {"type": "object", "properties": {"alert": entries}, "required": ["alert"]}
    return Answer("rule", "When to alert.", schema, temperature=0, constrained=True)


def prompt_for(text: str, choices: Choices) -> str:
    lines = [f"Wish: {text}"]
    for number, subject in enumerate(_subjects(choices), start=1):
        kind = {"open": "contact", "online": "connection"}.get(subject.type, subject.type.replace("_", " "))
        lines.append(f"{number} {' '.join(subject.label.split())[:_MAX_LABEL_CHARACTERS]} {kind}")
    return "\n".join(lines)


def second_prompt(prompt: str, form: Mapping[str, Any]) -> str:
    """It does not say what code read, so that an agreement still means something."""
    said = ", ".join(f"{entry['n']} {entry['is']}" for entry in form["alert"]) or "[]"
    return f"{prompt}\n'{said}' seems wrong. Which state is the problem?"


def agreed(form: Mapping[str, Any], choices: Choices) -> Sequence[Trigger] | None:
    """The one reading that has all of the form and nothing else."""
    subjects = dict(enumerate(_subjects(choices), start=1))
    entries = {(subjects.get(entry["n"]), entry["is"]) for entry in form["alert"]}
    fitting = [reading for reading in product(*choices) if _fits(reading, entries)]
    return fitting[0] if len(fitting) == 1 else None


def names_of(condition: Trigger) -> tuple[str, ...]:
    """What the form may call it. The first is the plainest."""
    direction = "above" if condition.operator.startswith(">") else "below"
    match condition.test:
        case "state":
            tally = ("above" if condition.count_operator.startswith(">") else "below",) if condition.over_span else ()
            return (*_state_names(condition), *tally)
        case "limit" | "usual" | "from usual":
            return (direction, "rises" if direction == "above" else "falls")
        case "finished":
            return ("finished", "below", "falls")
        case "changes":
            return ("rises", "falls")
        case "silent":
            return ("offline", "absent", "unchanged")
    return (condition.test,)


def _state_names(condition: Trigger) -> tuple[str, ...]:
    when_true, when_false = {
        "open": (("open",), ("closed",)),
        "online": (("online",), ("offline", "absent")),
        "battery_low": (("below", "detected", "falls"), ("above",)),
    }.get(condition.subject.type, (("detected",), ("absent",)))
    return when_true if condition.state else when_false


def _subjects(choices: Choices) -> list[Subject]:
    return list(dict.fromkeys(condition.subject for conditions in choices for condition in conditions))


def _fits(reading: Sequence[Trigger], entries: set[tuple[Subject | None, str]]) -> bool:
    said = _with_both_ends(entries)
    allowed = [_with_both_ends({(each.subject, name) for name in names_of(each)}) for each in reading]
    is_covered = all(
        names <= said if each.test == "outside" else names & said for each, names in zip(reading, allowed, strict=True)
    )
    return is_covered and said <= set().union(*allowed)


def _with_both_ends(entries: set[tuple[Subject | None, str]]) -> set[tuple[Subject | None, str]]:
    return {
        (subject, end) for subject, name in entries for end in (("above", "below") if name == "outside" else [name])
    }
