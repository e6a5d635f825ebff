"""What the rest of the bridge sees of a connection, without the cost of importing its library."""

from enum import Enum, auto
from typing import NamedTuple


class Message(NamedTuple):
    topic: str
    payload: bytes
    retained: bool
    """Whether it is a replay from the broker's store of retained messages."""
    qos: int = 0
    """The lower of the publisher's and the subscription's."""


class Cause(Enum):
    UNREACHABLE = auto()
    REFUSED = auto()
    """The broker does not accept this login or client id."""
    CLOSED = auto()
    TIMED_OUT = auto()


class Disconnected(Exception):
    """Its text says why, in words for the user."""

    def __init__(self, text: str, cause: Cause = Cause.CLOSED) -> None:
        super().__init__(text)
        self.cause = cause
