"""What a server has shown that it will not take, and how requests change for that."""

import re
from dataclasses import dataclass, replace
from typing import Any

from bridge.models.completion import CompletionRequest
from bridge.models.errors import ModelError
from bridge.models.output_modes import OutputMode
from bridge.models.refusals import refused_part

_OUTPUT_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
_CONTEXT = re.compile(r"(?:context size \(|context length (?:is|of)(?: only)? |allowed \(|tokens > )([0-9]{3,8})")


@dataclass(frozen=True, slots=True)
class ServerQuirks:
    mode: OutputMode = "required"
    refuses: tuple[str, ...] = ()
    prompt_limit: int | None = None
    parameters: int | None = None
    """The model's size, if the server names it."""
    is_ollama: bool = False

    def refusing(self, what: str) -> "ServerQuirks":
        return replace(self, refuses=(*self.refuses, what))

    def limited_to(self, tokens: int) -> "ServerQuirks":
        return replace(self, prompt_limit=min(tokens, self.prompt_limit or tokens))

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
        refused = refused_part(str(error), request) if error.fault == "rejected" else None
        return self.refusing(refused) if refused and refused not in self.refuses else None


def output_limit(options: dict[str, Any]) -> int | None:
    return next((options[key] for key in _OUTPUT_LIMITS if isinstance(options.get(key), int)), None)


def max_prompt_tokens(context: int, reply: int | None = None) -> int:
    """What is left for the prompt, with room for the reply and for the error of the estimate."""
    return context - min(max(reply or 0, min(context // 4, 8192)), context // 2)
