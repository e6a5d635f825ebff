"""Finds missing messages by their packet ids. Mosquitto numbers a message before it queues or drops it."""

_ID_COUNT = 65535
# Ids wrap around, so a step back looks like a long one forward. A broker that uses ids again has only a few in use.
_MAX_STEP_BACK = 100


class PacketIds:
    def __init__(self) -> None:
        self._last_id: int | None = None
        self._max_step = 1
        self._count_up = True
        """False once the broker has used an id again. Its ids then say nothing."""

    def skips(self, packet_id: int) -> bool:
        """Says whether messages are missing between the last one that was noted and this one."""
        return self._count_up and self._step_to(packet_id) > self._max_step

    def note(self, packet_id: int, matching_filters: int, *, sent_before: bool) -> None:
        """Notes a message. It uses up an id for each filter that matches it, even if it is sent only once."""
        if self._step_to(packet_id) > 0:
            self._last_id = packet_id
            self._max_step = max(matching_filters, 1)
        elif not sent_before:
            self._count_up = False

    def _step_to(self, packet_id: int) -> int:
        if self._last_id is None:
            return 1
        return (packet_id - self._last_id + _MAX_STEP_BACK) % _ID_COUNT - _MAX_STEP_BACK
