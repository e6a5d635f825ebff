"""Finds a host and connects to it, within what `allow.web` grants, and notes how far it got."""

import asyncio
from concurrent.futures import Executor
from contextlib import suppress
from ipaddress import ip_address
from typing import Literal

from bridge.agent.tool import ToolError
from bridge.agent.web.addresses import Address, is_public, permitted, resolve
from bridge.config.permissions import Permissions, Refused
from cron.language import _
from heartbeat.kinds.probe import Target

Reach = Literal["home", "internet", "no name", "no route"]
"""Where the host is that it tried. The last two are failures that a home with no connection would see."""
Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]

_SECONDS_FOR_AN_ADDRESS = 2
_HOME_DOMAINS = ("local", "lan", "home", "internal", "localdomain", "localhost", "arpa", "box")


class Down(Exception):
    """The host failed. The text says how, and never holds a part of the address."""


class CannotProbe(Exception):
    """The fault is on our side. The text says what to do."""


def is_address(host: str) -> bool:
    return ":" in host or host.replace(".", "").isdecimal()


def looks_public(host: str) -> bool:
    """Judges by the name alone, since a home with no connection cannot look it up."""
    if is_address(host):
        return is_public(ip_address(host))
    return "." in host and host.rpartition(".")[2] not in _HOME_DOMAINS


class Connector:
    """Serves one probe. Only a probe that is not the owner's has `permissions`."""

    def __init__(self, threads: Executor, permissions: Permissions | None) -> None:
        self._threads = threads
        self._permissions = permissions
        self._writers: list[asyncio.StreamWriter] = []
        self.reach: Reach = "home"
        """What a failure at this point would mean."""

    async def addresses(self, target: Target) -> list[Address]:
        host = target.host
        try:
            # Before the look-up, because a name that is looked up already carries data out.
            is_named = self._permissions.check_web(*target) if self._permissions else True
            found = [ip_address(host)] if is_address(host) else await self._look_up(host)
            found = permitted(host, found, named=is_named) if self._permissions else found
        except (Refused, ToolError) as refusal:
            raise CannotProbe(str(refusal)) from None
        self._note("no route" if any(map(is_public, found)) else "home")
        return found

    async def connect(self, target: Target) -> Streams:
        """Tries addresses from both ends of the list, since a home's IPv6 may be broken while its IPv4 works."""
        found = await self.addresses(target)
        *others, last = dict.fromkeys([*found[:2], *found[-2:]])
        for address in others:
            with suppress(OSError):
                async with asyncio.timeout(_SECONDS_FOR_AN_ADDRESS):
                    return await self._open(address, target.port)
        return await self._open(last, target.port)

    def note_answer(self) -> None:
        self._note("internet" if self.reach == "no route" else self.reach)

    def close(self) -> None:
        while self._writers:
            self._writers.pop().transport.abort()

    async def _look_up(self, host: str) -> list[Address]:
        self._note("no name" if looks_public(host) else "home")
        try:
            return await resolve(host, self._threads)
        except ToolError:
            raise Down(_("its name was not found")) from None

    async def _open(self, address: Address, port: int | None) -> Streams:
        try:
            reader, writer = await asyncio.open_connection(str(address), port)
        except ConnectionRefusedError:
            self.note_answer()
            raise
        self._writers.append(writer)
        self.note_answer()
        return reader, writer

    def _note(self, reach: Reach) -> None:
        """Once a host outside has answered, no later redirect puts the connection in doubt."""
        if self.reach != "internet":
            self.reach = reach
