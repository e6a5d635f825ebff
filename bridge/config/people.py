"""The `people` section."""

from dataclasses import dataclass

from bridge.config import rules
from bridge.config.sections import named, option, section
from bridge.config.targets import CHANNEL, DELIVER

GROUPS = ("all", "home", "away")
MAX_PEOPLE = 20


def _name(name: str) -> str:
    if name in GROUPS:
        raise ValueError(f"'people:{name}' has a meaning of its own; give the person another name")
    return name


def _places(targets: tuple[str, ...]) -> tuple[str, ...]:
    if not targets or any(each.partition(":")[0] in ("people", "origin", "last", "none") for each in targets):
        raise ValueError("must name channels, as in default:pixel_9")
    return targets


@dataclass(frozen=True, kw_only=True)
class Person:
    deliver: tuple[str, ...] = option(DELIVER.then(_places))
    person: str | None = option(
        rules.matching(r"(?:person|device_tracker)\.[a-z0-9_]{1,190}", "an entity such as person.partner"), None
    )


PEOPLE = named(section(Person), CHANNEL.then(_name), max_items=MAX_PEOPLE)
