"""Bounding text. Take secrets out first: half of one is not found any more."""

import re
import unicodedata

from cron.text import encodable as encodable


def shorten(text: str, longest: int) -> str:
    if len(text) <= longest:
        return text
    return f"{text[:longest]}\n[cut: {len(text) - longest} more characters]"


def one_line(text: str, longest: int) -> str:
    line = " ".join(text.split(maxsplit=longest))
    return line if len(line) <= longest else f"{line[: longest - 1]}…"


def first_words(text: str) -> str:
    """The readable part of a job's id. It is empty for text without Latin letters or digits."""
    unaccented = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text[:200]))
    return "-".join(re.findall(r"[a-z0-9]+", unaccented.lower())[:4])[:32].strip("-")
