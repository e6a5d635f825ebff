"""How the past keeps and compares a value that is no number."""

import hashlib
import json
from functools import lru_cache
from typing import Any

from heartbeat.values.payload import untyped

MAX_STATE_LENGTH = 255


def as_state(value: Any) -> Any:
    """Of a list, a mapping or a long text, only as much as tells a change."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str) and len(value) <= MAX_STATE_LENGTH:
        return _shared(str(value), type(value))
    return "#" + hashlib.sha256(json.dumps(untyped(value), sort_keys=True).encode()).hexdigest()[:16]


@lru_cache(maxsize=1024)
def _shared(text: str, kind: type[str]) -> str:
    return kind(text)


def same_state(one: Any, other: Any) -> bool:
    if isinstance(one, str) and isinstance(other, str):
        return one.casefold() == other.casefold()
    return one is other
