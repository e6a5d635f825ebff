"""Learns from a server's errors and token counts what it will not take, and how requests must change for that."""

import hashlib
import json
import re
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

from bridge.models.completion import Completion, CompletionRequest
from bridge.models.errors import ModelError
from bridge.models.messages import ToolSpec

OutputMode = Literal["required", "auto", "schema", "text"]
"""How a structured answer is asked for, from the strictest down."""
MODES: tuple[OutputMode, ...] = get_args(OutputMode)
MODES_WITH_TOOLS = ("required", "auto")

_OUTPUT_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
_CONTEXT = re.compile(r"(?:context size \(|context length (?:is|of)(?: only)? |allowed \(|tokens > )([0-9]{3,8})")

_MIN_CONTEXT_TOKENS = 2048
# Newer versions of Ollama cut an overlong prompt to half their context, plus the few tokens that they always keep.
_MAX_KEPT_TOKENS = 8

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


@dataclass(frozen=True, slots=True)
class ServerQuirks:
    mode: OutputMode = "required"
    refuses: tuple[str, ...] = ()
    prompt_limit: int | None = None
    parameters: int | None = None
    """The model's size, if the server names it."""
    is_ollama: bool = False

    def limited_to(self, tokens: int) -> "ServerQuirks":
        return replace(self, prompt_limit=min(tokens, self.prompt_limit or tokens))

    def options(self, configured: dict[str, Any], api: str) -> dict[str, Any]:
        """Sends the output limit as `max_tokens` unless that is refused, because Ollama ignores its newer name."""
        options = {key: value for key, value in configured.items() if key not in _OUTPUT_LIMITS}
        if api == "responses":
            options.setdefault("include", ["reasoning.encrypted_content"])
        if limit := output_limit(configured):
            newer = "max_tokens" in self.refuses
            options["max_output_tokens" if api == "responses" else _OUTPUT_LIMITS[newer]] = limit
        return {key: value for key, value in options.items() if key not in self.refuses}

    def after(self, error: ModelError, request: CompletionRequest, size: int) -> "ServerQuirks | None":
        """Returns the quirks that may avoid this error, if there are any."""
        if error.fault == "overflow":
            named = _CONTEXT.search(str(error))
            return replace(
                self, prompt_limit=min(max_prompt_tokens(int(named[1])), size * 3 // 4) if named else size // 2
            )
        refused = _refused_part(str(error), request) if error.fault == "rejected" else None
        return replace(self, refuses=(*self.refuses, refused)) if refused and refused not in self.refuses else None


def output_limit(options: dict[str, Any]) -> int | None:
    return next((options[key] for key in _OUTPUT_LIMITS if isinstance(options.get(key), int)), None)


def max_prompt_tokens(context: int, reply: int | None = None) -> int:
    """Returns what is left for the prompt, with room for the reply and for the error of the estimate."""
    return context - min(max(reply or 0, min(context // 4, 8192)), context // 2)


def _refused_part(words: str, request: CompletionRequest) -> str | None:
    """Names the part of the request that an error is about. Servers say that only in words."""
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
    """Names a tool's schema as a part of a request. A mended schema gets another name, so it is tried again."""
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


def truncated_context(completion: Completion, size: int, told: int | None) -> int | None:
    """Returns the context, if the token count shows that the server has silently cut the prompt, as Ollama does.

    `size` is our estimate, and `told` the context that Ollama lists.
    """
    read = completion.input_tokens or 0
    if not completion.from_ollama:
        return read if read >= _MIN_CONTEXT_TOKENS and size > 2 * read else None
    if read and read % (told or _MIN_CONTEXT_TOKENS) == 0 and size > read * 3 // 4:
        return read
    halves, kept = divmod(read, (told or _MIN_CONTEXT_TOKENS) // 2 or 1)
    if halves and 0 < kept <= _MAX_KEPT_TOKENS and size > read * 3 // 2:
        return told or 2 * (read - kept)
    if not told and read and size > max(read * 3 // 2, _MIN_CONTEXT_TOKENS):
        # It dropped whole messages, so the count says nothing of its context. That is mostly a power of two.
        return 1 << (size.bit_length() - 1)
    return None
