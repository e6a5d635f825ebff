"""What the rest of the bridge sees of a connection, without the cost of importing its library."""

from typing import NamedTuple


class Message(NamedTuple):
    topic: str
    payload: bytes
    retained: bool


class Disconnected(Exception):
    """Its text says why, in words for the user."""
