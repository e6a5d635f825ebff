"""The password, the limit on tries, and the signed cookie of a browser that has given it."""

import hashlib
import hmac
import logging
from collections import deque
from datetime import timedelta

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
    def __init__(self, clock: Clock, password: str, key: str) -> None:
        """`key` is stored, so a restart signs nobody out. A new password signs everybody out."""
        self._clock = clock
        self._key = key.encode()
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
            return self._cookie(f"{(self._clock.now() + SESSION_LENGTH).timestamp():.0f}")
        self._wrong_tries.append((now, address))
        log.warning("A wrong password was given on the page, from %s", address)
        return None

    def is_valid(self, cookie: str) -> bool:
        end = cookie.partition(".")[0]
        genuine = hmac.compare_digest(cookie.encode(), self._cookie(end).encode())
        return genuine and self._clock.now().timestamp() < int(end)

    def _cookie(self, end: str) -> str:
        return f"{end}.{self._sign(f'{self._password} {end}')}"

    def _sign(self, text: str) -> str:
        return hmac.new(self._key, text.encode(errors="replace"), hashlib.sha256).hexdigest()
