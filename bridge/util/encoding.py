"""JSON as it goes over the wire."""

import json
import re
from typing import Any

DEEPEST_JSON = 32

_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
_SURROGATE = re.compile("[\ud800-\udfff]")


def to_json(value: object) -> str:
    """Always valid as UTF-8: a model or a payload can hold half a surrogate pair."""
    text = _encode(value)
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def from_json(payload: bytes | str) -> Any:
    """Raises ValueError for all that is not plain JSON of a sane depth."""
    try:
        value = json.loads(payload, parse_constant=_refuse_constant, parse_float=_finite)
    except RecursionError:
        raise ValueError(f"it is nested more than {DEEPEST_JSON} levels deep") from None
    _check(value, 0)
    return value


def _refuse_constant(name: str) -> float:
    raise ValueError(f"{name} is not a JSON number")


def _finite(digits: str) -> float:
    return number if abs(number := float(digits)) < 1e30 else _refuse_constant(digits[:30])


def _check(value: object, depth: int) -> None:
    if depth > DEEPEST_JSON:
        raise ValueError(f"it is nested more than {DEEPEST_JSON} levels deep")
    if isinstance(value, dict | list):
        for item in (*value, *value.values()) if isinstance(value, dict) else value:
            _check(item, depth + 1)
    elif isinstance(value, str) and _SURROGATE.search(value):
        raise ValueError("it holds half a surrogate pair, which is not text")
