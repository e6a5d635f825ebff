"""JSON as it goes over the wire."""

import json
import math
from typing import Any

from cron.text import encodable

MAX_JSON_DEPTH = 32

_TOO_DEEP = f"it is nested more than {MAX_JSON_DEPTH} levels deep"
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def to_json(value: object) -> str:
    return encodable(_encode(value))


def from_json(payload: bytes | str, *, lenient: bool = False) -> Any:
    """Raises ValueError for all that is not plain JSON of a sane depth.

    `lenient` is for a model's JSON: it takes line breaks inside strings, and repairs what `sanitize` can.
    """
    try:
        if lenient:
            return sanitize(json.loads(payload, strict=False))
        return sanitize(json.loads(payload, parse_constant=_refuse_number, parse_float=_finite), repair=False)
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None


def sanitize(value: Any, *, repair: bool = True, depth: int = 0) -> Any:
    """Makes parsed JSON fit to store and publish: NaN and infinity become None, and text becomes encodable."""
    if depth > MAX_JSON_DEPTH:
        raise ValueError(_TOO_DEEP)
    if isinstance(value, dict):
        keys, items = (sanitize(list(each), repair=repair, depth=depth) for each in (value, value.values()))
        return dict(zip(keys, items, strict=True))
    if isinstance(value, list):
        return [sanitize(item, repair=repair, depth=depth + 1) for item in value]
    if isinstance(value, str):
        text = encodable(value)
        if text != value and not repair:
            raise ValueError("it holds half a surrogate pair, which is not text")
        return text
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _refuse_number(name: str) -> float:
    raise ValueError(f"{name} is not a JSON number")


def _finite(digits: str) -> float:
    number = float(digits)
    return number if abs(number) < 1e30 else _refuse_number(digits[:30])
