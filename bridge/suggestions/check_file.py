"""The text of an accepted suggestion's file."""

import textwrap
from datetime import datetime

from bridge.config.folders import definition_text
from bridge.util.text import one_line
from heartbeat.suggestions.suggestion import Suggestion

_MAX_PARAGRAPH_CHARACTERS = 4000
_WIDTH = 100


def check_file_text(suggestion: Suggestion, accepted: datetime) -> str:
    paragraphs = [
        f"Accepted on {accepted:%Y-%m-%d} as: {suggestion.summary}",
        *([f"Why it was suggested: {suggestion.reason}"] if suggestion.reason else []),
        "Edit this file as you like, or delete it. A saved change takes effect at once.",
    ]
    return "#\n".join(map(_comment, paragraphs)) + "\n" + definition_text(dict(suggestion.definition), "check")


def _comment(paragraph: str) -> str:
    """A device's name may hold anything, and must not end the comment or make the file unreadable."""
    text = "".join(letter if letter.isprintable() else " " for letter in paragraph)
    lines = textwrap.wrap(one_line(text, _MAX_PARAGRAPH_CHARACTERS), _WIDTH, break_on_hyphens=False)
    return "".join(f"# {line}\n" for line in lines)
