"""Messages on topics that a gateway's next list of devices may explain."""

from collections import deque
from collections.abc import Iterator

from bridge.mqtt.message import Message
from heartbeat.devices.zigbee2mqtt import MAX_DEVICES

MAX_PER_TOPIC = 10
MAX_BYTES = 8 * 1024 * 1024


class WaitingMessages:
    """They are kept by what follows the base topic. Past its limits, the oldest go."""

    def __init__(self) -> None:
        self._messages: dict[str, deque[Message]] = {}
        self._bytes = 0

    def __contains__(self, name: str) -> bool:
        return name in self._messages

    def __iter__(self) -> Iterator[str]:
        return iter(list(self._messages))

    def hold(self, name: str, message: Message, *, only_last: bool) -> None:
        waiting = self._messages.setdefault(name, deque())
        waiting.append(message)
        self._bytes += len(message.payload)
        while len(waiting) > (1 if only_last else MAX_PER_TOPIC):
            self._bytes -= len(waiting.popleft().payload)
        while self._bytes > MAX_BYTES or len(self._messages) > 2 * MAX_DEVICES:
            self.take(next(iter(self._messages)))

    def take(self, name: str) -> deque[Message]:
        messages = self._messages.pop(name, deque())
        self._bytes -= sum(len(message.payload) for message in messages)
        return messages
