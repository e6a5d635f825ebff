"""Cuts a long message into the parts that a service takes."""

import unicodedata
from bisect import bisect_right
from collections.abc import Callable
from typing import NamedTuple

_CUT = "\n[cut: {:,} more characters]"
_JOINERS = "\u200d\ufe0f"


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
