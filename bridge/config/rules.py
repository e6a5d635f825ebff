"""Rules for single values. Each turns what was typed into a value, and describes itself as JSON Schema."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from typing import Any
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo, available_timezones

import voluptuous as vol

from bridge.config.document import NUMBER, Plain
from bridge.util.redaction import Secret, Tagged
from cron.duration import parse_duration
from cron.text import did_you_mean
from cron.window import Window
from heartbeat.values.topics import check_filter, check_topic

MAX_TEXT_CHARACTERS = 100_000
TEXT_SCHEMA = {"type": ["string", "number", "boolean"]}


class Credential(Secret):
    """Kept out of logs, topics and prompts even if it was typed in the open."""

    __slots__ = ()


@dataclass(frozen=True, slots=True)
class Rule:
    """`convert` raises ValueError with a sentence for the user, or vol.Invalid with a path."""

    convert: Callable[[Any], Any]
    json_schema: dict[str, Any]

    def __call__(self, value: object) -> Any:
        try:
            return self.convert(value)
        except ValueError as error:
            hidden = isinstance(value, Tagged)
            raise vol.Invalid(re.sub(r"(?s)'.*'", "its value", str(error)) if hidden else str(error)) from None

    def then(self, convert: Callable[[Any], Any]) -> "Rule":
        return Rule(lambda value: convert(self.convert(value)), self.json_schema)


def _any_text(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise ValueError(
            "needs a value" if value is None else "must be text; if it holds ': ' or '{', put it in quotes"
        )
    if len(words := value if isinstance(value, str) else str(value)) > MAX_TEXT_CHARACTERS:
        raise ValueError(f"is longer than {MAX_TEXT_CHARACTERS:,} characters")
    return words


def _not_blank(words: str) -> str:
    if not words.strip():
        raise ValueError("must not be empty")
    return words


any_text = Rule(_any_text, TEXT_SCHEMA)
text = any_text.then(_not_blank)
credential = text.then(Credential)


def matching(pattern: str, description: str) -> Rule:
    def convert(words: str) -> str:
        if not re.fullmatch(pattern, words):
            raise ValueError(f"'{words[:80]}' must be {description}")
        return words

    return text.then(convert)


def one_of(*choices: str) -> Rule:
    def convert(value: object) -> str:
        word = _any_text(value).strip().lower()
        if word not in choices:
            raise ValueError(f"'{word[:80]}' is not one of {', '.join(choices)}{did_you_mean(word, choices)}")
        return word

    return Rule(convert, {"enum": [*choices, *(int(choice) for choice in choices if choice.isdecimal())]})


def to_boolean(value: object) -> bool:
    word = str(value).strip().lower()
    if word not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
        raise ValueError("must be true or false")
    return word in ("true", "yes", "on", "1")


boolean = Rule(to_boolean, {"anyOf": [{"type": "boolean"}, {"type": "string"}]})


def _bounded(kind: Callable[[str], float], noun: str, minimum: float, maximum: float) -> Callable[[object], float]:
    def convert(value: object) -> float:
        try:
            amount = kind(_any_text(value))
        except ValueError:
            raise ValueError(f"must be {noun}, written with digits and no separators") from None
        if not minimum <= amount <= maximum:
            raise ValueError(f"must be from {minimum:,} to {maximum:,}")
        return amount

    return convert


def integer(minimum: int = 0, maximum: int = 10**12) -> Rule:
    schema = {"type": ["integer", "string"], "minimum": minimum, "maximum": maximum}
    return Rule(_bounded(int, "a whole number", minimum, maximum), schema)


def number(minimum: float = 0, maximum: float = 10**12) -> Rule:
    schema = {"type": ["number", "string"], "minimum": minimum, "maximum": maximum}
    return Rule(_bounded(float, "a number such as 1.5", minimum, maximum), schema)


def _at_least_a_second(length: timedelta) -> timedelta:
    if length < timedelta(seconds=1):
        raise ValueError("must be 1s or longer")
    return length


def _duration_words(value: object) -> str:
    """Takes a text, or Home Assistant's `{minutes: 10}`."""
    if not isinstance(value, dict):
        return str(text.convert(value))
    if not value or not value.keys() <= _UNITS.keys():
        raise ValueError(f"must be a duration such as 10m, or a mapping of {', '.join(_UNITS)}")
    return " ".join(f"{text.convert(amount)}{_UNITS[unit]}" for unit, amount in value.items())


_UNITS = {"days": "d", "hours": "h", "minutes": "m", "seconds": "s", "milliseconds": "ms"}
_DURATION_WORDS = Rule(_duration_words, {"anyOf": [text.json_schema, {"type": "object"}]})
duration = _DURATION_WORDS.then(parse_duration)
interval = duration.then(_at_least_a_second)
interval_or_never = _DURATION_WORDS.then(lambda words: None if words.lower() == "never" else interval.convert(words))
hours = text.then(Window.parse)
identifier = matching(r"[a-z0-9_-]{1,64}", "1 to 64 of a-z, 0-9, '_' and '-'")
path = matching(r"[^\x00]{1,1024}", "a path").then(os.path.expanduser)  # Path's own raises at `~typo`
topic = text.then(check_topic)
base_topic = topic.then(lambda name: topic.convert(name.rstrip("/")))
topic_filter = text.then(check_filter)


@cache
def _zone_names() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones()}


def _zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(str(name))
    except (KeyError, ValueError, OSError):
        if exact := _zone_names().get(name.strip().lower().replace(" ", "_")):
            return ZoneInfo(exact)
        hint = did_you_mean(name, _zone_names().values())
        raise ValueError(f"'{name[:80]}' is not a time zone such as Europe/Berlin{hint}") from None


zone = text.then(_zone)


def url(*schemes: str) -> Rule:
    """Takes a URL of these schemes. Its errors never repeat the URL, which may hold a password."""

    def convert(address: str) -> str:
        try:
            parts = urlsplit(address.strip())
            sound = parts.scheme in schemes and parts.hostname and parts.hostname.encode("idna") and parts.port != 0
        except ValueError:
            sound = False
        if not sound:
            raise ValueError(f"must be a URL with a host that starts with {' or '.join(f'{s}://' for s in schemes)}")
        return type(address)(address.strip())

    return text.then(convert)


def _data(value: object) -> object:
    if isinstance(value, dict):
        return {key: _data(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_data(item) for item in value]
    if isinstance(value, Plain):
        if NUMBER.match(value):
            return float(value) if "." in value else int(value)
        return {"true": True, "false": False}.get(value, str(value))
    return value


def _data_mapping(value: object) -> object:
    if not isinstance(value, dict):
        raise ValueError("must be a mapping of keys and values")
    return _data(value)


data = Rule(_data, {})
"""Any JSON. Plain numbers are numbers, and only `true` and `false` are booleans."""
data_mapping = Rule(_data_mapping, {"type": "object"})
anything = Rule(lambda value: value, {})
