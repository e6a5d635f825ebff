"""The `mcp`, `search` and `dream` sections, and the agent's options of a job."""

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

import voluptuous as vol

from bridge.config import rules
from bridge.config.sections import list_of, named, option
from cron.text import did_you_mean

BUILT_IN_TOOLS = (
    *("read_file", "write_file", "edit_file", "list_dir", "exec", "web_fetch", "web_search", "message", "spawn"),
    *("cron", "checks", "mqtt_read", "mqtt_publish", "ha_states", "ha_history", "ha_action"),
)

_ARGUMENT = rules.matching(r"[^\x00]*", "free of null characters")
HEADER_NAME = rules.matching(r"[A-Za-z0-9_-]{1,100}", "the name of an HTTP header")


def header_value(value: str) -> str:
    if not re.fullmatch(r"[!-~]([ -~]*[!-~])?", value):
        raise ValueError("must be one line of ASCII characters, with no space around it")
    return value


_HEADER_VALUE = rules.credential.then(header_value)


@dataclass(frozen=True, kw_only=True)
class McpServer:
    tools: tuple[str, ...] = option(list_of(rules.text))
    command: str | None = option(_ARGUMENT, None)
    args: tuple[str, ...] = option(list_of(_ARGUMENT), ())
    env: dict[str, str] = option(named(rules.any_text, rules.matching(r"\w+", "the name of a variable")), {})
    url: str | None = option(rules.url("http", "https"), None)
    headers: dict[str, str] = option(named(_HEADER_VALUE, HEADER_NAME), {})

    def __post_init__(self) -> None:
        if bool(self.command) == bool(self.url):
            raise vol.Invalid("needs either 'command' or 'url'")
        if self.url and (self.args or self.env):
            raise vol.Invalid("goes only with 'command'", ["args" if self.args else "env"])
        if self.command and self.headers:
            raise vol.Invalid("goes only with 'url'", ["headers"])


@dataclass(frozen=True, kw_only=True)
class Search:
    provider: str = option(rules.one_of("searxng", "brave"), "searxng")
    url: str | None = option(rules.url("http", "https"), None)
    api_key: str | None = option(_HEADER_VALUE, None)
    results: int = option(rules.integer(1, 20), 5)

    def __post_init__(self) -> None:
        if self.provider == "searxng" and not self.url:
            raise vol.Invalid("is required for SearXNG; for Brave, set 'provider: brave'", ["url"])
        if self.provider == "brave" and not self.api_key:
            raise vol.Invalid("is required for Brave", ["api_key"])


def _tool(name: str) -> str:
    if name not in BUILT_IN_TOOLS and not re.fullmatch(r"mcp_[\w*-]{1,60}|\w{0,20}\*\w{0,20}", name):
        hint = did_you_mean(name, BUILT_IN_TOOLS) or f"; the tools are {', '.join(BUILT_IN_TOOLS)} and mcp_*"
        raise ValueError(f"there is no tool '{name[:80]}'{hint}")
    return name


def web_host(entry: str) -> tuple[str, int | None]:
    """Returns the host pattern of an entry of `allow.web`, spelt as in a request, and the port if it names one."""
    text = entry.strip()
    if text.count(":") > 1 and not {"[", "/"} & set(text):
        text = f"[{text}]"
    try:
        parts = urlsplit(text if "://" in text else f"//{text}")
        host, port = (parts.hostname or "").removesuffix(".").encode("idna").decode(), parts.port
    except ValueError:
        host = ""
    if not re.fullmatch(r"[\w.:*-]+", host) or parts.path.strip("/") or parts.query or parts.username:
        raise ValueError("must be a host with no path, such as example.org, '*.example.org' or 192.168.1.5:8080")
    return host, port


def _web_entry(entry: str) -> str:
    web_host(entry)
    return entry


WEB = list_of(rules.text.then(_web_entry))
TOOLS = list_of(rules.text.then(_tool), max_items=200)
SKILL = rules.matching(r"\w[\w .-]{0,99}", "the name of a folder in the workspace's skills/")
SESSION = rules.matching(r"isolated|main|current|session:.{1,100}", "isolated, main, current or session:<name>")
DREAM_SCHEDULE = "30 3 * * *"
