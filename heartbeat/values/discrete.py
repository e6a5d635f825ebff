"""How the past keeps and compares a value that is no number."""

import hashlib
import json
from functools import lru_cache
from typing import Any

from heartbeat.values.payload import untyped

MAX_STATE_LENGTH = 255
_STATE_OF_THE_WHOLE = "#"


def as_state(value: Any) -> Any:
    """Of a list, a mapping or a long text, only as much as tells a change."""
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
