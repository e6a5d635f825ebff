"""Bounding text. Take secrets out first: half of one is not found any more."""

import math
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
    """Returns the readable part of a job's id. It is empty for text without Latin letters or digits."""
    unaccented = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text[:200]))
    return "-".join(re.findall(r"[a-z0-9]+", unaccented.lower())[:4])[:32].strip("-")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def percent(share: float) -> str:
    """Words a share, rounded down so that 100 % means all of it."""
    return f"{math.floor(round(share * 1000, 6)) / 10:g} %"
