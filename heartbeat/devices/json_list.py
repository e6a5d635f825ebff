"""Reads a long JSON list an entry at a time, so that other work goes on in between."""

import io
import json
import re
from collections.abc import Iterator
from typing import Any

# As one text, the list would take up to four times its size again.
WINDOW_CHARS = 128 * 1024
_SPACE = re.compile(r"\s*")


def entries(payload: bytes) -> Iterator[Any]:
    """Raises ValueError if it is no JSON list."""
    reader = _Reader(payload)
    if not reader.take("["):
        raise ValueError("it is not a JSON list")
    while not reader.take("]"):
        yield reader.value()
        reader.take(",")


class _Reader:
    def __init__(self, payload: bytes) -> None:
        self._file = io.TextIOWrapper(io.BytesIO(payload), encoding="utf-8-sig", errors="replace", newline="")
        self._decoder = json.JSONDecoder()
        self._text = ""
        self._position = 0
        self._dropped = 0

    def take(self, sign: str) -> bool:
        self._skip_space()
        found = self._text.startswith(sign, self._position)
        self._position += found
        return found

    def value(self) -> Any:
        while True:
            try:
                value, self._position = self._decoder.raw_decode(self._text, self._position)
            except (ValueError, RecursionError):
                if not self._read_more():
                    raise ValueError(f"its JSON is broken after character {self._dropped + self._position}") from None
            else:
                return value

    def _skip_space(self) -> None:
        """It leaves a window's length ahead, so that no number is cut in two."""
        while True:
            space = _SPACE.match(self._text, self._position)
            self._position = space.end() if space else self._position
            if len(self._text) - self._position >= WINDOW_CHARS or not self._read_more():
                return

    def _read_more(self) -> bool:
        more = self._file.read(max(WINDOW_CHARS, len(self._text) - self._position))
        if more:
            self._dropped += self._position
            self._text, self._position = self._text[self._position :] + more, 0
        return bool(more)
