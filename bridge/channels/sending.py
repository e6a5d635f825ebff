"""Runs the blocking senders, each call in a thread that nobody has to wait for."""

import asyncio
import threading
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from bridge.channels.connections import ChannelConnections
from bridge.channels.local import write_file
from bridge.channels.message import ChannelMessage, NotSent
from bridge.config.channels import Channel, url_pieces
from bridge.util.redaction import Redactor
from bridge.util.text import one_line
from cron.clock import Clock
from cron.duration import format_duration

MAX_HUNG_CALLS = 4
# A call is ended after this many of the channel's timeouts.
MAX_TIMEOUTS = 2
MAX_REASON_CHARS = 400
# At a stop, a call that is nearly done may finish, so that the next start does not repeat it.
_LAST_SECONDS = 0.5

Value = TypeVar("Value")


def send_part(message: ChannelMessage) -> int | None:
    """Blocks, also to import. Returns where the next part starts, or None when all has arrived."""
    if message.channel.url:
        from bridge.channels import services

        return services.send(message)
    if message.channel.address:
        from bridge.channels import web

        return (web.post_webhook if message.channel.webhook else web.send_imessage)(message)
    write_file(message)
    return None


def safe_reason(reason: str, channel: Channel, redact: Redactor) -> str:
    """Libraries and servers quote addresses, whole or in pieces. It is shortened last, so that no half secret stays."""
    reason = Redactor(url_pieces(channel.address or ""))(redact(reason))
    return one_line(reason, MAX_REASON_CHARS)


def in_thread(call: Callable[[], Value]) -> "asyncio.Future[Value | NotSent]":
    """Not in the loop's pool, which hung calls would fill, and which a stop would wait for."""
    loop = asyncio.get_running_loop()
    future: asyncio.Future[Value | NotSent] = loop.create_future()

    def work() -> None:
        outcome = outcome_of(call)
        with suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(future.set_result, outcome)

    threading.Thread(target=work, name="channel", daemon=True).start()
    return future


def outcome_of(call: Callable[[], Value]) -> Value | NotSent:
    """A failure comes without its traceback, which would keep the library's objects alive."""
    try:
        return call()
    except NotSent as error:
        return NotSent(str(error), error.fault, error.retry_after)
    except Exception as error:  # Apprise's plug-ins raise whatever their own libraries do
        return NotSent(f"{type(error).__name__}: {error}")


def _no_answer(channel: Channel) -> NotSent:
    return NotSent(f"there was no answer within {format_duration(channel.timeout)}")


class Sender:
    """One channel's calls. A call that outlasts its timeout is waited for again, until it is ended."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._calls: dict[Hashable, asyncio.Future[int | NotSent | None]] = {}

    async def send(
        self, message: ChannelMessage, record: Callable[[int | NotSent | None], None], *, urgent: bool
    ) -> None:
        """`record` gets the outcome, if possible also when this is cancelled."""
        key = (message.notification.id, message.sent, message.channel)
        call = self._calls.get(key)
        if call is None or (call.done() and isinstance(call.result(), NotSent)):
            limit = 2 * MAX_HUNG_CALLS if urgent else MAX_HUNG_CALLS
            if sum(not each.done() for each in self._calls.values()) >= limit:
                record(NotSent(f"{limit} earlier calls to it still hang"))
                return
            call = self._start(message)
            self._calls[key] = call
            self._forget_old_calls()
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
            record(_no_answer(message.channel))

    def _start(self, message: ChannelMessage) -> "asyncio.Future[int | NotSent | None]":
        connections = ChannelConnections()

        def send() -> int | NotSent | None:
            with connections.tracking():
                outcome = outcome_of(partial(send_part, message))
            return _no_answer(message.channel) if connections.aborted and isinstance(outcome, NotSent) else outcome

        deadline = self._clock.call_later(MAX_TIMEOUTS * message.channel.timeout, connections.abort)
        call: asyncio.Future[int | NotSent | None] = in_thread(send)
        call.add_done_callback(lambda _: deadline.cancel())
        return call

    def _forget_old_calls(self) -> None:
        for key in [key for key, call in self._calls.items() if call.done()][:-MAX_HUNG_CALLS]:
            del self._calls[key]
