"""Bounding text, and marking it as data."""

import re

_FENCE = re.compile(r"<(?=\s{0,8}/?\s{0,8}data\b)", re.IGNORECASE)


def shorten(text: str, longest: int) -> str:
    if len(text) <= longest:
        return text
    return f"{text[:longest]}\n[cut: {len(text) - longest} more characters]"


def one_line(text: str, longest: int) -> str:
    line = " ".join(text[: longest * 4].split())
    return line if len(line) <= longest and len(text) <= longest * 4 else f"{line[: longest - 1]}…"


def defuse(data: str) -> str:
    """Data that cannot close the `<data>` fence around it."""
    return _FENCE.sub("&lt;", data)


def encodable(text: str) -> str:
    """JSON can carry half of a surrogate pair, which no file, topic or request can."""
    return text.encode(errors="replace").decode()
