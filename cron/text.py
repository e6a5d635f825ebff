"""Text that can be stored and sent."""


def encodable(text: str) -> str:
    """JSON can spell half of a surrogate pair, which no file, database or topic takes. It becomes '?'."""
    return text if text.isascii() else text.encode(errors="replace").decode()
