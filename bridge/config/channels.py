"""The `channels` section."""

from dataclasses import dataclass

from bridge.config import rules
from bridge.config.sections import list_of, option


@dataclass(frozen=True, kw_only=True)
class Channel:
    url: str | None = option(rules.credential, None)
    webhook: str | None = option(rules.credential, None)
    to: str | None = option(rules.text, None)
    require_receipt: bool = option(rules.boolean, False)
    allow_from: tuple[str, ...] | None = option(list_of(rules.text), None)
