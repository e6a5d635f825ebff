"""One HTTP exchange with a model server. This module imports openai, so it is loaded with `lazy.load`."""

from contextlib import aclosing
from datetime import datetime
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import httpx2
import openai

from bridge.models.errors import ModelError, server_error
from bridge.util.encoding import from_json
from bridge.util.network import read_body, retry_after, why_unreachable
from bridge.util.redaction import HIDDEN
from cron.language import _

MAX_BODY_BYTES = 2_000_000
SECONDS_TO_CONNECT = 10
# The library insists on a key, and would otherwise send OPENAI_API_KEY to whatever server is configured.
NO_KEY = "none"


def new_client() -> openai.AsyncOpenAI:
    """Makes a client for any server. It reads the certificates, which is slow, so call it in a thread."""
    return openai.AsyncOpenAI(api_key=NO_KEY, max_retries=0, timeout=httpx2.Timeout(None, connect=SECONDS_TO_CONNECT))


async def request(
    shared: openai.AsyncOpenAI, base_url: str, path: str, key: str | None, body: dict[str, Any] | None, now: datetime
) -> dict[str, Any]:
    """Returns the decoded answer, or raises a ModelError. Without a body, it is a GET.

    The library's typed resources are left alone: they cost memory, and other servers' replies do not fit them.
    """
    client = shared.with_options(base_url=base_url, api_key=key or NO_KEY)
    client.organization = client.project = None
    try:
        # As a stream, the body can be refused at its limit.
        send = client.get if body is None else partial(client.post, body=body)
        response: Any = await send(path, cast_to=httpx2.Response, stream=True)
        async with aclosing(response):
            content = await read_body(response, MAX_BODY_BYTES)
    except openai.APIStatusError as error:
        wait = retry_after(error.response.headers.get("retry-after", ""), now)
        raise server_error(error.status_code, _decoded(error.response.text, key), wait) from None
    except (openai.APIConnectionError, httpx2.HTTPError) as error:
        host = urlsplit(base_url).netloc.rpartition("@")[2]
        raise ModelError(
            "down", _("the connection to {host} failed: {cause}", host=host, cause=_first_cause(error))
        ) from None
    if len(content) > MAX_BODY_BYTES:
        raise ModelError("rejected", f"the server sent more than {MAX_BODY_BYTES:,} bytes")
    return _successful(_decoded(content.decode(errors="replace"), key))


def _decoded(text: str, key: str | None) -> Any:
    """Hides the key, which some servers repeat. Once the text is shortened, half of it would get past redaction."""
    text = text.replace(key, HIDDEN) if key and len(key) > 15 else text
    try:
        return from_json(text, lenient=True)
    except ValueError:
        return text.strip()


def _successful(body: Any) -> dict[str, Any]:
    if not body:
        raise ModelError("down", "the server answered with an empty body")
    if isinstance(body, str):
        raise ModelError("rejected", "the server's answer is not JSON (check its base_url, which usually ends in /v1)")
    if not isinstance(body, dict) or body.get("error"):
        raise server_error(200, body)
    return body


def _first_cause(error: BaseException) -> str:
    while cause := error.__cause__ or error.__context__:
        error = cause
    return why_unreachable(error)
