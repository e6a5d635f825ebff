"""Decides who may use the page: no other web site through the owner's browser, and nobody without the password."""

import hashlib
import hmac
import logging
import re
import secrets
import socket
from collections import deque
from collections.abc import MutableMapping
from datetime import timedelta
from ipaddress import ip_address
from typing import Any

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from bridge.config.settings import WebSettings, is_loopback
from cron.clock import Clock
from cron.duration import format_duration

log = logging.getLogger(__name__)

SESSION_LENGTH = timedelta(days=30)
MAX_TRIES_PER_ADDRESS = 5
MAX_TRIES = 30
TRIES_COUNT_FOR = timedelta(minutes=5)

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


class TooManyTries(Exception):
    pass


class Logins:
    """Checks the password within a limit on tries, and signs the cookie of a browser that has given it."""

    def __init__(self, clock: Clock, password: str, store: MutableMapping[str, Any]) -> None:
        """The key is stored, so a restart signs nobody out. A new password signs everybody out."""
        self._clock = clock
        self._store = store
        self._key = store.setdefault("session_key", secrets.token_hex(32)).encode()
        self._signed_out: list[str] = store.get("signed_out", [])
        self._password = self._sign(password)
        self._wrong_tries: deque[tuple[timedelta, str]] = deque()

    def sign_in(self, password: str, address: str) -> str | None:
        """Returns the cookie, or None for a wrong password. After too many tries, even the right one is refused."""
        now = self._clock.elapsed()
        while self._wrong_tries and now - self._wrong_tries[0][0] >= TRIES_COUNT_FOR:
            self._wrong_tries.popleft()
        own = sum(each == address for _, each in self._wrong_tries)
        if own >= MAX_TRIES_PER_ADDRESS or len(self._wrong_tries) >= MAX_TRIES:
            raise TooManyTries(f"There were too many wrong tries. Wait {format_duration(TRIES_COUNT_FOR)}.")
        if hmac.compare_digest(self._sign(password), self._password):
            return self._cookie(f"{(self._clock.now() + SESSION_LENGTH).timestamp():.0f}-{secrets.token_hex(8)}")
        self._wrong_tries.append((now, address))
        log.warning("A wrong password was given on the page, from %s", address)
        return None

    def is_valid(self, cookie: str) -> bool:
        session = cookie.partition(".")[0]
        genuine = hmac.compare_digest(cookie.encode(), self._cookie(session).encode())
        return genuine and self._lasts(session) and session not in self._signed_out

    def sign_out(self, cookie: str) -> None:
        """Refuses this cookie from now on, also if a copy of it is left somewhere."""
        if self.is_valid(cookie):
            self._signed_out = [*filter(self._lasts, self._signed_out), cookie.partition(".")[0]]
            self._store["signed_out"] = self._signed_out

    def _lasts(self, session: str) -> bool:
        return self._clock.now().timestamp() < int(session.partition("-")[0])

    def _cookie(self, session: str) -> str:
        return f"{session}.{self._sign(f'{self._password} {session}')}"

    def _sign(self, text: str) -> str:
        return hmac.new(self._key, text.encode(errors="replace"), hashlib.sha256).hexdigest()
