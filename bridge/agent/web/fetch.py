"""Gets a page from an allowed host. It imports httpx2, so load it lazily."""

import asyncio
import ssl
from collections.abc import Awaitable, Callable
from functools import cache

import httpx2

from bridge import __version__
from bridge.agent.tool import ToolError, ToolRefused
from bridge.agent.web.addresses import Address, permitted, resolve
from bridge.agent.web.readable import readable_text

MAX_REDIRECTS = 5
MAX_ADDRESSES = 4
MAX_PAGE_BYTES = 2 * 1024 * 1024
MAX_URL_CHARS = 2000

_PORTS = {"http": 80, "https": 443}
_TEXT_TYPES = ("text/", "json", "xml", "yaml", "javascript")

CheckHost = Callable[[str, int], bool]
"""Raises unless the host and port are allowed, and returns whether by name instead of by a wildcard."""


async def fetch(link: str, check_host: CheckHost, resolve: Callable[[str], Awaitable[list[Address]]] = resolve) -> str:
    url = _parse(link.strip())
    for _ in range(MAX_REDIRECTS + 1):
        host = url.raw_host.decode().lower().removesuffix(".")
        # Before the look-up, because a name that is looked up already carries data out.
        named = check_host(host, url.port or _PORTS[url.scheme])
        addresses = permitted(host, await resolve(host), named=named)
        # A client for each hop, so that a connection or cookie of one host never serves another on the same address.
        async with await new_client() as client:
            try:
                response = await _get(client, url, addresses[:MAX_ADDRESSES])
                if not response.has_redirect_location:
                    return await _text(response, url)
            except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
                raise ToolError(f"{host} could not be read: {str(error) or type(error).__name__}") from None
        url = _parse(response.headers["location"], url)
    raise ToolError(f"the page redirects more than {MAX_REDIRECTS} times")


async def new_client() -> httpx2.AsyncClient:
    return httpx2.AsyncClient(
        verify=await asyncio.to_thread(_trusted_certificates),
        trust_env=False,  # A proxy or a .netrc of the host is not the model's to use.
        timeout=httpx2.Timeout(20, connect=5),
        headers={"User-Agent": f"heartbeat2mqtt/{__version__}"},
    )


async def read_body(response: httpx2.Response) -> bytes:
    """Up to a little more than MAX_PAGE_BYTES, counted after decompression."""
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > MAX_PAGE_BYTES:
            break
    return bytes(body)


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
    body = await read_body(response)
    text = httpx2.Response(200, content=body, default_encoding=response.encoding or "utf-8").text
    if "html" in kind:
        text = await asyncio.to_thread(readable_text, text, str(url))
    if len(body) > MAX_PAGE_BYTES:
        return f"[only the first {MAX_PAGE_BYTES // 1024} KiB of the page were read]\n{text}"
    return text or "The page has no text."
