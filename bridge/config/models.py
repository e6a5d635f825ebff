"""The `models` and `budget` sections."""

from dataclasses import dataclass
from typing import Any

from bridge.config import rules
from bridge.config.sections import list_of, option, section


@dataclass(frozen=True, kw_only=True)
class Price:
    input: float = option(rules.number(), 0.0)
    output: float = option(rules.number(), 0.0)


@dataclass(frozen=True, kw_only=True)
class Model:
    base_url: str = option(rules.url("http", "https"), "https://api.openai.com/v1")
    model: str = option(rules.text)
    api_key: tuple[str, ...] = option(list_of(rules.credential), ())
    fallback: tuple[str, ...] = option(list_of(rules.text), ())
    api: str = option(rules.one_of("chat", "responses"), "chat")
    context: int | None = option(rules.integer(256), None)
    price: Price | None = option(section(Price), None)
    options: dict[str, Any] = option(rules.data_mapping, {})


@dataclass(frozen=True, kw_only=True)
class Budget:
    tokens_per_day: int | None = option(rules.integer(), None)


THINKING = rules.text
