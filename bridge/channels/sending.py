"""Holds each call of a transport to its channel's timeout."""

import asyncio
from collections.abc import Callable, Hashable
from contextlib import suppress

from bridge.channels.message import ChannelMessage, NotSent
from bridge.channels.transport import Transport
from bridge.config.channels import Channel
from cron.clock import Clock
from cron.language import _
from cron.wording import worded_duration

# A call is ended after this many of the channel's timeouts.
MAX_TIMEOUTS = 2
_MAX_LATE_OUTCOMES = 4
# At a stop, a call that is nearly done may finish, so that the next start does not repeat it.
_LAST_SECONDS = 0.5

Outcome = int | list[str] | NotSent | None
"""Where the next part starts; who each get a copy; why it failed; or None when all has arrived."""


def no_answer(channel: Channel) -> NotSent:
    return NotSent(_("there was no answer within {duration}", duration=worded_duration(channel.timeout)))


class Sender:
    """Makes one queue's calls. A call that outlasts its timeout is waited for again, until it is ended."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._calls: dict[Hashable, asyncio.Task[Outcome]] = {}

    async def send(self, transport: Transport, message: ChannelMessage, record: Callable[[Outcome], None]) -> None:
        """Gives `record` the outcome, if possible also when this is cancelled."""
        key = (message.notification.id, message.sent, message.channel)
        call = self._calls.get(key)
        if call is None or (call.done() and isinstance(call.result(), NotSent)):
            call = self._calls[key] = asyncio.create_task(self._call(transport, message))
            for old in [key for key, call in self._calls.items() if call.done()][:-_MAX_LATE_OUTCOMES]:
                del self._calls[old]
        try:
            with suppress(TimeoutError):
                async with self._clock.timeout(message.channel.timeout):
                    await asyncio.wait([call])
        except asyncio.CancelledError:
            await asyncio.wait([call], timeout=_LAST_SECONDS)
            if call.done():
                record(call.result())
            raise
        if call.done():
            self._calls.pop(key, None)
            record(call.result())
        else:
            record(no_answer(message.channel))

    async def _call(self, transport: Transport, message: ChannelMessage) -> Outcome:
        try:
            async with self._clock.timeout(MAX_TIMEOUTS * message.channel.timeout):
                await transport.connect()
                if message.notification.update:
                    await transport.follow(message)
                    return None
                return transport.recipients(message.notification) or await transport.send(message)
        except TimeoutError:
            return no_answer(message.channel)
        except Exception as error:  # a fault in one channel must not end the bridge
            return NotSent.of(error)
