"""What keeps other web sites from reading or working the page through the owner's browser."""

import re
import socket
from ipaddress import ip_address

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from bridge.config.settings import WebSettings, is_loopback

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors "
)
_HEADERS = {
    "cache-control": "no-store",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9_.-]+?)\.?)(?::[0-9]{1,5})?")
_WRONG_HOST = "The page is not served under this name. Use its address, or list the name in 'web.allowed_hosts'."


class Guards:
    def __init__(self, app: ASGIApp, settings: WebSettings, *, ingress: bool) -> None:
        self._app = app
        self._settings = settings
        self._ingress = ingress
        machine = socket.gethostname().lower().partition(".")[0]
        self._names = {"localhost", machine, f"{machine}.local", *settings.allowed_hosts}
        # Ingress shows the page in a frame, under Home Assistant's own origin.
        self._headers = _HEADERS | {"content-security-policy": _POLICY + ("'self'" if ingress else "'none'")}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(self._headers)
            await send(message)

        headers, app = Headers(scope=scope), self._app
        if not (self._ingress or self._is_our_host(headers.get("host", ""))):
            app = PlainTextResponse(_WRONG_HOST, 400)
        elif scope["method"] not in ("GET", "HEAD") and not self._is_from_the_page(headers):
            app = PlainTextResponse("A change must come from the page itself.", 403)
        await app(scope, receive, send_with_headers)

    def _is_our_host(self, header: str) -> bool:
        """Another site can point a name of its own at our address, and would then count as our origin."""
        if not (found := _HOST.fullmatch(header.lower())):
            return False
        host = found[1] or found[2]
        if self._settings.password is None:
            return is_loopback(host)
        return host in self._names or _is_address(host)

    def _is_from_the_page(self, headers: Headers) -> bool:
        """Browsers send Sec-Fetch-Site only over HTTPS and to loopback, but an Origin with every POST."""
        if site := headers.get("sec-fetch-site"):
            return site == "same-origin"
        forwarded = headers.get("x-forwarded-host") if self._ingress else None
        host = (forwarded or headers.get("host", "")).lower()
        return headers.get("origin", "").lower() in (f"http://{host}", f"https://{host}")


def _is_address(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True
