"""The `history` section."""

import re
from dataclasses import dataclass
from datetime import timedelta

from bridge.config import rules
from bridge.config.rules import Rule
from bridge.config.sections import option, section, text_or
from cron.duration import format_duration

_BYTES = {"kb": 10**3, "mb": 10**6, "gb": 10**9, "kib": 2**10, "mib": 2**20, "gib": 2**30}
_MIN_SIZE_BYTES = 10**6


def _size(words: str) -> int:
    found = re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]{1,9})?) ?([kmg])(i?)b?", words.strip().lower())
    if not found:
        raise ValueError(f"'{words[:80]}' is not a size such as 200MB or 1.5GB")
    number, prefix, binary = found.groups()
    size = int(float(number) * _BYTES[f"{prefix}{binary}b"])
    if size < _MIN_SIZE_BYTES:
        raise ValueError("must be 1MB or more; to record nothing, write `history: false`")
    return size


@dataclass(frozen=True, kw_only=True)
class HistorySettings:
    keep: timedelta = option(rules.interval, timedelta(days=30))
    max_size: int = option(rules.text.then(_size), 200 * 10**6)
    enabled: bool = True

    def shortfall(self, required: timedelta) -> str | None:
        """Why a function over time that cannot do with less than this span would never have a value."""
        if not self.enabled:
            return "it looks at the past, but `history` is off"
        if required > self.keep:
            return f"it looks back {format_duration(required)}, but `history.keep` is {format_duration(self.keep)}"
        return None


def _switch(value: object) -> HistorySettings:
    try:
        return HistorySettings(enabled=rules.to_boolean(value))
    except ValueError:
        raise ValueError("must be false, or a mapping such as {keep: 30d, max_size: 200MB}") from None


HISTORY = text_or(section(HistorySettings), Rule(_switch, rules.boolean.json_schema))
