"""The `homeassistant` section, and the `action` of a job."""

import re
from dataclasses import dataclass
from typing import Any

import voluptuous as vol

from bridge.config import rules
from bridge.config.sections import keys, list_of, option

ENTITY_ID = re.compile(r"[a-z0-9_]{1,64}\.[a-z0-9_]{1,190}")
TARGET_KEYS = ("entity_id", "device_id", "area_id", "floor_id", "label_id")
MAX_TARGETS = 100


def _ids(value: object) -> tuple[str, ...]:
    """Reads a list of ids. As in Home Assistant, `light.a, light.b` is two."""
    names = list_of(rules.text, max_items=MAX_TARGETS)(value)
    return tuple(part.strip() for name in names for part in name.split(","))


def _entity_ids(names: tuple[str, ...]) -> tuple[str, ...]:
    for name in names:
        if not ENTITY_ID.fullmatch(name.lower()) and names != ("all",):
            raise ValueError(f"'{name[:80]}' is not an entity id such as light.porch")
    return tuple(name.lower() for name in names)


_IDS = rules.Rule(_ids, list_of(rules.text).json_schema)
_TARGET_KEYS = keys(dict.fromkeys(TARGET_KEYS, _IDS) | {"entity_id": _IDS.then(_entity_ids)})
_TARGET = rules.Rule(
    lambda value: _TARGET_KEYS(value if isinstance(value, dict) else {"entity_id": value}),
    {"anyOf": [_TARGET_KEYS.json_schema, _IDS.json_schema]},
)


@dataclass(frozen=True, kw_only=True)
class HomeAssistantSettings:
    discovery: bool = option(rules.boolean, True)
    discovery_prefix: str = option(rules.base_topic, "homeassistant")
    status_topic: str = option(rules.topic, "homeassistant/status")
    max_jobs: int = option(rules.integer(0, 1000), 100)
    max_checks: int = option(rules.integer(0, 1000), 100)
    url: str | None = option(rules.url("http", "https", "ws", "wss"), None)
    token: str | None = option(rules.credential, None)

    def __post_init__(self) -> None:
        if self.url and not self.token:
            raise vol.Invalid(
                "needs 'token' beside it; make one in your Home Assistant profile, under Security", ["url"]
            )
        if self.token and not self.url:
            raise vol.Invalid("needs 'url' beside it, such as http://homeassistant.local:8123", ["token"])


@dataclass(frozen=True, kw_only=True)
class HomeAssistantAction:
    action: str = option(rules.matching(r"[a-z0-9_]+\.[a-z0-9_]+", "an action such as light.turn_off"))
    target: dict[str, tuple[str, ...]] = option(_TARGET, {})
    data: dict[str, Any] = option(rules.data_mapping, {})

    def __post_init__(self) -> None:
        """Moves a target out of `data`, where Home Assistant also takes one, so that there is one place to check.

        An `entity_id` that is a template moves once it is rendered.
        """
        misplaced = {key: value for key, value in self.data.items() if key in TARGET_KEYS}
        if "{{" in str(misplaced.get("entity_id")):
            del misplaced["entity_id"]
        for key in misplaced.keys() & self.target.keys():
            raise vol.Invalid("is already in 'target'", ["data", key])
        try:
            object.__setattr__(self, "target", self.target | _TARGET_KEYS(misplaced))
        except vol.Invalid as error:
            error.prepend(["data"])
            raise
        object.__setattr__(self, "data", {key: value for key, value in self.data.items() if key not in misplaced})

    @property
    def entities(self) -> tuple[str, ...]:
        return tuple(entity for entity in self.target.get("entity_id", ()) if entity != "all")
