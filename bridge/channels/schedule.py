"""Which of a channel's waiting notifications is tried next.

It runs on timers, which count elapsed time, so a step of the wall clock neither delays one nor ends its tries.
"""

import asyncio
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from bridge.channels.queue import Delivery
from cron.clock import Alarm, Clock, Timer

# After this many failures in a row, a notification lets those with other tags pass.
MAX_BLOCKING_FAILURES = 3
# The wall clock cannot tell a day of tries from a day in which the bridge was stopped, or from a step.
MIN_TIME_LEFT = timedelta(hours=1)


@dataclass(slots=True)
class QueuedDelivery:
    number: int
    recipient: str | None
    tag: str
    urgent: bool
    queued: datetime
    failures: int
    turn: int | None = None
    """Its place among those that are due. None while it waits for its next try."""
    sending: bool = False
    late_call: asyncio.Task[Any] | None = None
    """A call that has not answered in time. The next try waits for it, and makes no new one."""
    expired: bool = False
    retry_timer: Timer | None = None
    expiry_timer: Timer | None = None

    @property
    def subject(self) -> tuple[str | None, str]:
        """Those with the same subject keep their order."""
        return self.recipient, self.tag


class RetrySchedule:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._entries: dict[int, QueuedDelivery] = {}
        self._turns = itertools.count()
        self.alarm = Alarm(clock)

    def __iter__(self) -> Iterator[QueuedDelivery]:
        return iter(self._entries.values())

    def add(self, delivery: Delivery) -> QueuedDelivery:
        notification = delivery.notification
        urgent = notification.priority == "urgent"
        entry = QueuedDelivery(
            notification.number, notification.to, notification.tag, urgent, delivery.queued, delivery.failures
        )
        self._entries[entry.number] = entry
        return entry

    def remove(self, number: int) -> None:
        if entry := self._entries.pop(number, None):
            _cancel(entry.retry_timer)
            _cancel(entry.expiry_timer)
            self.alarm.ring()

    def try_now(self, entry: QueuedDelivery) -> None:
        _cancel(entry.retry_timer)
        if entry.turn is None:
            entry.turn = next(self._turns)
        self.alarm.ring()

    def try_after(self, entry: QueuedDelivery, wait: timedelta) -> None:
        _cancel(entry.retry_timer)
        entry.turn = None
        entry.retry_timer = self._clock.call_later(wait, partial(self.try_now, entry))

    def is_urgent(self, entry: QueuedDelivery) -> bool:
        """Says whether it is urgent, or holds up one that is."""
        return any(other.urgent for other in self.with_subject_of(entry))

    def with_subject_of(self, entry: QueuedDelivery) -> Iterator[QueuedDelivery]:
        return (other for other in self if other.subject == entry.subject)

    def set_expiry(self, entry: QueuedDelivery, give_up_after: timedelta) -> None:
        """Sets the time of its last try."""
        left = entry.queued + give_up_after - self._clock.now()
        _cancel(entry.expiry_timer)
        entry.expired = False
        entry.expiry_timer = self._clock.call_later(
            min(max(left, MIN_TIME_LEFT), give_up_after), partial(self._expire, entry)
        )

    def next(self, *, urgent: bool, in_order: bool) -> QueuedDelivery | None:
        candidates = self._in_order(urgent) if in_order else (entry for entry in self if entry.urgent == urgent)
        due = (entry for entry in candidates if entry.turn is not None and not entry.sending)
        return min(due, key=lambda entry: entry.turn or 0, default=None)

    def _in_order(self, urgent: bool) -> Iterator[QueuedDelivery]:
        urgent_subjects = {entry.subject for entry in self if entry.urgent}
        if urgent and not urgent_subjects:
            return
        seen, blocked_recipients = set(), set()
        for entry in self:
            if (subject := entry.subject) in seen:
                continue
            seen.add(subject)
            if (subject in urgent_subjects) == urgent and (urgent or entry.recipient not in blocked_recipients):
                yield entry
            if entry.failures < MAX_BLOCKING_FAILURES:
                blocked_recipients.add(entry.recipient)

    def _expire(self, entry: QueuedDelivery) -> None:
        entry.expired = True
        self.try_now(entry)


def _cancel(timer: Timer | None) -> None:
    if timer:
        timer.cancel()
