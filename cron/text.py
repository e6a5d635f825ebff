"""Small tools for text, which both `heartbeat` and `bridge` need."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

TOKEN_IN_PATH = re.compile(r"(?<=/)(?=[^/]*\d)(?=[^/]*(?:[A-Za-z0-9]{20}|[0-9a-fA-F-]{36}))[^/]+")
"""A part of a path with a UUID or a long run of letters and digits, as the address of a webhook or a bot has."""


class Tagged(str):
    """Text from `!env_var` or `!secret`. It may be a password, so no error and no definition shows it."""

    __slots__ = ()


def encodable(text: str) -> str:
    """JSON can spell half of a surrogate pair, which no file, database or topic takes. It becomes '?'."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """Returns an ending for an error that names the closest known word, or "" if none is close."""
    names = {name.lower(): name for name in known}
    close = get_close_matches(word[:100].lower().strip(), names, n=1)
    return f"; did you mean '{names[close[0]]}'?" if close else ""
