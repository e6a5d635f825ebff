"""Text that can be stored and sent."""


class Tagged(str):
    """Text from `!env_var` or `!secret`. It may be a password, so no error and no definition shows it."""

    __slots__ = ()


def encodable(text: str) -> str:
    """JSON can spell half of a surrogate pair, which no file, database or topic takes. It becomes '?'."""
    return text if text.isascii() else text.encode(errors="replace").decode()
