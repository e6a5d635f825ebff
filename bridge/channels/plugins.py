"""Makes Apprise's plug-in for a URL, if possible without loading all others, which would cost 20 MiB for good."""

import importlib
from contextlib import suppress
from typing import Any

from apprise import Apprise, AppriseAsset, NotifyBase

# Most plug-ins are in a module that has the scheme's name.
_MODULES = {
    "hassio": "home_assistant",
    "json": "custom_json",
    "mailto": "email",
    "mmost": "mattermost",
    "pover": "pushover",
    "signal": "signal_api",
    "tgram": "telegram",
}


def instantiate(url: str, asset: AppriseAsset) -> Any:
    """As `Apprise.instantiate`, which gets every URL that fails here, and logs what is wrong with it."""
    plugin = _plugin(url.partition("://")[0].lower())
    if plugin and plugin.enabled and (arguments := plugin.parse_url(url.replace("/#", "/%23"))):
        with suppress(Exception):
            service = plugin(**arguments | {"tag": set(), "asset": asset})
            if service.enabled:
                return service
    return Apprise.instantiate(url, asset=asset)


def _plugin(scheme: str) -> Any:
    for name in (scheme, scheme.removesuffix("s")):
        with suppress(ImportError):
            module = importlib.import_module(f"apprise.plugins.{_MODULES.get(name, name)}")
            for found in vars(module).values():
                if isinstance(found, type) and issubclass(found, NotifyBase) and _takes(found, scheme):
                    return found
    return None


def _takes(plugin: Any, scheme: str) -> bool:
    return scheme in plugin.schemas(plugin)
