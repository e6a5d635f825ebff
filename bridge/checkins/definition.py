"""The check that a new name gets, and the addresses that its job calls."""

import socket
from typing import Any

from bridge.config.settings import CheckinSettings
from bridge.suggestions.recipe import load_recipe
from bridge.suggestions.recipe_filling import fill
from bridge.suggestions.recipe_sensors import Home


def check_for(name: str, **timing: str) -> dict[str, Any]:
    """Returns the body of `check/add`. `timing` may have `schedule` and `grace`."""
    return {"id": f"checkin-{name}"[:64], **fill(load_recipe("checkin"), {"job": name, **timing}, Home()).definition}


def addresses_of(settings: CheckinSettings, name: str) -> dict[str, str]:
    host = socket.gethostname() if settings.host in ("0.0.0.0", "::") else settings.host
    server = f"http://[{host}]:{settings.port}" if ":" in host else f"http://{host}:{settings.port}"
    url = f"{server}/ping/{settings.key}/{name}"
    return {
        "command": f"curl -fsS -m 10 --retry 5 --retry-connrefused -o /dev/null {url}/$?",
        "healthchecks": url,
        "uptime_kuma": f"{server}/api/push/{settings.key}.{name}",
    }
