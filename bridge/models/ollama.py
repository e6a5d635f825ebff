"""Finds out what context Ollama gave a model, and notices when a server has silently cut the prompt, as Ollama does."""

from dataclasses import dataclass
from typing import Any

from bridge.models.completion import Completion
from bridge.models.size import parameters_in

_MIN_CONTEXT_TOKENS = 2048
# Newer versions of Ollama cut an overlong prompt to half their context, plus the few tokens that they always keep.
_MAX_KEPT_TOKENS = 8


@dataclass(frozen=True, slots=True)
class LoadedModel:
    context: int | None = None
    """What Ollama gave it, which is seldom all that the model can hold."""
    parameters: int | None = None


def read_listing(body: dict[str, Any], model: str) -> LoadedModel:
    entries = body.get("models")
    names = (model.lower(), f"{model.lower()}:latest")
    for entry in entries if isinstance(entries, list) else ():
        if isinstance(entry, dict) and str(entry.get("name") or entry.get("model")).lower() in names:
            context, details = entry.get("context_length"), entry.get("details")
            return LoadedModel(
                context if isinstance(context, int) and context > 0 else None,
                parameters_in(str(details.get("parameter_size"))) if isinstance(details, dict) else None,
            )
    return LoadedModel()


def truncated_context(completion: Completion, size: int, told: int | None) -> int | None:
    """Returns the context, if the token count shows a cut. `size` is our estimate, and `told` the listed context."""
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
