"""Bounding text, and marking it as data."""

import re

LONGEST_OUTPUT = 8000
"""Of one tool call, in characters."""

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


def page_of(text: str, offset: int) -> str:
    """A negative offset counts from the end. Take secrets out first: a page may end in the middle of one."""
    start = offset if offset >= 0 else max(len(text) + offset, 0)
    end = start + LONGEST_OUTPUT - 100
    more = f"\n[cut: {len(text) - end} more characters; go on with offset {end}]" if end < len(text) else ""
    return text[start:end] + more
