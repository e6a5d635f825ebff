"""What the rest of the bridge sees of a connection, without the cost of importing its library."""

from typing import NamedTuple

ANSWER_SECONDS = 10


class Message(NamedTuple):
    topic: str
    payload: bytes
    retained: bool
    """Whether it is a replay from the broker's store of retained messages."""
    qos: int = 0
    """The lower of the publisher's and the subscription's."""
    packet_id: int = 0
    sent_before: bool = False


class Disconnected(Exception):
    """Its text says why, in words for the user."""

    def __init__(self, text: str, *, timed_out: bool = False) -> None:
        super().__init__(text)
        self.timed_out = timed_out
        """Whether the broker fell silent, rather than hung up."""
