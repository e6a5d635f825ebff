"""What the rest of the bridge sees of a connection, without the cost of importing its library."""

from typing import NamedTuple

ANSWER_SECONDS = 10
# Zigbee2MQTT's list of devices takes a few megabytes in a large home.
MAX_MESSAGE_BYTES = 16 * 1024 * 1024


class Message(NamedTuple):
    topic: str
    payload: bytes
    retained: bool
    """Whether it is a replay from the broker's store of retained messages."""
    qos: int = 0
    """The lower of the publisher's and the subscription's."""
    packet_id: int = 0
    sent_before: bool = False

    @property
    def too_large(self) -> bool:
        """Says whether the payload was refused. It then keeps its length, but holds only zero bytes.

        An empty payload would mean that the topic was cleared, and a message that is dropped cannot be told of.
        """
        return len(self.payload) > MAX_MESSAGE_BYTES


class Disconnected(Exception):
    """Its text says why, in words for the user."""

    def __init__(self, text: str, *, timed_out: bool = False) -> None:
        super().__init__(text)
        self.timed_out = timed_out
        """Whether the broker fell silent, rather than hung up."""
