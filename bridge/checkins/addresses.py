"""Reads the addresses of Healthchecks and Uptime Kuma, and answers as they do."""

import hmac
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus

from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.types import Receive, Scope, Send

from heartbeat.checkins.record import MAX_BODY_BYTES, Ping, action_of
from heartbeat.kinds.checkin import NAME

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_MAX_MILLISECONDS = 1e11
_HEADERS = {"Cache-Control": "no-store", "Access-Control-Allow-Origin": "*", "Ping-Body-Limit": str(MAX_BODY_BYTES)}
_NOT_SAVED = "not saved"
_HEALTHCHECKS_TEXTS = {HTTPStatus.OK: "OK", HTTPStatus.CREATED: "Created", HTTPStatus.NOT_FOUND: "not found"}

TakePing = Callable[[str, Ping, bool], Awaitable[HTTPStatus]]
"""Takes a name, its ping and whether to create it. Returns 200 or 201 once that is on disk, or else 404 or 503."""


@dataclass(frozen=True, slots=True, repr=False)
class Addresses:
    key: str
    take: TakePing

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        match scope["path"].removesuffix("/").split("/"):
            case ["", "ping", key, name, *end] if len(end) <= 1:
                response = await self._healthchecks(request, key, name, "".join(end))
            case ["", "api", "push", token]:
                response = await self._uptime_kuma(request, *token.partition(".")[::2])
            case _:
                response = PlainTextResponse("not found", 404)
        response.headers.update(_HEADERS)
        await response(scope, receive, send)

    async def _healthchecks(self, request: Request, key: str, name: str, end: str) -> Response:
        action, run_id = action_of(end), request.query_params.get("rid")
        if name != name.lower() or (action is None and end.isdecimal()):
            return PlainTextResponse("invalid url format", 400)
        if action is None or not self._admits(key, name):
            return PlainTextResponse("not found", 404)
        if run_id is not None and not _UUID.fullmatch(run_id.lower()):
            return PlainTextResponse("invalid uuid format", 400)
        ping = Ping(action, await _body_of(request), run_id and run_id.lower())
        status = await self.take(name, ping, request.query_params.get("create") == "1")
        return PlainTextResponse(_HEALTHCHECKS_TEXTS.get(status, _NOT_SAVED), status)

    async def _uptime_kuma(self, request: Request, key: str, name: str) -> Response:
        status, query = HTTPStatus.NOT_FOUND, request.query_params
        if self._admits(key, name):
            is_up = (query.get("status") or "up") == "up"
            body = query.get("msg") or await _body_of(request)
            ping = Ping("success" if is_up else "fail", body, seconds=_seconds(query.get("ping", "")))
            status = await self.take(name, ping, query.get("create") == "1")
        if status in (HTTPStatus.OK, HTTPStatus.CREATED):
            return JSONResponse({"ok": True})
        reason = "Monitor not found or not active." if status == HTTPStatus.NOT_FOUND else _NOT_SAVED
        return JSONResponse({"ok": False, "msg": reason}, status)

    def _admits(self, key: str, name: str) -> bool:
        """A name becomes part of a topic, so it must not hold the key."""
        is_right = hmac.compare_digest(key.encode(errors="replace"), self.key.encode())
        return is_right and bool(NAME.fullmatch(name)) and self.key not in name


async def _body_of(request: Request) -> str:
    return (await request.body()).decode(errors="replace")


def _seconds(milliseconds: str) -> float | None:
    with suppress(ValueError):
        if 0 <= (number := float(milliseconds)) <= _MAX_MILLISECONDS:
            return number / 1000
    return None
