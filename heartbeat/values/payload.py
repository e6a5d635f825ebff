"""From the bytes of a message to a value that expressions can use and compare."""

import hashlib
import json
import math
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from cron.language import _
from cron.text import encodable

MAX_PAYLOAD_BYTES = 256 * 1024
MAX_PAYLOAD_DEPTH = 20

_TOO_DEEP = f"sent JSON nested deeper than {MAX_PAYLOAD_DEPTH} levels"
_NUMBER = re.compile(r"[-+]?(?:[0-9]{1,30}(?:\.[0-9]{0,30})?|\.[0-9]{1,30})(?:[eE][-+]?[0-9]{1,2})?")
_NO_VALUE = frozenset({"unavailable", "unknown", "null", "nan"})
_SWITCH_WORDS = {"on": True, "off": False, "true": True, "false": False}
MAX_STATE_LENGTH = 255
_STATE_OF_THE_WHOLE = "#"


class Switch(str):
    """`on`, `off`, `true` or `false` as text: equal to its text in any letter case, and also true or false."""

    __slots__ = ()

    def __bool__(self) -> bool:
        return _SWITCH_WORDS[self.lower()]

    def __eq__(self, other: object) -> bool:
        return self.lower() == other.lower() if isinstance(other, str) else bool(self) == other

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self.lower())


class NumericText:
    """A number that was sent as text such as "0042" or "1.10". It calculates as the number, and prints as sent."""

    text: str

    def __repr__(self) -> str:
        return self.text


class _IntText(NumericText, int):
    pass


class _FloatText(NumericText, float):
    pass


def is_number(value: Any) -> bool:
    """Returns False also for a boolean, and for a whole number too large to calculate with."""
    if isinstance(value, float):
        return True
    return isinstance(value, int) and not isinstance(value, bool) and value.bit_length() < 1000


def decode(payload: bytes) -> Any:
    """Returns JSON if it is JSON, else text. A ValueError says, as a phrase, what was sent instead."""
    try:
        return typed(_parse(payload))
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None


def decode_fields(payload: bytes, names: Iterable[str]) -> dict[str, Any] | None:
    """Returns only these keys of a JSON object, or None for any other payload. It raises as `decode` does."""
    try:
        data = _parse(payload)
        return {name: typed(data[name], 1) for name in names if name in data} if isinstance(data, dict) else None
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None


def _parse(payload: bytes) -> Any:
    if len(payload) > MAX_PAYLOAD_BYTES:
        raise ValueError(
            _("sent {size} bytes, more than the limit of {limit}", size=len(payload), limit=MAX_PAYLOAD_BYTES)
        )
    try:
        text = payload.decode().removeprefix("\ufeff").strip()
    except UnicodeDecodeError:
        raise ValueError(_("sent binary data")) from None
    if "\0" in text:
        raise ValueError(_("sent binary data"))
    try:
        return json.loads(text)
    except ValueError:
        if text.startswith(('{"', "[{")):
            raise ValueError(_("sent malformed JSON")) from None
        return text or None


def typed(data: Any, depth: int = 0) -> Any:
    """Turns numeric text into a number, `on`, `off` and the like into a Switch, and "no value" into None."""
    if isinstance(data, float):
        return data if math.isfinite(data) else None
    if isinstance(data, int):
        return data
    if isinstance(data, str):
        return _typed_text(data)
    if depth > MAX_PAYLOAD_DEPTH:
        raise RecursionError
    if isinstance(data, dict):
        return {encodable(str(key)): typed(value, depth + 1) for key, value in data.items()}
    if isinstance(data, list):
        return [typed(item, depth + 1) for item in data]
    return data


def _typed_text(text: str) -> Any:
    word = text.strip().lower()
    if word in _NO_VALUE:
        return None
    if word in _SWITCH_WORDS:
        return Switch(text.strip())
    if _NUMBER.fullmatch(word):
        return _number(text.strip())
    return encodable(text)


def _number(text: str) -> int | float:
    whole = text.lstrip("+-").isdecimal()
    number = int(text) if whole else float(text)
    if str(number) == text:
        return number
    as_sent = _IntText(number) if whole else _FloatText(number)
    as_sent.text = text
    return as_sent


def untyped(value: Any) -> Any:
    """Returns plain JSON data, which `typed` turns into the same value again."""
    if isinstance(value, dict):
        return {key: untyped(item) for key, item in value.items()}
    if isinstance(value, list):
        return [untyped(item) for item in value]
    return str(value) if isinstance(value, Switch | NumericText) else value


def pick(data: Any, field: str) -> Any:
    """Looks up a key, or a dotted path of keys and list positions. Raises LookupError."""
    if isinstance(data, dict) and field in data:
        return data[field]
    for step in field.split("."):
        if isinstance(data, dict):
            data = data[step]
        elif isinstance(data, list) and step.isdecimal():
            data = data[int(step)]
        else:
            raise KeyError(field)
    return data


def as_state(value: Any) -> Any:
    """Returns what the past keeps of a value that is no number. Of a large one, that is a digest."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str) and len(value) <= MAX_STATE_LENGTH:
        return _shared(str(value), type(value))
    if isinstance(value, dict) and str(value.get(_STATE_OF_THE_WHOLE)).startswith("#"):
        return value[_STATE_OF_THE_WHOLE]
    return "#" + hashlib.sha256(json.dumps(untyped(value), sort_keys=True).encode()).hexdigest()[:16]


def abridged(mapping: dict[str, Any]) -> dict[str, Any]:
    """Returns the short fields of a large mapping, which a replay can still read. It has the state of the whole."""
    short = {name: each for name, each in untyped(mapping).items() if len(json.dumps(each)) <= MAX_STATE_LENGTH}
    return short | {_STATE_OF_THE_WHOLE: as_state(mapping)}


@lru_cache(maxsize=1024)
def _shared(text: str, kind: type[str]) -> str:
    return kind(text)


def same_state(one: Any, other: Any) -> bool:
    if isinstance(one, str) and isinstance(other, str):
        return one.casefold() == other.casefold()
    return one is other
