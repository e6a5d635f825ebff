"""The `homeassistant` section, and the `action` of a job."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from bridge.config import rules
from bridge.config.sections import option

if TYPE_CHECKING:
    from bridge.permissions import Permissions


@dataclass(frozen=True, kw_only=True)
class HomeAssistantSettings:
    discovery: bool = option(rules.boolean, True)
    discovery_prefix: str = option(rules.topic, "homeassistant")
    status_topic: str = option(rules.topic, "homeassistant/status")
    url: str | None = option(rules.url("http", "https"), None)
    token: str | None = option(rules.credential, None)


@dataclass(frozen=True, kw_only=True)
class HomeAssistantAction:
    action: str = option(rules.matching(r"[a-z0-9_]+\.[a-z0-9_]+", "an action such as light.turn_off"))
    target: dict[str, Any] = option(rules.data_mapping, {})
    data: dict[str, Any] = option(rules.data_mapping, {})

    def check_allowed(self, permissions: "Permissions") -> None:
        permissions.check_action(self.action)
