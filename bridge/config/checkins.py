"""The `checkins` section."""

import re
from dataclasses import dataclass

from bridge.config import rules
from bridge.config.sections import option
from bridge.config.web import OWN_ADDRESS


def _key(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{8,128}", text):
        raise ValueError("must be 8 to 128 letters, digits, hyphens and underscores, since it is part of an address")
    return rules.Credential(text)


@dataclass(frozen=True, kw_only=True)
class CheckinSettings:
    key: str = option(rules.text.then(_key))
    host: str = option(OWN_ADDRESS, "127.0.0.1")
    port: int = option(rules.integer(1, 65535), 8098)
