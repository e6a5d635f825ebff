"""Bounding text. Take secrets out first: half of one is not found any more."""

import re
import unicodedata


def shorten(text: str, max_characters: int) -> str:
    if len(text) <= max_characters:
        return text
    return f"{text[:max_characters]}\n[cut: {len(text) - max_characters} more characters]"


def one_line(text: str, max_characters: int) -> str:
    line = " ".join(text.split(maxsplit=max_characters))
    return line if len(line) <= max_characters else f"{line[: max_characters - 1]}…"


def first_words(text: str) -> str:
    """The readable part of a job's id. It is empty for text without Latin letters or digits."""
    unaccented = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text[:200]))
    return "-".join(re.findall(r"[a-z0-9]+", unaccented.lower())[:4])[:32].strip("-")
