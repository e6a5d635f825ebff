"""The `web` section."""

from dataclasses import dataclass
from ipaddress import ip_address

import voluptuous as vol

from bridge.config import rules
from bridge.config.sections import list_of, option

SUPERVISOR_VARIABLE = "HEARTBEAT2MQTT_SUPERVISOR"
"""The Home Assistant app sets it to the Supervisor's address."""

_NAME = rules.text.then(str.lower).then(rules.matching(r"[a-z0-9_.-]{1,253}", "a host name, with no port").convert)


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def _address(words: str) -> str:
    host = words.strip().lower()
    try:
        return host if host == "localhost" else str(ip_address(host))
    except ValueError:
        raise ValueError(
            f"'{words[:80]}' is not an address of this machine, such as 127.0.0.1, or 0.0.0.0 for all of them"
        ) from None


OWN_ADDRESS = rules.text.then(_address)


@dataclass(frozen=True, kw_only=True)
class WebSettings:
    host: str = option(OWN_ADDRESS, "127.0.0.1")
    port: int = option(rules.integer(1, 65535), 8099)
    password: str | None = option(rules.credential, None)
    allowed_hosts: tuple[str, ...] = option(list_of(_NAME, max_items=20), ())

    def __post_init__(self) -> None:
        if self.password is None and (self.allowed_hosts or not is_loopback(self.host)):
            key = "allowed_hosts" if is_loopback(self.host) else "host"
            raise vol.Invalid("needs 'password' beside it, since the page can silence an alarm", [key])
