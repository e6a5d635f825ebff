"""One HTTP probe: a request on a new connection, with its redirects.

It speaks through h11, the parser under httpx2. A whole client takes twice the CPU time and four times the memory, and
its pools, cookies and proxies are of no use here.
"""

import asyncio
import ssl
import time
import zlib
from base64 import b64encode
from collections.abc import Callable, Collection
from concurrent.futures import Executor
from contextlib import suppress
from email.message import Message
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, unquote, urljoin, urlsplit

import h11

from bridge import __version__
from bridge.agent.web.readable import readable_text
from bridge.probes.connection import CannotProbe, Connector, Down, Streams
from bridge.util import lazy
from bridge.util.files import Stamp, stamp
from cron.language import _
from heartbeat.kinds.probe import PORTS, HttpWatch, Target, target_of
from heartbeat.values.payload import MAX_PAYLOAD_BYTES, decode, typed

MAX_READ_BYTES = 1024 * 1024
MAX_REDIRECTS = 5

_REDIRECTS = (301, 302, 303, 307, 308)
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS
_KEPT_IN_A_TARGET = "/?%:@!$&'()*+,;=[]~"
_HEADERS = {"user-agent": f"heartbeat2mqtt/{__version__}", "accept": "*/*", "accept-encoding": "gzip"}


class Request(NamedTuple):
    url: str
    target: Target
    method: str
    headers: dict[str, str]
    body: bytes

    @classmethod
    def of(cls, watch: HttpWatch) -> "Request":
        headers, body = {}, (watch.body or "").encode()
        if body.lstrip().startswith((b"{", b"[")):
            headers["content-type"] = "application/json"
        if (parts := urlsplit(watch.http)).username is not None:
            login = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
            headers["authorization"] = f"Basic {b64encode(login.encode()).decode()}"
        headers |= {name.lower(): value for name, value in watch.headers}
        return cls(watch.http, watch.target, watch.method.upper(), headers, body)

    def redirected(self, status: int, location: str) -> "Request":
        """The owner's headers and body go only to the same host and port, or from its port 80 to its HTTPS."""
        try:
            url = urljoin(self.url, location)
            target, scheme = target_of(url), urlsplit(url).scheme
        except ValueError:
            scheme = ""
        if scheme not in PORTS:
            raise Down(_("it redirects to something that is no URL"))
        before, after = (urlsplit(self.url).scheme, self.target.port), (scheme, target.port)
        is_same = target.host == self.target.host and (before == after or (before, after) == tuple(PORTS.items()))
        if is_same and status in (307, 308):
            return self._replace(url=url, target=target)
        return Request(url, target, "HEAD" if self.method == "HEAD" else "GET", self.headers if is_same else {}, b"")

    def send(self, parser: h11.Connection) -> bytes:
        parts = urlsplit(self.url)
        host = self.target._replace(port=None) if self.target.port == PORTS[parts.scheme] else self.target
        headers = {"host": str(host), **_HEADERS, **self.headers, "connection": "close"}
        if self.method not in ("GET", "HEAD"):
            headers["content-length"] = str(len(self.body))
        path = quote((parts.path or "/") + (f"?{parts.query}" if parts.query else ""), _KEPT_IN_A_TARGET)
        head = parser.send(h11.Request(method=self.method, target=path, headers=list(headers.items())))
        return head + self.body


class TlsContexts:
    """Loads each once, off the event loop: the system's certificates take a tenth of a second and some megabytes."""

    def __init__(self, threads: Executor) -> None:
        self._threads = threads
        self._loaded: dict[tuple[Path | None, bool], tuple[Stamp, ssl.SSLContext]] = {}
        self._loading = asyncio.Lock()

    async def get(self, ca: Path | None, *, verify: bool) -> ssl.SSLContext:
        key, version = (ca, verify), stamp(ca) if ca else None
        async with self._loading:
            if key not in self._loaded or self._loaded[key][0] != version:
                context = await asyncio.get_running_loop().run_in_executor(self._threads, _load_context, ca, verify)
                self._loaded[key] = version, context
        return self._loaded[key][1]


