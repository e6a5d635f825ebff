"""Noticing that a server dropped part of the prompt without saying so, as Ollama does."""

from bridge.models.completion import Completion

_MIN_CONTEXT_TOKENS = 2048
# Newer versions of Ollama cut an overlong prompt to half their context, plus the few tokens that they always keep.
_MAX_KEPT_TOKENS = 8


def truncated_context(completion: Completion, size: int, told: int | None) -> int | None:
    """The server's context, if its token count shows a cut. `size` is our estimate, and `told` what it said it has."""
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
