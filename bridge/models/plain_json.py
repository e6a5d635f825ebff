"""JSON from a model, made safe to store and publish."""

import json
import math
from collections.abc import Iterator
from typing import Any

from bridge.util.text import encodable

DEEPEST = 40
MAX_ATTEMPTS = 200

# Small models put real line breaks into strings.
_DECODER = json.JSONDecoder(strict=False)


def parse(text: str) -> Any:
    """Raises ValueError."""
    try:
        return _plain(_DECODER.decode(text))
    except RecursionError:
        raise ValueError(f"nested deeper than {DEEPEST} levels") from None


def objects_in(text: str) -> Iterator[tuple[int, int, dict[str, Any]]]:
    """Each outermost JSON object among other text, with its start and end."""
    position = 0
    for _ in range(MAX_ATTEMPTS):
        if (start := text.find("{", position)) < 0:
            return
        try:
            found, position = _DECODER.raw_decode(text, start)
            yield start, position, _plain(found)
        except (ValueError, RecursionError):
            position = start + 1


def _plain(value: Any, depth: int = 0) -> Any:
    if depth > DEEPEST:
        raise ValueError(f"nested deeper than {DEEPEST} levels")
    if isinstance(value, dict):
        return {_plain(key): _plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item, depth + 1) for item in value]
    if isinstance(value, str):
        return encodable(value)  # A reply may be cut inside an emoji.
    return None if isinstance(value, float) and not math.isfinite(value) else value
