"""Takes secrets out of text that is about to be logged, published or sent to a model."""

import json
import re
from base64 import b64encode
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from cron.text import TOKEN_IN_PATH
from cron.text import Tagged as Tagged

HIDDEN = "[secret]"
# Anything shorter turns up in ordinary words and numbers, and blanking those would give it away.
MIN_SECRET_CHARACTERS = 6

_SECRET_NAME = "auth|key|token|secret|pass|pwd|cookie|session|sig|appid"
_SECRET_IN_URL = re.compile(rf"(?i)(://|[?&][^=&]*(?:{_SECRET_NAME})[^=&]*=)((?<=/)[^/?#]*(?=@)|(?<==)[^&]*)")
_PATH_IN_URL = re.compile(r"^(\w+://[^/?#]*)([^?#]*)")


class Secret(Tagged):
    """Text from `!secret`, which nothing shows."""

    __slots__ = ()


class Redactor:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._spellings: set[str] = set()
        self._pattern: re.Pattern[str] | None = None
        self.learn(secrets)

    def learn(self, secrets: Iterable[str]) -> None:
        """Adds secrets. One that was replaced stays a secret."""
        for secret in (each.strip() for each in secrets if len(each.strip()) >= MIN_SECRET_CHARACTERS):
            self._spellings |= {secret, quote(secret, safe="", errors="replace"), json.dumps(secret)[1:-1]}
        if self._spellings:
            self._pattern = re.compile("|".join(map(re.escape, sorted(self._spellings, key=len, reverse=True))))

    def __call__(self, text: str) -> str:
        if isinstance(text, Secret):
            return HIDDEN
        return self._pattern.sub(HIDDEN, text) if self._pattern else text

    def data(self, value: Any) -> Any:
        if isinstance(value, dict):
            shown = {key: self.data(item) for key, item in value.items()}
            return _without_secrets_of_request(shown) if isinstance(shown.get("http"), str) else shown
        if isinstance(value, list | tuple):
            return [self.data(item) for item in value]
        if isinstance(value, Tagged):
            return HIDDEN
        return self(value) if isinstance(value, str) else value


def secrets_of_request(url: str, headers: Iterable[tuple[str, str]]) -> Iterator[str]:
    """Yields a login, a token in the path, and each parameter and header with a secret's name, as they are sent."""
    yield from TOKEN_IN_PATH.findall(urlsplit(url).path)
    for before, secret in _SECRET_IN_URL.findall(url):
        yield from (secret, unquote(secret))
        if before == "://":
            yield from (unquote(secret.partition(":")[2]), b64encode(unquote(secret).encode()).decode())
    for name, value in headers:
        if isinstance(value, Tagged) or re.search(_SECRET_NAME, name.lower()):
            yield from (value, value.rpartition(" ")[2])


def _without_secrets_of_request(watch: dict[str, Any]) -> dict[str, Any]:
    """Hides the secrets of a probe. A check file cannot use `!secret`, so they may be typed in the open."""
    url = _SECRET_IN_URL.sub(rf"\1{HIDDEN}", watch["http"])
    watch["http"] = _PATH_IN_URL.sub(lambda found: found[1] + TOKEN_IN_PATH.sub(HIDDEN, found[2]), url)
    if isinstance(body := watch.get("body"), str) and re.search(_SECRET_NAME, body.lower()):
        watch["body"] = HIDDEN
    if isinstance(headers := watch.get("headers"), dict):
        watch["headers"] = headers | {name: HIDDEN for name in headers if re.search(_SECRET_NAME, name.lower())}
    return watch
