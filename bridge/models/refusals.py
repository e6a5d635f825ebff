"""Which part of a request a server's error is about. Servers say that only in words."""

import hashlib
import json
import re

from bridge.models.completion import CompletionRequest
from bridge.models.messages import ToolSpec

MISSING_REASONING = "replies without reasoning"
UNSIGNED_CALLS = "calls without a signature"

# These only tune the output. Any other option may matter, as one that forbids training does, and is never dropped.
_DROPPABLE = ("temperature", "top_p", "include")

_TOOLS = re.compile(r"\btools?\b|tool[_ -](?:use|call|choice)|function[_ ]call", re.I)
_FORCING = re.compile(r"tool[_ ]choice|forc(?:ed|es|ing) tool", re.I)
_UNSUPPORTED = re.compile(r"support|requires --|unknown|unrecogni[sz]ed|not (?:allowed|available|enabled|perm)", re.I)
_THINKING = re.compile(r"reasoning[_. ]effort|thinking|['\"`]reasoning['\"`]", re.I)
_WANTS_REASONING = re.compile(r"reasoning_content.*(?:passed back|missing)|missing.*reasoning_content", re.I)
_WANTS_SIGNATURE = re.compile(r"thought[_ ]?signature", re.I)

_SCHEMA = re.compile(r"schema|\.parameters", re.I)
# Gemini numbers the declarations inside its one entry of `tools`, so its pattern comes first.
_TOOL_NUMBERS = (re.compile(r"function_declarations\[([0-9]{1,4})"), re.compile(r"\btools[.\[]([0-9]{1,4})"))
_KEYWORD = re.compile(r"\b(?:oneOf|anyOf|allOf|patternProperties|exclusiveM(?:in|ax)imum)\b|\$(?:ref|defs|schema)\b")


def refused_part(words: str, request: CompletionRequest) -> str | None:
    """Its name, as `ServerQuirks.refuses` keeps it."""
    if _WANTS_REASONING.search(words):
        return MISSING_REASONING
    if _WANTS_SIGNATURE.search(words):
        return UNSIGNED_CALLS
    if "/responses" in words and request.tools:
        return "chat"
    if request.tools and _SCHEMA.search(words):
        tool = _blamed_tool(words, request.tools)
        return schema_of(tool) if tool else None
    if "max_tokens" in request.options and "max_completion_tokens" in words and _UNSUPPORTED.search(words):
        return "max_tokens"
    if option := next((key for key in _DROPPABLE if key in request.options and key in words), None):
        return option
    if request.must_call and _FORCING.search(words):
        return None
    if request.thinking and _THINKING.search(words):
        return f"thinking {request.thinking}"
    return "tools" if request.tools and _TOOLS.search(words) and _UNSUPPORTED.search(words) else None


def schema_of(tool: ToolSpec) -> str:
    """The name of this tool's schema as a part of a request. A mended schema has another, so it is tried again."""
    digest = hashlib.sha256(json.dumps(tool.schema, sort_keys=True).encode()).hexdigest()[:8]
    return f"tool {tool.name} {digest}"


def _blamed_tool(words: str, tools: tuple[ToolSpec, ...]) -> ToolSpec | None:
    for pattern in _TOOL_NUMBERS:
        if (number := pattern.search(words)) and int(number[1]) < len(tools):
            return tools[int(number[1])]
    # A name such as `message` is also a plain word, so it counts only in quotes or with an underscore.
    names = re.findall(r"""['"`]([\w-]+)['"`]""", words) + re.findall(r"[\w-]*_[\w-]*", words)
    keywords = [f'"{keyword}"' for keyword in _KEYWORD.findall(words)]
    named = [tool for name in names for tool in tools if tool.name == name]
    with_keyword = [tool for tool in tools if any(keyword in json.dumps(tool.schema) for keyword in keywords)]
    return next(iter(named + with_keyword), None)
