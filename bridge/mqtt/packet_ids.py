"""Finds missing messages by their packet ids. Mosquitto numbers a message before it queues or drops it."""

from collections.abc import Sequence

from bridge.mqtt.message import Message
from heartbeat.values.topics import covers

_ID_COUNT = 65535
# Ids wrap around, so a step back looks like a long one forward. A broker that uses ids again has only a few in use.
_MAX_STEP_BACK = 100


class PacketIds:
    def __init__(self) -> None:
        self._last_id: int | None = None
        self._last_topic = ""
        self._last_filters: Sequence[str] = ()
        self.are_in_sequence = True
        """False once the broker has used an id again. Its ids then say nothing."""

    def skips(self, message: Message) -> bool:
        """Whether messages are missing between the last one that was noted and this one."""
        step = self._step_to(message)
        if step <= 1 or not self.are_in_sequence:
            return False
        # A message uses up an id for each filter that matches it, even if it is sent only once.
        return step > sum(covers(name, self._last_topic) for name in self._last_filters)

    def note(self, message: Message, filters: Sequence[str]) -> None:
        if self._step_to(message) <= 0:
            if message.sent_before:
                return
            self.are_in_sequence = False
        self._last_id = message.packet_id
        self._last_topic = message.topic
        self._last_filters = filters

    def _step_to(self, message: Message) -> int:
        if self._last_id is None:
            return 1
        max_back = _ID_COUNT // 2 if message.sent_before else _MAX_STEP_BACK
        return (message.packet_id - self._last_id + max_back) % _ID_COUNT - max_back
