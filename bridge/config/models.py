"""The `models` and `budget` sections."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit

from bridge.config import rules
from bridge.config.sections import list_of, option, section

_SET_BY_THE_BRIDGE = ("model", "messages", "input", "tools", "tool_choice", "stream")
# What local servers' guides say to write. As secrets, these words would be blanked in every reply and prompt.
_PLACEHOLDER_KEYS = ("ollama", "lm-studio", "lmstudio", "not-needed", "no-key", "sk-no-key-required")
_EFFORTS = ("off", "minimal", "low", "medium", "high", "xhigh", "max")
_OTHER_SPELLINGS = {"none": "off", "false": "off", "no": "off", "on": "medium", "true": "medium", "yes": "medium"}


def _without_endpoint(address: str) -> str:
    """Cuts a whole URL, as providers' examples show it, down to its base."""
    if urlsplit(address).query:
        raise ValueError("must not have a '?'; a key goes into api_key")
    return type(address)(address.rstrip("/").removesuffix("/chat/completions").removesuffix("/responses"))


def _key(key: str) -> str:
    if not (key.isascii() and key.strip().isprintable()):
        raise ValueError("holds a line break or a character that no key has; copy it again")
    key = type(key)(key.strip())
    return str(key) if key.lower() in _PLACEHOLDER_KEYS else key


def _options(options: dict[str, Any]) -> dict[str, Any]:
    if taken := [key for key in _SET_BY_THE_BRIDGE if key in options]:
        raise ValueError(f"must not hold '{taken[0]}', which the bridge sets itself")
    return options


@dataclass(frozen=True, kw_only=True)
class Price:
    """For a million tokens."""

    input: float = option(rules.number(), 0.0)
    output: float = option(rules.number(), 0.0)


@dataclass(frozen=True, kw_only=True)
class Model:
    base_url: str = option(rules.url("http", "https").then(_without_endpoint), "https://api.openai.com/v1")
    model: str = option(rules.text)
    api_key: tuple[str, ...] = option(list_of(rules.credential.then(_key)), ())
    fallback: tuple[str, ...] = option(list_of(rules.text), ())
    api: str = option(rules.one_of("chat", "responses"), "chat")
    context: int | None = option(rules.integer(256), None)
    small: bool | None = option(rules.boolean, None)
    timeout: timedelta | None = option(rules.interval, None)
    price: Price | None = option(section(Price), None)
    options: dict[str, Any] = option(rules.data_mapping.then(_options), {})


@dataclass(frozen=True, kw_only=True)
class Budget:
    tokens_per_day: int | None = option(rules.integer(), None)
    cost_per_day: float | None = option(rules.number(), None)


def _effort(value: object) -> str:
    effort: str = rules.one_of(*_EFFORTS).convert(_OTHER_SPELLINGS.get(str(value).strip().lower(), value))
    return effort


THINKING = rules.Rule(_effort, {"enum": [*_EFFORTS, *_OTHER_SPELLINGS, True, False]})
