"""JSON objects amid a model's prose."""

import json
from collections.abc import Iterator
from typing import Any

from bridge.util.encoding import sanitize

MAX_ATTEMPTS = 200

# Small models put real line breaks into strings.
_DECODER = json.JSONDecoder(strict=False)


def objects_in(text: str) -> Iterator[tuple[int, int, dict[str, Any]]]:
    """Each outermost JSON object among other text, with its start and end."""
    position = 0
    for _ in range(MAX_ATTEMPTS):
        if (start := text.find("{", position)) < 0:
            return
        try:
            found, position = _DECODER.raw_decode(text, start)
            yield start, position, sanitize(found)
        except (ValueError, RecursionError):
            position = start + 1
