"""Reads the usual forms of Apprise's URL for ntfy, without loading Apprise."""

import base64
import re
from dataclasses import dataclass
from urllib.parse import unquote

from bridge.config.channels import RECIPIENT

TOPIC = r"[A-Za-z0-9_-]{1,64}"
_CLOUD = "https://ntfy.sh"
_PATH = rf"(?P<topic>(?:[A-Za-z0-9_-]|{re.escape(RECIPIENT)})+)/?(?:\?(?P<query>.*))?"
_ON_A_SERVER = re.compile(
    r"(?i:(?P<scheme>ntfys?))://(?:(?P<user>[^:@/?]*)(?::(?P<password>[^@/?]*))?@)?"
    rf"(?P<host>(?:[\w.-]+|\[[0-9A-Fa-f:]+\])(?::\d+)?)/{_PATH}",
    re.ASCII,
)
_IN_THE_CLOUD = re.compile(rf"(?i:ntfys?://|https://ntfy\.sh/){_PATH}")
_PRIORITIES = ("min", "low", "default", "high", "max", "1", "2", "3", "4", "5")
_PASSED_ON = {"tags": "tags", "xtags": "tags", "click": "click", "avatar_url": "icon"}
_CHOICES = {"priority": _PRIORITIES, "auth": ("token", "basic"), "verify": ("yes", "no"), "image": ("yes", "no")}


@dataclass(frozen=True, slots=True)
class Address:
    server: str
    topic: str
    """It may hold `{to}`."""
    login: dict[str, str]
    """As a header."""
    priority: str | None
    options: dict[str, str]
    """Further parameters of each message."""
    verify: bool

    @property
    def is_open_to_all(self) -> bool:
        return self.server == _CLOUD and not self.login


def read_address(url: str) -> Address | None:
    """Returns None for all else, such as several topics or another option, which is then left to Apprise."""
    if not (found := _ON_A_SERVER.fullmatch(url) or _IN_THE_CLOUD.fullmatch(url)):
        return None
    parts = found.groupdict()
    pairs = (each.partition("=") for each in (parts["query"] or "").split("&") if each)
    query = {name: unquote(value) for name, _, value in pairs}
    if "host" in parts and query.get("mode") == "private":
        del query["mode"]
    if not all(name in (*_PASSED_ON, "token") or value in _CHOICES.get(name, ()) for name, value in query.items()):
        return None
    scheme = "https" if parts.get("scheme", "").lower() == "ntfys" else "http"
    options = {ours: query[name] for name, ours in _PASSED_ON.items() if query.get(name)}
    return Address(
        server=f"{scheme}://{parts['host']}" if "host" in parts else _CLOUD,
        topic=parts["topic"],
        login=_login(unquote(parts.get("user") or ""), unquote(parts.get("password") or ""), query),
        priority=query.get("priority"),
        options={name: value for name, value in options.items() if name != "icon" or query.get("image") != "no"},
        verify=query.get("verify") != "no",
    )


def _login(user: str, password: str, query: dict[str, str]) -> dict[str, str]:
    looks_like_token = query.get("token") or (user.lower().startswith("tk_") and not password)
    if query.get("auth", "token" if looks_like_token else "basic") == "token":
        return {"Authorization": f"Bearer {query.get('token') or password or user}"}
    basic = base64.b64encode(f"{user}:{password}".encode()).decode()
    return {"Authorization": f"Basic {basic}"} if user or password else {}
