"""A watch says which topic or entity gives a value."""

import re
from dataclasses import dataclass
from datetime import timedelta
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Literal, NamedTuple

_ENTITY = re.compile(r"[a-z0-9_*?]+\.[a-z0-9_*?]+")


class Source(NamedTuple):
    kind: Literal["topic", "entity"]
    name: str


@dataclass(frozen=True, slots=True)
class Watch:
    topic: str | None = None
    entity: str | None = None
    field: str | None = None
    tolerance: float = 0
    stale_after: timedelta | None = None
    exclude: tuple[str, ...] = ()

    @classmethod
    def parse(cls, text: str) -> "Watch":
        """`domain.object` is an entity, anything else a topic."""
        return cls(entity=text) if _ENTITY.fullmatch(text) else cls(topic=text)

    @property
    def source(self) -> Source:
        return Source("entity", self.entity) if self.entity else Source("topic", self.topic or "")

    @property
    def is_wildcard(self) -> bool:
        return any(sign in self.source.name for sign in ("*?" if self.entity else "+#"))

    def matches(self, source: Source) -> bool:
        kind, pattern = self.source
        if source.kind != kind:
            return False
        fits = fnmatchcase(source.name, pattern) if self.entity else topic_matches(pattern, source.name)
        return fits and not self.excludes(source.name)

    def excludes(self, member: str) -> bool:
        """An exclusion is a filter or a glob, over the whole name or the part that the wildcard stands for."""
        return any(
            topic_matches(pattern, name) or fnmatchcase(name, pattern)
            for pattern in self.exclude
            for name in (member, self.label(member))
        )

    def label(self, member: str) -> str:
        """The part of a topic that the wildcards stand for: `lock` in zigbee2mqtt/lock, for zigbee2mqtt/+."""
        return _label(self.topic or "", member)


@lru_cache(maxsize=4096)
def _label(topic_filter: str, topic: str) -> str:
    signs, levels = topic_filter.split("/"), topic.split("/")
    parts = [level for sign, level in zip(signs, levels, strict=False) if sign == "+"]
    if signs[-1] == "#":
        parts += levels[len(signs) - 1 :]
    return "/".join(parts) or topic


def topic_matches(pattern: str, topic: str) -> bool:
    signs, levels = pattern.split("/"), topic.split("/")
    if topic.startswith("$") and signs[0] in ("+", "#"):
        return False
    if signs[-1] == "#":
        signs.pop()
        levels = levels[: len(signs)]
    return len(signs) == len(levels) and all(sign in ("+", level) for sign, level in zip(signs, levels, strict=True))
