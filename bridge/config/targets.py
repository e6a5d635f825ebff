"""Where a job delivers: `channel`, `channel:to`, `origin`, `last`, `local` or `none`."""

import re

from bridge.config import rules
from bridge.config.sections import list_of

MAX_TARGETS = 20

_CHANNEL = r"[A-Za-z0-9_-]{1,64}"
_NOT_CHANNELS = ("origin", "last", "none")


def _target(words: str) -> str:
    channel, colon, to = (part.strip() for part in words.partition(":"))
    if not re.fullmatch(_CHANNEL, channel) or (colon and not 0 < len(to) <= 500):
        raise ValueError(f"'{words[:80]}' is not a target; write channel, channel:recipient, or a [list, of, them]")
    if channel.lower() in (*_NOT_CHANNELS, "local"):
        if colon:
            raise ValueError(f"'{channel}' takes no recipient")
        return channel.lower()
    return f"{channel}{colon}{to}"


def _channel(name: str) -> str:
    if name.lower() in _NOT_CHANNELS:
        raise ValueError(f"'{name}' has a meaning of its own in 'deliver'; give the channel another name")
    return name


CHANNEL = rules.matching(_CHANNEL, "1 to 64 letters, digits, '_' and '-'").then(_channel)
TARGET = rules.text.then(_target)
DELIVER = list_of(TARGET, max_items=MAX_TARGETS)
PRIORITY = rules.one_of("low", "normal", "urgent")
