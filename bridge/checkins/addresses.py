"""Reads the addresses of Healthchecks and Uptime Kuma, and answers as they do."""

import asyncio
import hmac
import logging
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from http import HTTPStatus

from aiohttp import web

from heartbeat.checkins.record import MAX_BODY_BYTES, Ping, action_of
from heartbeat.kinds.checkin import NAME

log = logging.getLogger(__name__)

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_MAX_MILLISECONDS = 1e11
# A secret that lies across the cut must be read whole, in order to be hidden.
_READ_BYTES = MAX_BODY_BYTES + 1000
# The unwanted rest of all bodies is read one piece at a time, so a flood of huge ones waits in the kernel.
_SECONDS_BETWEEN_PIECES = 0.002
_HEADERS = {"Cache-Control": "no-store", "Access-Control-Allow-Origin": "*", "Ping-Body-Limit": str(MAX_BODY_BYTES)}
_NOT_SAVED = "not saved"
_HEALTHCHECKS_TEXTS = {HTTPStatus.OK: "OK", HTTPStatus.CREATED: "Created", HTTPStatus.NOT_FOUND: "not found"}

Receive = Callable[[str, Ping, bool], Awaitable[HTTPStatus]]
"""Takes a name, its ping and whether to create it. Returns 200 or 201 once that is on disk, or else 404 or 503."""


@dataclass(frozen=True, slots=True)
class Addresses:
    key: str
    receive: Receive
    _discarding: asyncio.Lock = field(default_factory=asyncio.Lock)

    def runner(self) -> web.AppRunner:
        app = web.Application()
        app.router.add_route("*", "/{path:.*}", self._answer)
        silent = logging.Logger(__name__)  # aiohttp quotes a malformed request, and the key is in its first line
        silent.disabled = True
        return web.AppRunner(
            app, access_log=None, logger=silent, auto_decompress=False, read_bufsize=_READ_BYTES, shutdown_timeout=0.1
        )

    async def _answer(self, request: web.Request) -> web.Response:
        try:
            match request.path.removesuffix("/").split("/"):
                case ["", "ping", key, name, *end] if len(end) <= 1:
                    response = await self._healthchecks(request, key, name, "".join(end))
                case ["", "api", "push", token]:
                    response = await self._uptime_kuma(request, *token.partition(".")[::2])
                case _:
                    response = web.Response(status=404, text="not found")
        except (ConnectionError, web.RequestPayloadError):
            response = web.Response(status=400, text="the body is incomplete")
        except Exception:
            log.exception("A check-in failed")
            response = web.Response(status=500, text=_NOT_SAVED)
        response.headers.update(_HEADERS)
        response.force_close()  # so the limits on connections are those on requests too
        await self._send(request, response)
        return response

    async def _send(self, request: web.Request, response: web.Response) -> None:
        """Answers, and then discards the rest of the body, since to close on it would reset the connection."""
        with suppress(ConnectionError, web.RequestPayloadError):
            await response.prepare(request)
            await response.write_eof()
            while await request.content.readany():
                async with self._discarding:
                    await asyncio.sleep(_SECONDS_BETWEEN_PIECES)

    async def _healthchecks(self, request: web.Request, key: str, name: str, end: str) -> web.Response:
        action, run_id = action_of(end), request.query.get("rid")
        if name != name.lower() or (action is None and end.isdecimal()):
            return web.Response(status=400, text="invalid url format")
        if action is None or not self._admits(key, name):
            return web.Response(status=404, text="not found")
        if run_id is not None and not _UUID.fullmatch(run_id.lower()):
            return web.Response(status=400, text="invalid uuid format")
        ping = Ping(action, await _read_body(request), run_id and run_id.lower())
        status = await self.receive(name, ping, request.query.get("create") == "1")
        return web.Response(status=status, text=_HEALTHCHECKS_TEXTS.get(status, _NOT_SAVED))

    async def _uptime_kuma(self, request: web.Request, key: str, name: str) -> web.Response:
        status, query = HTTPStatus.NOT_FOUND, request.query
        if self._admits(key, name):
            is_up = (query.get("status") or "up") == "up"
            body = query.get("msg") or await _read_body(request)
            ping = Ping("success" if is_up else "fail", body, seconds=_seconds(query.get("ping", "")))
            status = await self.receive(name, ping, query.get("create") == "1")
        if status in (HTTPStatus.OK, HTTPStatus.CREATED):
            return web.Response(text='{"ok":true}', content_type="application/json")
        reason = "Monitor not found or not active." if status == HTTPStatus.NOT_FOUND else _NOT_SAVED
        return web.Response(status=status, text=f'{{"ok":false,"msg":"{reason}"}}', content_type="application/json")

    def _admits(self, key: str, name: str) -> bool:
        """A name becomes part of a topic, so it must not hold the key."""
        is_right = hmac.compare_digest(key.encode(errors="replace"), self.key.encode())
        return is_right and bool(NAME.fullmatch(name)) and self.key not in name


async def _read_body(request: web.Request) -> str:
    body = b""
    while len(body) < _READ_BYTES and (more := await request.content.read(_READ_BYTES - len(body))):
        body += more
    return body.decode(errors="replace")


def _seconds(milliseconds: str) -> float | None:
    with suppress(ValueError):
        if 0 <= (number := float(milliseconds)) <= _MAX_MILLISECONDS:
            return number / 1000
    return None
