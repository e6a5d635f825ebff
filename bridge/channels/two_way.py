"""What the channels share whose answers wait on a server until the bridge fetches them."""

import asyncio
import logging
from abc import abstractmethod
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from bridge.channels.answers import Answer
from bridge.channels.pictures import PICTURES_LAST, Picture, fetch_picture
from bridge.channels.transport import Inbox, NotSent, Transport, safe_reason
from bridge.store.notifications import Notification
from bridge.util.network import retry_after
from bridge.util.redaction import Redactor
from cron.language import _
from cron.run import new_id

log = logging.getLogger(__name__)

FIRST_WAIT = timedelta(seconds=1)
MAX_WAIT = timedelta(seconds=30)
# After a long stop, "open the door" is no longer what its sender wants.
ORDERS_LAST = timedelta(minutes=10)
MAX_REMEMBERED = 500
MAX_EXTRAS = 20


@dataclass(eq=False)
class TwoWayTransport(Transport):
    has_cards = True
    failed_tries: int = 0
    """Of `hear`, in a row."""
    _extras: set[asyncio.Task[None]] = field(default_factory=set)

    @abstractmethod
    async def hear(self, inbox: Inbox) -> None:
        """Takes answers for a while, and calls `hears` when that works. Raises NotSent."""

    async def listen(self, inbox: Inbox) -> None:
        try:
            while True:
                try:
                    await self.hear(inbox)
                except Exception as error:  # a fault in one channel must not end the bridge
                    await self._wait_after(inbox, NotSent.of(error))
        finally:
            for extra in self._extras:
                extra.cancel()

    def hears(self, inbox: Inbox) -> None:
        self.failed_tries = 0
        inbox.failures.hears(self.name)

    def has_seen(self, event: str) -> bool:
        return event in self.memory.get("seen", [])

    def remember(self, event: str) -> None:
        """Notes it as seen. This belongs into the transaction that acts on it."""
        self.memory["seen"] = [*self.memory.get("seen", []), event][-MAX_REMEMBERED:]

    def is_late(self, timestamp: float) -> bool:
        return self.clock.now().timestamp() - timestamp > ORDERS_LAST.total_seconds()

    def press(
        self, inbox: Inbox, event: str, notification_id: str, button: str, by: str, *, late: bool = False
    ) -> Answer:
        """Acts on a press by somebody who may, and remembers the event that brought it."""
        database, runs_job = inbox.services.database, button.isdecimal()
        if runs_job:
            self.memory["probe"] = new_id()  # only a write shows whether the disk takes one
        with database.transaction():
            self.remember(event)
            refusal = None
            if runs_job and late:
                refusal = _("Nothing was done, because the press reached the bridge too late. Press again.")
            elif runs_job and not database.is_durable:  # after a restart, the server would hand the press out again
                refusal = _("Nothing was done, because the bridge cannot write to its disk.")
            return inbox.answers.press(self.name, notification_id, button, by, refuse_job=refusal)

    def in_background(self, what: str, call: Callable[[], Awaitable[object]]) -> None:
        """Tries something once, for which no message and no answer may wait."""

        async def attempt() -> None:
            try:
                async with self.clock.timeout(2 * self.channel.timeout):
                    await call()
            except Exception as error:
                log.warning("The channel %s left out %s: %s", self.name, what, self._reason(NotSent.of(error)))

        if len(self._extras) < MAX_EXTRAS:
            self._extras.add(task := asyncio.create_task(attempt()))
            task.add_done_callback(self._extras.discard)

    def add_picture(self, notification: Notification, send: Callable[[Picture], Awaitable[object]]) -> None:
        """Sends the picture after its text. It is of this moment, so a text that had to wait long gets none."""

        async def fetch_and_send() -> None:
            if picture := await fetch_picture(self.config().homeassistant, str(notification.image)):
                await send(picture)

        if notification.image and self.clock.now() - datetime.fromisoformat(notification.time) <= PICTURES_LAST:
            self.in_background("a picture", fetch_and_send)

    def _reason(self, error: NotSent) -> str:
        return safe_reason(str(error), self.channel, Redactor(self.config().secrets))

    async def _wait_after(self, inbox: Inbox, error: NotSent) -> None:
        if not self.failed_tries:
            log.warning("The channel %s cannot hear answers, and will try again: %s", self.name, self._reason(error))
        inbox.failures.cannot_hear(self.name, self._reason(error), refused=error.fault == "refused")
        wait = min(FIRST_WAIT * (1 << min(self.failed_tries, 10)), MAX_WAIT)
        self.failed_tries += 1
        await self.clock.sleep(max(wait, retry_after(error.retry_after, self.clock.now()) or wait))
