"""What the owner may choose in a recipe, and the rule for each type of input."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from bridge.config import rules
from bridge.config.mistakes import ConfigError, Mistake
from bridge.config.rules import Rule
from bridge.config.sections import keys, list_of, option, validate
from bridge.suggestions.recipe_sensors import Home, entity_ids, find_sensors
from cron.everyday import WEEKDAYS
from cron.window import Window
from heartbeat.suggestions.purposes import USES, Use
from heartbeat.suggestions.wording import list_words
from heartbeat.values.types import TYPES, DeviceType

MAX_INPUT_CHARACTERS = 1000

_LARGEST = 10**12
_DAYS = {name: (number,) for number, name in enumerate(WEEKDAYS)} | {"weekdays": range(5), "weekend": range(5, 7)}

_TEXT = rules.matching(rf"(?s).{{1,{MAX_INPUT_CHARACTERS}}}", f"at most {MAX_INPUT_CHARACTERS:,} characters long")
_LIST = list_of(_TEXT.then(str.strip))


@dataclass(frozen=True, slots=True)
class Times:
    """Hours or days. In a rule they stand for the test that it is now one of them."""

    text: str
    test: str

    def __str__(self) -> str:
        return self.text


class Duration(str):
    """In a rule it stands for its seconds if it is compared, and else for its text, as a span does."""

    __slots__ = ()


def _texts(value: object) -> list[str]:
    """Takes a list, or one text with commas."""
    return list(_LIST.convert(value.split(",") if isinstance(value, str) else value))


def _as_typed(rule: Rule) -> Rule:
    """Checks a text, and keeps it as it is, since it goes into a file."""

    def convert(words: str) -> str:
        rule.convert(words)
        return words.strip()

    return _TEXT.then(convert)


def _hours(window: Window) -> Times:
    joint = "and" if window.start < window.end else "or"
    start, end = (f"today_at('{time:%H:%M}')" for time in (window.start, window.end))
    return Times(str(window), f"(now() >= {start} {joint} now() < {end})")


def _days(names: list[str]) -> Times:
    numbers = {number for name in names for number in _DAYS[rules.one_of(*_DAYS).convert(name)]}
    return Times(", ".join(names), f"now().weekday() in {sorted(numbers)}")


def _number(given: "Input", home: Home) -> Rule:
    return rules.number(given.min, given.max).then(lambda number: int(number) if number.is_integer() else number)


def _sensors(given: "Input", home: Home) -> Rule:
    many = given.type == "sensors"
    names = Rule(lambda value: value if isinstance(value, dict | list) else _TEXT.convert(value), {})
    return names.then(lambda value: find_sensors(value, given.of, home, many=many, without=given.without))


def _entity(given: "Input", home: Home) -> Rule:
    return _TEXT.then(lambda name: entity_ids([name.strip()], given.domain, globs=False)[0])


_TEXTS = Rule(_texts, _LIST.json_schema)
_RULES: dict[str, Callable[["Input", Home], Rule]] = {
    "text": lambda given, home: _TEXT,
    "texts": lambda given, home: _TEXTS,
    "number": _number,
    "duration": lambda given, home: _as_typed(rules.duration).then(Duration),
    "boolean": lambda given, home: rules.boolean,
    "hours": lambda given, home: rules.hours.then(_hours),
    "days": lambda given, home: _TEXTS.then(_days),
    "schedule": lambda given, home: _TEXT,  # the job's own rule checks it, since that knows the place and the zone
    "url": lambda given, home: _as_typed(rules.url("http", "https")),
    "choice": lambda given, home: rules.one_of(*given.choices),
    "entity": _entity,
    "entities": lambda given, home: _TEXTS.then(lambda names: entity_ids(names, given.domain, globs=True)),
    "action": lambda given, home: rules.matching(r"[a-z0-9_]{1,100}\.[a-z0-9_]{1,100}", "an action such as lock.lock"),
    "sensor": _sensors,
    "sensors": _sensors,
}


@dataclass(frozen=True, slots=True, kw_only=True)
class Input:
    type: str = option(rules.one_of(*_RULES))
    label: str = option(rules.text)
    default: Any = option(rules.data, None)
    """It may be a mapping with one for each unit of temperature."""
    optional: bool = option(rules.boolean, False)
    of: DeviceType | None = option(rules.one_of(*TYPES), None)
    """The type that a device's name stands for."""
    without: Use | None = option(rules.one_of(*USES), None)
    """What `all` leaves out."""
    domain: tuple[str, ...] = option(list_of(rules.identifier), ())
    choices: tuple[str, ...] = option(list_of(rules.text), ())
    requires: tuple[str, ...] = option(list_of(rules.identifier), ())
    """Other inputs, of which one must be given with it."""
    follows: str | None = option(rules.identifier, None)
    """Another number. If the owner moves that, the default of this one moves with it."""
    exceeds: str | None = option(rules.identifier, None)
    """Another number, which this one must be above. Else the rule would never hold, or always."""
    min: float = option(rules.number(-_LARGEST), -_LARGEST)
    max: float = option(rules.number(-_LARGEST), _LARGEST)

    @property
    def is_required(self) -> bool:
        return self.default is None and not self.optional

    def default_in(self, temperature_unit: str) -> Any:
        return self.default.get(temperature_unit, self.default) if isinstance(self.default, dict) else self.default


COMMON_INPUTS = {
    "name": Input(type="text", label="Its name", optional=True),
    "message": Input(type="text", label="A message in your own words", optional=True),
    "deliver": Input(type="texts", label="Who is told", optional=True),
    "priority": Input(type="choice", label="Its priority", optional=True, choices=("low", "normal", "urgent")),
}
"""Every recipe takes these, as the keys of the same name."""


def read_inputs(inputs: Mapping[str, Input], given: Mapping[str, object], home: Home) -> dict[str, Any]:
    """Returns the value of each input that has one. Raises ConfigError."""
    defaults = {name: each.default_in(home.temperature_unit) for name, each in inputs.items()}
    chosen = {name: value for name, value in given.items() if value is not None}
    rule = keys(
        {name: _RULES[each.type](each, home) for name, each in inputs.items()},
        [name for name, each in inputs.items() if each.is_required],
    )
    values: dict[str, Any] = validate(rule, defaults | chosen)
    for name, each in inputs.items():
        if each.follows and name not in chosen:
            values[name] = round(values[name] + values[each.follows] - defaults[each.follows], 6)
    for name in values:
        if (others := inputs[name].requires) and values.keys().isdisjoint(others):
            raise ConfigError([Mistake(f"needs {list_words(others, 'or')} with it", key=name)])
        if (other := inputs[name].exceeds) in values and values[name] <= values[other]:
            cure = "`recipe use range low=7 high=8` tells of a value that leaves a range"
            raise ConfigError([Mistake(f"must be more than {other}; {cure}", key=name)])
    return values
