"""The password, the limit on tries, and the signed cookie of a browser that has given it."""

import hashlib
import hmac
import logging
import secrets
from collections import deque
from collections.abc import MutableMapping
from datetime import timedelta
from typing import Any

from cron.clock import Clock
from cron.duration import format_duration

log = logging.getLogger(__name__)

SESSION_LENGTH = timedelta(days=30)
MAX_TRIES_PER_ADDRESS = 5
MAX_TRIES = 30
TRIES_COUNT_FOR = timedelta(minutes=5)


class TooManyTries(Exception):
    pass


class Logins:
    def __init__(self, clock: Clock, password: str, store: MutableMapping[str, Any]) -> None:
        """The key is stored, so a restart signs nobody out. A new password signs everybody out."""
        self._clock = clock
        self._store = store
        self._key = store.setdefault("session_key", secrets.token_hex(32)).encode()
        self._signed_out: list[str] = store.get("signed_out", [])
        self._password = self._sign(password)
        self._wrong_tries: deque[tuple[timedelta, str]] = deque()

    def sign_in(self, password: str, address: str) -> str | None:
        """The cookie, or None if the password is wrong. After too many tries, even the right one is refused."""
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