class HttpProbe:
    """It fills in `fields` as it goes, so that a failure keeps what was known by then."""

    def __init__(self, watch: HttpWatch, connector: Connector, contexts: TlsContexts, folder: Path) -> None:
        self._watch = watch
        self._connector = connector
        self._contexts = contexts
        self._ca = folder / watch.ca if watch.ca else None
        self._bytes_left = MAX_READ_BYTES
        self._headers: dict[bytes, bytes] = {}
        self._body = bytearray()
        self.fields: dict[str, Any] = {}

    async def fetch(self) -> None:
        request = Request.of(self._watch)
        for _hop in range(MAX_REDIRECTS + 1):
            reader, writer = await self._connect(request)
            parser = h11.Connection(h11.CLIENT)
            writer.write(request.send(parser))
            try:
                status = await self._read(reader, parser)
            except h11.RemoteProtocolError:
                raise Down(_("its answer was cut off, or was not HTTP")) from None
            self._connector.close()
            if not self._is_redirect(status):
                self.fields["status"] = status
                if status >= 400:
                    raise Down(_("it answered with the status {status}", status=status))
                return
            request = request.redirected(status, self._headers[b"location"].decode(errors="replace"))
        raise Down(_("it redirects more than {limit} times", limit=MAX_REDIRECTS))

    def content(self, reads: Collection[str], redact: Callable[[str], str]) -> dict[str, Any]:
        """Returns `text` and `json`. An error page is no `text`, or each outage would be a change of the page."""
        if "status" not in self.fields:
            return {}
        kind, body, content = Message(), bytes(self._body), dict[str, Any]()
        kind["content-type"] = self._headers.get(b"content-type", b"").decode("latin-1")
        try:
            if self._headers.get(b"content-encoding", b"identity").lower() != b"identity":
                body = zlib.decompressobj(_GZIP_OR_ZLIB).decompress(body, MAX_READ_BYTES)
        except zlib.error:
            return {}
        try:
            text = body.decode(kind.get_content_charset("utf-8"), "replace")
        except (LookupError, ValueError):
            text = body.decode(errors="replace")
        if "json" in reads and text.lstrip("\ufeff \t\r\n").startswith(("{", "[")):
            with suppress(ValueError):
                content["json"] = decode(redact(text).encode())
        if "text" in reads and self.fields["status"] < 400:
            text = readable_text(text) if "html" in kind.get_content_type() else text.strip()
            content["text"] = typed(redact(text)[:MAX_PAYLOAD_BYTES])
        return content

    async def _connect(self, request: Request) -> Streams:
        if urlsplit(request.url).scheme == "http":
            return await self._connector.connect(request.target)
        try:
            return await self._connect_securely(request.target, verify=self._watch.verify)
        except ssl.SSLCertVerificationError as error:
            if "certificate_days" in self._watch.reads:  # It matters most once it has run out. Nothing is sent.
                await self._connect_securely(request.target, verify=False)
            reason = error.verify_message.partition(", certificate is not valid for")[0].lower()
            raise Down(_("its certificate was refused: {reason}", reason=reason)) from None

    async def _connect_securely(self, target: Target, *, verify: bool) -> Streams:
        context = await self._contexts.get(self._ca, verify=verify)
        reader, writer = await self._connector.connect(target)
        await writer.start_tls(context, server_hostname=target.host)
        if "certificate_days" not in self.fields and (connection := writer.get_extra_info("ssl_object")):
            expiry = await _expiry_of(connection, even_unverified="certificate_days" in self._watch.reads)
            if expiry is not None:  # By the clock that the handshake has used.
                self.fields["certificate_days"] = int((expiry - time.time()) // 86400)
        return reader, writer

    async def _read(self, reader: asyncio.StreamReader, parser: h11.Connection) -> int:
        """Returns the status. A body that nobody reads is dropped as it comes."""
        status, keeps_body = 0, not self._watch.reads.isdisjoint(("text", "json"))
        while not isinstance(event := parser.next_event(), h11.EndOfMessage):
            if isinstance(event, h11.Response):
                status, self._headers = event.status_code, dict(event.headers)
                if self._is_redirect(status):
                    break
            elif isinstance(event, h11.Data) and keeps_body:
                self._body += event.data
            elif event is h11.NEED_DATA:
                if status and not self._bytes_left:
                    break
                data = await reader.read(self._bytes_left)
                self._bytes_left -= len(data)
                parser.receive_data(data)
        return status

    def _is_redirect(self, status: int) -> bool:
        return status in _REDIRECTS and b"location" in self._headers


def _load_context(ca: Path | None, verify: bool) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if not verify:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    elif ca is None:
        context.load_default_certs()
    else:
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # The file may hold the server's own certificate.
        try:
            context.load_verify_locations(ca)
        except OSError:
            raise CannotProbe(_("its `ca`, {path}, is not a file of PEM certificates", path=ca)) from None
    return context


async def _expiry_of(connection: ssl.SSLObject, *, even_unverified: bool) -> float | None:
    """Returns when the server's certificate runs out. `ssl` gives that only of one that it has verified."""
    if certificate := connection.getpeercert():
        return ssl.cert_time_to_seconds(str(certificate["notAfter"]))
    if not even_unverified:
        return None
    x509 = await lazy.load("cryptography.x509")
    try:
        return float(x509.load_der_x509_certificate(connection.getpeercert(True)).not_valid_after_utc.timestamp())
    except (ValueError, x509.InvalidVersion):
        return None
