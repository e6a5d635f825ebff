"""Reads the outcome of a request to another host: its body, or why it failed and when to try again."""

import errno
import socket
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

from cron.language import _

if TYPE_CHECKING:
    import httpx2

MAX_RETRY_AFTER = timedelta(hours=1)


def retry_after(header: str, now: datetime) -> timedelta | None:
    """Reads a `Retry-After` header, which holds seconds or a date. Returns None if it holds neither."""
    from email.utils import parsedate_to_datetime  # An idle bridge does without the email package.

    try:
        if header.replace(".", "", 1).isdecimal():
            wait = timedelta(seconds=float(header))
        else:
            wait = parsedate_to_datetime(header).replace(tzinfo=UTC) - now
    except (ValueError, OverflowError):
        return None
    return min(max(wait, timedelta()), MAX_RETRY_AFTER)


def why_unreachable(error: BaseException) -> str:
    """Says in a plain phrase why a host could not be reached. An unusual error keeps the words of the system."""
    if isinstance(error, ConnectionRefusedError):
        return _("connection refused")
    if isinstance(error, socket.gaierror):
        return _("its name cannot be looked up")
    if isinstance(error, OSError) and error.errno in (errno.EHOSTUNREACH, errno.ENETUNREACH):
        return _("it is not on the network")
    return _("timed out") if isinstance(error, TimeoutError) or not str(error) else str(error)


async def read_body(response: "httpx2.Response", max_bytes: int) -> bytes:
    """Reads a body, counted after decompression. One that is too long stops a little past `max_bytes`."""
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > max_bytes:
            break
    return bytes(body)
