"""The numbers of a check that the page offers to change, and the change that a form asks for."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass

from bridge.config import rules
from bridge.operations.table import Data, RequestError
from bridge.util.redaction import HIDDEN
from cron.duration import format_duration

MAX_NUMBERS = 12

_RULES = {"when": "Alert when", "arm_when": "Only after", "clear_when": "Clear when"}
_WAITS = {"for": "For at least", "clear_for": "Clear after"}
# Quoted text is matched too, so that the digits in it are passed over. A minus after a value is a subtraction.
_TOKEN = re.compile(
    r"today_at\('(?P<time>[0-9]{2}:[0-9]{2})'\)|"
    r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|[\w)\]]\s*-(?=[0-9])"""
    r"|(?<![\w.])(?P<number>-?[0-9]+(?:\.[0-9]+)?)(?![\w.])"
)
_NUMBER = re.compile(r"([-+]?)0*([0-9]{1,15}(?:\.[0-9]{1,15})?)")
_TIME = re.compile(r"([01][0-9]|2[0-3]):[0-5][0-9]")
# A template's tags are matched too, so that the digits in them are passed over.
_QUOTED = re.compile(r"(?s)\{[{%].*?[%}]\}|(?:(?<=above )|(?<=below )|(?<=than ))-?[0-9]+(?:\.[0-9]+)?")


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
        numbers = [found.span(found.lastgroup) for found in _TOKEN.finditer(source) if found.lastgroup][:MAX_NUMBERS]
        if numbers and HIDDEN not in source:
            ends = [*(start for start, _ in numbers[1:]), len(source)]
            fields = [
                Field(f"{key}.{index}", source[start:stop], source[stop:end])
                for index, ((start, stop), end) in enumerate(zip(numbers, ends, strict=True))
            ]
            lines.append(EditableLine(key, label, source[: numbers[0][0]], fields))
    for key, label in _WAITS.items():
        is_offered = key in definition or (key == "for" and definition.get("tell") != "each")
        if definition.get("when") and is_offered and HIDDEN not in str(definition.get(key)):
            lines.append(EditableLine(key, label, "", [Field(key, _wait(definition.get(key)))]))
    return lines


def version_of(definition: Data) -> str:
    return hashlib.sha256(ascii(lines_of(definition)).encode()).hexdigest()[:16]


def changes_of(definition: Data, form: Mapping[str, str]) -> Data:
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
            values = [(field, _checked(text, field)) for text, field in zip(typed, line.fields, strict=True)]
            changes[line.key] = line.before + "".join(value + field.after for field, value in values)
            if line.key == "when":
                changes |= _reworded(definition, [(field.value, value) for field, value in values])
    return changes


def _reworded(definition: Data, numbers: list[tuple[str, str]]) -> Data:
    """Returns the name and the message, if they quote a number of the rule that has changed, as in "above 30"."""
    olds = [old for old, _ in numbers]
    moved = {old: new for old, new in numbers if olds.count(old) == 1}
    texts = {key: definition[key] for key in ("name", "message") if HIDDEN not in definition.get(key, HIDDEN)}
    reworded = {key: _QUOTED.sub(lambda found: moved.get(found[0], found[0]), text) for key, text in texts.items()}
    return {key: text for key, text in reworded.items() if text != texts[key]}


def _checked(text: str, field: Field) -> str:
    if ":" not in field.value:
        return _number(text)
    if not _TIME.fullmatch(time := text.zfill(5)):
        raise RequestError(f"'{text[:40]}' is not a time such as 22:30")
    return time


def _wait(value: object) -> str:
    return format_duration(rules.duration(value)) if isinstance(value, dict) else str(value or "")


def _number(text: str) -> str:
    if not (found := _NUMBER.fullmatch(text.replace("−", "-"))):
        raise RequestError(f"'{text[:40]}' is not a number such as 20 or -12.5")
    return found[1].removeprefix("+") + found[2]
