"""The `mcp`, `search` and `dream` sections, and the agent's options of a job."""

from dataclasses import dataclass

from bridge.config import rules
from bridge.config.sections import list_of, option


@dataclass(frozen=True, kw_only=True)
class McpServer:
    tools: tuple[str, ...] = option(list_of(rules.text), ())


@dataclass(frozen=True, kw_only=True)
class Search:
    url: str | None = option(rules.url("http", "https"), None)


TOOLS = list_of(rules.text)
SKILL = rules.matching(r"\w[\w .-]{0,99}", "the name of a folder in the workspace's skills/")
SESSION = rules.matching(r"isolated|main|current|session:.{1,100}", "isolated, main, current or session:<name>")
DREAM_SCHEDULE = "30 3 * * *"
