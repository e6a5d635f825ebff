"""Gets a page from an allowed host, or results from SearXNG or Brave. It imports httpx2, so load it lazily."""

import asyncio
import json
import ssl
from collections.abc import Awaitable, Callable
from functools import cache
from typing import Any

import httpx2

from bridge import __version__
from bridge.agent.tool import ToolError, ToolRefused
from bridge.agent.web.addresses import Address, permitted, resolve
from bridge.agent.web.readable import readable_text
from bridge.config.agent import Search
from bridge.util.network import read_body
from bridge.util.text import one_line

MAX_REDIRECTS = 5
MAX_ADDRESSES = 4
MAX_PAGE_BYTES = 2 * 1024 * 1024
MAX_URL_CHARS = 2000

_PORTS = {"http": 80, "https": 443}
_TEXT_TYPES = ("text/", "json", "xml", "yaml", "javascript")

CheckHost = Callable[[str, int], bool]
"""Raises unless the host and port are allowed, and returns whether by name instead of by a wildcard."""

BRAVE_URL = "https://api.search.brave.com/res/v1/web/search"

_HINTS = {
    ("searxng", 403): "; add `json` to `search.formats` in its settings.yml",
    ("brave", 401): "; check `search.api_key`",
    ("brave", 422): "; check `search.api_key`",
}


async def fetch(link: str, check_host: CheckHost, resolve: Callable[[str], Awaitable[list[Address]]] = resolve) -> str:
    url = _parse(link.strip())
    for _ in range(MAX_REDIRECTS + 1):
        host = url.raw_host.decode().lower().removesuffix(".")
        # Before the look-up, because a name that is looked up already carries data out.
        named = check_host(host, url.port or _PORTS[url.scheme])
        addresses = permitted(host, await resolve(host), named=named)
        # A client for each hop, so that a connection or cookie of one host never serves another on the same address.
        async with await _new_client() as client:
            try:
                response = await _get(client, url, addresses[:MAX_ADDRESSES])
                if not response.has_redirect_location:
                    return await _text(response, url)
            except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
                raise ToolError(f"{host} could not be read: {str(error) or type(error).__name__}") from None
        url = _parse(response.headers["location"], url)
    raise ToolError(f"the page redirects more than {MAX_REDIRECTS} times")


async def _new_client() -> httpx2.AsyncClient:
    return httpx2.AsyncClient(
        verify=await asyncio.to_thread(_trusted_certificates),
        trust_env=False,  # A proxy or a .netrc of the host is not the model's to use.
        timeout=httpx2.Timeout(20, connect=5),
        headers={"User-Agent": f"heartbeat2mqtt/{__version__}"},
    )


@cache
def _trusted_certificates() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


def _parse(link: str, base: httpx2.URL | None = None) -> httpx2.URL:
    if len(link) > MAX_URL_CHARS:
        raise ToolError(f"the URL is longer than {MAX_URL_CHARS} characters")
    try:
        url = base.join(link) if base else httpx2.URL(link)
    except (httpx2.InvalidURL, ValueError) as error:
        raise ToolError(f"that is not a URL: {error}") from None
    if url.scheme not in _PORTS or not url.raw_host:
        raise ToolRefused("only URLs that start with http:// or https:// can be fetched")
    if url.port is not None and not 0 < url.port < 65536:
        raise ToolError("that is not a URL: its port is out of range")
    return url


async def _get(client: httpx2.AsyncClient, url: httpx2.URL, addresses: list[Address]) -> httpx2.Response:
    """Connects to an address that was checked, so a second DNS answer cannot lead elsewhere."""
    request = client.build_request(
        "GET",
        url.copy_with(host=str(addresses[0])),
        headers={"Host": url.netloc.decode()},
        extensions={"sni_hostname": url.raw_host.decode().removesuffix(".")},
    )
    try:
        return await client.send(request, stream=True)
    except (httpx2.ConnectError, httpx2.ConnectTimeout):
        if len(addresses) == 1:
            raise
        return await _get(client, url, addresses[1:])


async def _text(response: httpx2.Response, url: httpx2.URL) -> str:
    if not response.is_success:
        raise ToolError(f"{url.host} answered {response.status_code} {response.reason_phrase}")
    kind = response.headers.get("content-type", "text/plain").partition(";")[0].lower()
    if not any(part in kind for part in _TEXT_TYPES):
        raise ToolError(f"the page is {kind[:80]}, not text")
    body = await read_body(response, MAX_PAGE_BYTES)
    text = httpx2.Response(200, content=body, default_encoding=response.encoding or "utf-8").text
    if "html" in kind:
        text = await asyncio.to_thread(readable_text, text, str(url))
    if len(body) > MAX_PAGE_BYTES:
        return f"[only the first {MAX_PAGE_BYTES // 1024} KiB of the page were read]\n{text}"
    return text or "The page has no text."


async def search(settings: Search, query: str) -> str:
    answer = await _ask_engine(settings, query)
    try:
        found = answer["results"] if settings.provider == "searxng" else answer.get("web", {}).get("results", [])
        results = [_describe_result(result) for result in found[: settings.results]]
    except (LookupError, TypeError, AttributeError):
        raise ToolError(f"{settings.provider} did not answer with search results; check `search.url`") from None
    if not results and answer.get("unresponsive_engines"):
        raise ToolError(f"the search engines did not answer: {one_line(str(answer['unresponsive_engines']), 300)}")
    return "\n\n".join(results) or "Nothing was found."


async def _ask_engine(settings: Search, query: str) -> Any:
    if settings.provider == "searxng":
        url = f"{(settings.url or '').rstrip('/').removesuffix('/search')}/search"
        parameters, headers = {"q": query, "format": "json"}, {}
    else:
        url = settings.url or BRAVE_URL
        parameters = {"q": query, "count": str(settings.results)}
        headers = {"X-Subscription-Token": settings.api_key or "", "Accept": "application/json"}
    try:
        async with (
            await _new_client() as client,
            client.stream("GET", url, params=parameters, headers=headers) as reply,
        ):
            if not reply.is_success:
                hint = _HINTS.get((settings.provider, reply.status_code), "")
                raise ToolError(f"{settings.provider} answered {reply.status_code} {reply.reason_phrase}{hint}")
            return json.loads(await read_body(reply, MAX_PAGE_BYTES))
    except httpx2.HTTPError as error:
        raise ToolError(f"{settings.provider} could not be reached: {str(error) or type(error).__name__}") from None
    except (ValueError, RecursionError):
        raise ToolError(f"{settings.provider} did not answer with JSON; check `search.url`") from None


def _describe_result(result: dict[str, Any]) -> str:
    title, summary = result.get("title") or "", result.get("content") or result.get("description") or ""
    lines = (readable_text(title[:1000]), result["url"], readable_text(summary[:4000]))
    return "\n".join(one_line(line, 500) for line in lines if line)
