"""What a server has shown that it will not take, and how requests change for that."""

import re
from dataclasses import dataclass, replace
from typing import Any

from bridge.models.completion import Completion, CompletionRequest
from bridge.models.errors import ModelError
from bridge.models.output_modes import OutputMode

# These only tune the output. Any other option may matter, as one that forbids training does, and is never dropped.
_DROPPABLE = ("temperature", "top_p", "include")
_OUTPUT_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")

_TOOLS = re.compile(r"\btools?\b|tool[_ -](?:use|call|choice)|function[_ ]call", re.I)
_FORCING = re.compile(r"tool[_ ]choice|forc(?:ed|es|ing) tool", re.I)
_UNSUPPORTED = re.compile(r"support|requires --|unknown|unrecogni[sz]ed|not (?:allowed|available|enabled|perm)", re.I)
_THINKING = re.compile(r"reasoning[_. ]effort|thinking|['\"`]reasoning['\"`]", re.I)
_CONTEXT = re.compile(r"(?:context size \(|context length (?:is|of)(?: only)? |allowed \(|tokens > )([0-9]{3,8})")
_MIN_CONTEXT_TOKENS = 2048


@dataclass(frozen=True, slots=True)
class ServerQuirks:
    mode: OutputMode = "required"
    refuses: tuple[str, ...] = ()
    prompt_limit: int | None = None

    def refusing(self, what: str) -> "ServerQuirks":
        return replace(self, refuses=(*self.refuses, what))

    def options(self, configured: dict[str, Any], api: str) -> dict[str, Any]:
        """The output limit goes as `max_tokens` unless that is refused, because Ollama ignores its newer name."""
        options = {key: value for key, value in configured.items() if key not in _OUTPUT_LIMITS}
        if api == "responses":
            options.setdefault("include", ["reasoning.encrypted_content"])
        if limit := output_limit(configured):
            newer = "max_tokens" in self.refuses
            options["max_output_tokens" if api == "responses" else _OUTPUT_LIMITS[newer]] = limit
        return {key: value for key, value in options.items() if key not in self.refuses}

    def after(self, error: ModelError, request: CompletionRequest, size: int) -> "ServerQuirks | None":
        """The quirks that may avoid this error, if there are any."""
        if error.fault == "overflow":
            named = _CONTEXT.search(str(error))
            return replace(
                self, prompt_limit=min(max_prompt_tokens(int(named[1])), size * 3 // 4) if named else size // 2
            )
        refused = _refused(str(error), request) if error.fault == "rejected" else None
        return self.refusing(refused) if refused and refused not in self.refuses else None


def output_limit(options: dict[str, Any]) -> int | None:
    return next((options[key] for key in _OUTPUT_LIMITS if isinstance(options.get(key), int)), None)


def max_prompt_tokens(context: int, reply: int | None = None) -> int:
    """What is left for the prompt, with room for the reply and for the error of the estimate."""
    return context - min(max(reply or 0, min(context // 4, 8192)), context // 2)


def truncated_context(completion: Completion, size: int) -> int | None:
    """The context of a server that dropped part of the prompt without saying so, as Ollama does."""
    read = completion.input_tokens or 0
    filled_exactly = completion.from_ollama and read % _MIN_CONTEXT_TOKENS == 0 and size > read * 3 // 4
    return read if read >= _MIN_CONTEXT_TOKENS and (filled_exactly or size > 2 * read) else None


def _refused(words: str, request: CompletionRequest) -> str | None:
    if "/responses" in words and request.tools:
        return "chat"
    if "max_tokens" in request.options and "max_completion_tokens" in words and _UNSUPPORTED.search(words):
        return "max_tokens"
    if option := next((key for key in _DROPPABLE if key in request.options and key in words), None):
        return option
    if request.must_call and _FORCING.search(words):
        return None
    if request.thinking and _THINKING.search(words):
        return f"thinking {request.thinking}"
    return "tools" if request.tools and _TOOLS.search(words) and _UNSUPPORTED.search(words) else None
