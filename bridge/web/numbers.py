"""The numbers of a check that the page offers to change, and the change that a form asks for."""

import hashlib
import re
from dataclasses import dataclass

from bridge.config import rules
from bridge.operations.table import Data, RequestError
from bridge.util.redaction import HIDDEN
from bridge.web.client import Fields
from cron.duration import format_duration

MAX_NUMBERS = 12

_RULES = {"when": "Alert when", "arm_when": "Only after", "clear_when": "Clear when"}
_WAITS = {"for": "For at least", "clear_for": "Clear after"}
# Quoted text is matched too, so that the digits in it are passed over. A minus after a value is a subtraction.
_TOKEN = re.compile(
    r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|[\w)\]]\s*-(?=[0-9])"""
    r"|(?<![\w.])(?P<number>-?[0-9]+(?:\.[0-9]+)?)(?![\w.])"
)
_NUMBER = re.compile(r"([-+]?)0*([0-9]{1,15}(?:\.[0-9]{1,15})?)")


@dataclass(frozen=True, slots=True)
class Field:
    name: str
    value: str
    after: str = ""
    """The text up to the next field."""


@dataclass(frozen=True, slots=True)
class EditableLine:
    key: str
    label: str
    before: str
    fields: list[Field]


def lines_of(definition: Data) -> list[EditableLine]:
    """A rule that holds a secret is left out, since what is shown of it could not be written back."""
    lines = []
    for key, label in _RULES.items():
        source = str(definition.get(key) or "")
        numbers = [found for found in _TOKEN.finditer(source) if found["number"]][:MAX_NUMBERS]
        if numbers and HIDDEN not in source:
            ends = [*(found.start() for found in numbers[1:]), len(source)]
            fields = [
                Field(f"{key}.{index}", found[0], source[found.end() : end])
                for index, (found, end) in enumerate(zip(numbers, ends, strict=True))
            ]
            lines.append(EditableLine(key, label, source[: numbers[0].start()], fields))
    for key, label in _WAITS.items():
        is_offered = key in definition or (key == "for" and definition.get("tell") != "each")
        if definition.get("when") and is_offered and HIDDEN not in str(definition.get(key)):
            lines.append(EditableLine(key, label, "", [Field(key, _wait(definition.get(key)))]))
    return lines


def version_of(definition: Data) -> str:
    return hashlib.sha256(ascii(lines_of(definition)).encode()).hexdigest()[:16]


def changes_of(definition: Data, form: Fields) -> Data:
    """Only the keys that differ. One that is None is to be removed."""
    if form.get("version") != version_of(definition):
        raise RequestError("the check has been changed meanwhile; look at its numbers again")
    changes: Data = {}
    for line in lines_of(definition):
        typed = [form.get(field.name, field.value).strip() for field in line.fields]
        if typed == [field.value for field in line.fields]:
            continue
        if line.key in _WAITS:
            changes[line.key] = typed[0] or None
        else:
            parts = (_number(text) + field.after for text, field in zip(typed, line.fields, strict=True))
            changes[line.key] = line.before + "".join(parts)
    return changes


def _wait(value: object) -> str:
    return format_duration(rules.duration(value)) if isinstance(value, dict) else str(value or "")


def _number(text: str) -> str:
    if not (found := _NUMBER.fullmatch(text.replace("−", "-"))):
        raise RequestError(f"'{text[:40]}' is not a number such as 20 or -12.5")
    return found[1].removeprefix("+") + found[2]
