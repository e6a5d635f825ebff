"""Takes secrets out of text that is about to be logged, published or sent to a model."""

import json
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote

HIDDEN = "[secret]"
# Anything shorter turns up in ordinary words and numbers, and blanking those would give it away.
MIN_SECRET_CHARACTERS = 6


class Tagged(str):
    """Text from `!env_var` or `!secret`. It may be a password, so no error and no definition shows it."""

    __slots__ = ()


class Secret(Tagged):
    """Text from `!secret`, which nothing shows."""

    __slots__ = ()


class Redactor:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._spellings: set[str] = set()
        self._pattern: re.Pattern[str] | None = None
        self.learn(secrets)

    def learn(self, secrets: Iterable[str]) -> None:
        """A secret that was replaced stays one."""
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
            return {key: self.data(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.data(item) for item in value]
        if isinstance(value, Tagged):
            return HIDDEN
        return self(value) if isinstance(value, str) else value
