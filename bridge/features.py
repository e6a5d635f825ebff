"""The features, in the order in which they load and start."""

import importlib
from typing import Any

from bridge.core import Core, Feature


def _optional(package: str, name: str, *arguments: Any) -> Any:
    try:
        module = importlib.import_module(f"bridge.{package}.feature")
    except ModuleNotFoundError as error:
        if error.name in (f"bridge.{package}", f"bridge.{package}.feature"):
            return None
        raise
    return getattr(module, name)(*arguments)


class Features:
    def __init__(self, core: Core) -> None:
        self.models = _optional("models", "Models", core)
        self.agent = _optional("agent", "Agent", core, self.models)
        self.checks = _optional("checks", "Checks", core, self.models, self.agent)
        self.homeassistant = _optional("homeassistant", "HomeAssistant", core, self.agent, self.checks)
        self.channels = _optional("channels", "Channels", core)
        self.all: list[Feature] = [
            f for f in (self.channels, self.models, self.agent, self.checks, self.homeassistant) if f
        ]
