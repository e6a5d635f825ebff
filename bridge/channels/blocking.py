"""The transports whose libraries block. Each call has a thread that nobody has to wait for."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from types import ModuleType
from typing import TypeVar

from bridge.channels.connections import ChannelConnections
from bridge.channels.local import write_file
from bridge.channels.message import ChannelMessage, NotSent
from bridge.channels.transport import Transport
from bridge.config.channels import Channel

MAX_HUNG_CALLS = 4

Value = TypeVar("Value")


def outcome_of(call: Callable[[], Value]) -> Value | NotSent:
    """Returns a failure without its traceback, which would keep the library's objects alive."""
    try:
        return call()
    except Exception as error:  # Apprise's plug-ins raise whatever their own libraries do
        return NotSent.of(error)


async def in_thread(call: Callable[[], Value], running: set[asyncio.Future[object]] | None = None) -> Value:
    """Runs the call outside the loop's pool, which hung calls would fill, and which a stop would wait for.

    A cancel ends its connections. It is in `running` until its thread has ended.
    """
    loop, connections = asyncio.get_running_loop(), ChannelConnections()
    future = loop.create_future()
    if running is not None:
        running.add(future)
        future.add_done_callback(running.discard)

    def work() -> None:
        with connections.tracking():
            outcome = outcome_of(call)
        with suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(future.set_result, outcome)

    threading.Thread(target=work, name="channel", daemon=True).start()
    try:
        outcome: Value | NotSent = await asyncio.shield(future)
    finally:
        connections.abort()
    if isinstance(outcome, NotSent):
        raise outcome
    return outcome


class BlockingTransport(Transport):
    @cached_property
    def _calls(self) -> set[asyncio.Future[object]]:
        return set()

    async def in_thread(self, call: Callable[[ChannelMessage], Value], message: ChannelMessage) -> Value:
        limit = 2 * MAX_HUNG_CALLS if message.notification.priority == "urgent" else MAX_HUNG_CALLS
        if len(self._calls) >= limit:
            raise NotSent(f"{limit} earlier calls to it still hang")
        return await in_thread(partial(call, message), self._calls)


class AppriseTransport(BlockingTransport):
    @classmethod
    def handles(cls, name: str, channel: Channel) -> bool:
        return bool(channel.url)

    async def send(self, message: ChannelMessage) -> int | None:
        return await self.in_thread(send_by_apprise, message)

    async def verify(self, message: ChannelMessage) -> str:
        return f"its url is valid for {await self.in_thread(service_name, message)}"


class WebhookTransport(BlockingTransport):
    @classmethod
    def handles(cls, name: str, channel: Channel) -> bool:
        return bool(channel.webhook)

    async def send(self, message: ChannelMessage) -> None:
        await self.in_thread(lambda each: _web().post_webhook(each), message)


class BlueBubblesTransport(BlockingTransport):
    @classmethod
    def handles(cls, name: str, channel: Channel) -> bool:
        return bool(channel.bluebubbles)

    async def send(self, message: ChannelMessage) -> int | None:
        end: int | None = await self.in_thread(lambda each: _web().send_imessage(each), message)
        return end

    async def verify(self, message: ChannelMessage) -> str:
        await self.in_thread(lambda each: _web().ping_bluebubbles(each.channel), message)
        return "BlueBubbles answers, and takes the password"


class FileTransport(BlockingTransport):
    @classmethod
    def handles(cls, name: str, channel: Channel) -> bool:
        return name == "local"

    async def send(self, message: ChannelMessage) -> None:
        await self.in_thread(write_file, message)

    async def verify(self, message: ChannelMessage) -> str:
        return "it is written to files"


def _web() -> ModuleType:
    """Imports the HTTP client, which is slow, and so is left to the call's thread."""
    from bridge.channels import web

    return web


def send_by_apprise(message: ChannelMessage) -> int | None:
    from bridge.channels import services

    return services.send(message)


def service_name(message: ChannelMessage) -> str:
    """Names the service that Apprise takes the URL for. Nothing is sent."""
    from bridge.channels.services import open_service

    if message.notification.to or message.channel.to:
        return str(open_service(message).service_name)
    # With no recipient known, the URL is sound if it works for a recipient of any usual form.
    for sample in ("15551234567", "someone@example.org", "#room", "UID_sample"):
        addressed = replace(message, notification=replace(message.notification, to=sample))
        outcome = outcome_of(partial(open_service, addressed))
        if not isinstance(outcome, NotSent):
            return str(outcome.service_name)
    raise outcome
