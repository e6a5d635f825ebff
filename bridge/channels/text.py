"""Fits a text to a service: cuts it into the parts that it takes, and keeps it from being read as markup."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable
from typing import NamedTuple

_CUT = "\n[cut: {:,} more characters]"
_JOINERS = "\u200d\ufe0f"
_INVISIBLE = "\u200b"
_CALL_TO_ALL = re.compile(r"(?i)(?<![a-z0-9])@(?=(?:everyone|here|channel|all|room)\b)|(?<=<)@")
_TAG = re.compile(r"<(?=[A-Za-z/@])")
# A backslash in a link would become part of its address.
_MARKDOWN = re.compile(
    r"(?P<link>https?://[^\s<>\[\]()*`|\\]+)|[\\*_~`|\[\]<]|(?<!\S)[#>]|^ *-(?=#|--)|^=(?==)", re.MULTILINE
)


class MessagePart(NamedTuple):
    text: str
    end: int | None
    """Where the next part starts in the message. None for the last."""


def next_part(
    message: str, sent: int, *, limit: int, max_parts: int, escape: Callable[[str], str] = str
) -> MessagePart:
    """Returns the part after the first `sent` characters. Escaped, it has at most `limit` bytes.

    Services count characters, UTF-16 units or bytes, and text never has fewer bytes than either of the others.
    """
    message, start = message.rstrip(), 0
    for _ in range(max_parts - 1):
        end = _end_of_part(message, start, limit, escape)
        if end == len(message):
            break
        if end > sent and (text := message[max(start, sent) : end].strip("\r\n").rstrip()):
            return MessagePart(escape(text), end)
        start = end
    start = max(start, sent)
    if _end_of_part(message, start, limit, escape) == len(message):
        return MessagePart(escape(message[start:].strip("\r\n")), None)
    end = _end_of_part(message, start, limit - len(escape(_CUT.format(len(message)))), escape)
    return MessagePart(escape(message[start:end].strip()) + escape(_CUT.format(len(message) - end)), None)


def _end_of_part(message: str, start: int, limit: int, escape: Callable[[str], str]) -> int:
    def size(length: int) -> int:
        return len(escape(message[start : start + length]).encode())

    left = len(message) - start
    if left <= limit and size(left) <= limit:
        return len(message)
    room = max(1, bisect_right(range(min(left, limit) + 1), limit, key=size) - 1)
    for gap in ("\n\n", "\n", ". ", "。", " "):
        if (found := message.rfind(gap, start + room // 2, start + room)) >= 0:
            return found + len(gap)
    end = min(start + room, len(message))
    while start + room // 2 + 1 < end < len(message) and _is_inside_a_grapheme(message, end):
        end -= 1
    return end


def _is_inside_a_grapheme(message: str, index: int) -> bool:
    return message[index] in _JOINERS or message[index - 1] == "\u200d" or unicodedata.combining(message[index]) > 0


def without_mentions(text: str) -> str:
    """Breaks up `@everyone` and its like by a space without width, since no service has an escape for them."""
    return _CALL_TO_ALL.sub(f"@{_INVISIBLE}", text)


def without_tags(text: str) -> str:
    return _TAG.sub(f"<{_INVISIBLE}", without_mentions(text))


def without_commands(text: str) -> str:
    """Keeps the companion apps from taking a message such as `command_dnd` or `TTS` for an order."""
    return f"{_INVISIBLE}{text}" if re.fullmatch(r"(?i)\s*(?:[a-z]+_\w+|tts)\s*", text) else text


def without_markdown(text: str) -> str:
    return _MARKDOWN.sub(lambda found: found["link"] or f"{found[0][:-1]}\\{found[0][-1]}", without_mentions(text))
