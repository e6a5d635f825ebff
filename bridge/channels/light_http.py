"""Makes the HTTP requests of channels that listen all day, with urllib: httpx2 would hold 5 MiB more."""

import asyncio
import os
import ssl
import urllib.request
from collections.abc import AsyncGenerator, Callable, Mapping
from datetime import timedelta
from functools import cache
from http.client import HTTPException, HTTPResponse, responses
from typing import Any, NamedTuple
from urllib.parse import urljoin, urlsplit

from bridge import __version__
from bridge.channels.blocking import in_thread
from bridge.channels.transport import NotSent
from bridge.util.encoding import from_json
from bridge.util.network import why_unreachable
from cron.language import _

MAX_BODY_BYTES = 4 * 2**20
MAX_LINE_BYTES = 64 * 1024


class Response(NamedTuple):
    status: int
    retry_after: str
    body: dict[str, Any]
    """Empty unless it is a JSON object."""

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def status_line(self) -> str:
        return f"{self.status} {responses.get(self.status, '')}".strip()


def _read_all(response: HTTPResponse) -> bytes:
    return response.read(MAX_BODY_BYTES)


async def request(
    url: str,
    body: bytes | None,
    headers: Mapping[str, str],
    *,
    timeout: timedelta,
    verify: bool = True,
    read: Callable[[HTTPResponse], bytes] = _read_all,
) -> Response:
    """Posts the body, or gets if there is none. `timeout` is for each silence. A cancel ends the connection."""

    def fetch(url: str) -> HTTPResponse:
        prepared = urllib.request.Request(url, body, {"User-Agent": f"heartbeat2mqtt/{__version__}", **headers})
        response: HTTPResponse = _opener(verify).open(prepared, timeout=timeout.total_seconds())
        return response

    def call() -> Response:
        try:
            response = fetch(url)
            if secure_url := _moved_to_https(url, response):
                response.close()
                response = fetch(secure_url)
            with response:
                content = read(response) if response.status == 200 else _read_all(response)
        except (OSError, HTTPException) as error:
            raise NotSent(
                _("the connection failed: {error}", error=why_unreachable(getattr(error, "reason", None) or error))
            ) from None
        return Response(response.status, response.headers.get("Retry-After", ""), _json_object(content))

    return await in_thread(call)


async def stream(
    url: str, headers: Mapping[str, str], *, timeout: timedelta, verify: bool
) -> AsyncGenerator[Response, None]:
    """Gives a response for each line of JSON as it comes, and a last one with the status and no lines."""
    loop, lines = asyncio.get_running_loop(), asyncio.Queue[bytes]()

    def pass_on(response: HTTPResponse) -> bytes:
        while line := response.readline(MAX_LINE_BYTES):
            loop.call_soon_threadsafe(lines.put_nowait, line)
        return b""

    call = asyncio.create_task(request(url, None, headers, timeout=timeout, verify=verify, read=pass_on))
    call.add_done_callback(lambda _: lines.put_nowait(b""))
    try:
        while line := await lines.get():
            yield Response(200, "", _json_object(line))
        yield await call
    finally:
        call.cancel()


def _json_object(content: bytes) -> dict[str, Any]:
    try:
        parsed = from_json(content, lenient=True)
    except ValueError:
        return {}
    return parsed if isinstance(parsed, dict) else {}


def _moved_to_https(url: str, response: HTTPResponse) -> str | None:
    """Finds the one redirect that is followed, since no other host may get the login."""
    target = urljoin(url, response.headers.get("Location", ""))
    same_host = urlsplit(target)[0] == "https" and urlsplit(target).hostname == urlsplit(url).hostname
    return target if response.status in (301, 302, 307, 308) and same_host else None


@cache
def _opener(verify: bool) -> urllib.request.OpenerDirector:
    """Builds one that returns every status as it came. It trusts the certificates that Apprise is told to trust."""
    context = ssl.create_default_context(cafile=os.environ.get("REQUESTS_CA_BUNDLE") or None)
    if not verify:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    opener = urllib.request.OpenerDirector()
    opener.add_handler(urllib.request.ProxyHandler())
    opener.add_handler(urllib.request.HTTPHandler())
    opener.add_handler(urllib.request.HTTPSHandler(context=context))
    return opener
