"""Topic names and topic filters."""

import re
from functools import lru_cache
from itertools import zip_longest

MAX_TOPIC_LENGTH = 1024
MAX_TOPIC_LEVELS = 64

# A broker answers any of these characters by closing the connection.
_FORBIDDEN = re.compile(
    "[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufdd0-\ufdef"
    + "".join(chr(plane << 16 | 0xFFFE) + chr(plane << 16 | 0xFFFF) for plane in range(17))
    + "]"
)


def check_filter(topic: str) -> str:
    if not topic or _FORBIDDEN.search(topic):
        raise ValueError("a topic must not be empty or hold control characters")
    levels = topic.split("/")
    if len(topic) > MAX_TOPIC_LENGTH or len(levels) > MAX_TOPIC_LEVELS:
        raise ValueError(f"a topic has at most {MAX_TOPIC_LENGTH} characters and {MAX_TOPIC_LEVELS} levels")
    if "#" in levels[:-1] or any(len(level) > 1 and has_wildcard(level) for level in levels):
        raise ValueError(f"in '{topic}', '+' and '#' must each be a whole level, and '#' the last one")
    if levels[0] == "$share":
        raise ValueError("a shared subscription would take messages away from other clients")
    return topic


def check_topic(topic: str) -> str:
    if has_wildcard(topic):
        raise ValueError(f"'{topic[:80]}' has a wildcard; a topic to publish to cannot hold '+' or '#'")
    return check_filter(topic)


def has_wildcard(topic: str) -> bool:
    return "+" in topic or "#" in topic


def covers(outer: str, inner: str) -> bool:
    """Returns whether the filter `outer` matches all that `inner` does. `inner` may be a plain topic."""
    if inner.startswith("$") and outer[0] in "+#":
        return False
    outer_levels, inner_levels = outer.split("/"), inner.split("/")
    for index, level in enumerate(outer_levels):
        if level == "#":
            return True
        if index == len(inner_levels) or inner_levels[index] == "#" or level not in ("+", inner_levels[index]):
            return False
    return len(outer_levels) == len(inner_levels)


def overlaps(first: str, second: str) -> bool:
    """Returns whether some topic matches both filters."""
    for one, other in zip_longest(first.split("/"), second.split("/")):
        if "#" in (one, other):
            return True
        if one is None or other is None or (one != other and "+" not in (one, other)):
            return False
    return True


@lru_cache(maxsize=4096)
def wildcard_parts(topic_filter: str, topic: str) -> tuple[str, ...]:
    """Returns what each wildcard of the filter stands for in the topic."""
    signs, levels = topic_filter.split("/"), topic.split("/")
    parts = [level for sign, level in zip(signs, levels, strict=False) if sign == "+"]
    if signs[-1] == "#" and (rest := levels[len(signs) - 1 :]):
        parts.append("/".join(rest))
    return tuple(parts)
