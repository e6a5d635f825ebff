"""A watch says which topic, entity or device gives a value."""

import re
from dataclasses import astuple, dataclass
from datetime import timedelta
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Literal, NamedTuple

from heartbeat.values.topics import covers, wildcard_parts
from heartbeat.values.types import Channel, DeviceType

NO_AVAILABILITY = "none"

_ENTITY = re.compile(r"[a-z0-9_*?]+\.[a-z0-9_*?]+")
# What is sent to a device, and what a gateway says of itself, with Zigbee2MQTT, Tasmota, ESPHome and Shelly.
_NOT_A_DEVICE = re.compile(
    r"^.+/(?:set|get|command)(?:/[^/]+)?$|(?:^|/)cmnd/"
    r"|(?:^|/)bridge/(?:state|info|health|config|log|logging|event|devices|groups|definitions|extensions|converters)$"
    r"|(?:^|/)bridge/(?:request|response)/"
)

SourceKind = Literal["topic", "entity", "device"]


def is_device_topic(name: str) -> bool:
    return not _NOT_A_DEVICE.search(name)


class Source(NamedTuple):
    kind: SourceKind
    name: str


class Selector(NamedTuple):
    """The part of a message that a watch reads. Watches that agree on it share one value."""

    field: str | None
    time_field: str


@dataclass(frozen=True)
class Watch:
    topic: str | None = None
    entity: str | tuple[str, ...] | None = None
    field: str | None = None
    tolerance: float = 0
    stale_after: timedelta | None = None
    exclude: tuple[str, ...] = ()
    absent: Literal["keep", "missing"] | None = None
    """None means `keep`, unless the check tests whether the value is there."""
    time_field: str = "last_seen"
    availability: str | None = None
    type: DeviceType | None = None
    device: str | None = None
    area: tuple[str, ...] = ()
    label_: tuple[str, ...] = ()
    device_class: tuple[str, ...] = ()
    same_area: bool = False
    """Whether a member of `for_each` sees only the devices that are in its own area."""
    guesses: bool = False
    """Whether it also takes the types that are only guessed."""
    recorded: bool = True
    """False for one that only feeds other values, which have a history of their own."""

    def __post_init__(self) -> None:
        if self.type and not self.field:
            object.__setattr__(self, "field", self.type)

    @classmethod
    def parse(cls, text: str) -> "Watch":
        """`domain.object` is an entity, anything else a topic."""
        return cls(entity=text) if _ENTITY.fullmatch(text) else cls(topic=text)

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        """Each message looks up each watch that sees it several times."""
        return hash(astuple(self))

    @cached_property
    def kind(self) -> SourceKind:
        return "device" if self.type else "entity" if self.entity else "topic"

    @cached_property
    def patterns(self) -> tuple[str, ...]:
        """Topic filters, entity ids or globs."""
        if self.type:
            return ()
        return self.entity if isinstance(self.entity, tuple) else (self.entity or self.topic or "",)

    @cached_property
    def named(self) -> tuple[str, ...]:
        """The patterns that stand for one source each."""
        signs = "*?" if self.entity else "+#"
        return tuple(pattern for pattern in self.patterns if not any(sign in pattern for sign in signs))

    @cached_property
    def is_wildcard(self) -> bool:
        """Whether its value is a mapping of members, as that of a list of entities also is."""
        return not self.device if self.type else isinstance(self.entity, tuple) or not self.named

    @cached_property
    def selector(self) -> Selector:
        return Selector(self.field, self.time_field)

    @property
    def description(self) -> str:
        if not self.type:
            return ", ".join(self.patterns)
        narrowed = {"area": self.area, "label": self.label_, "device class": self.device_class}
        facts = [f"type {self.type}", *(f"{key} {' or '.join(names)}" for key, names in narrowed.items() if names)]
        name = f" '{self.device}'" if self.device else ""
        return f"device{name} with the {' and the '.join(facts)}"

    def takes(self, channel: Channel) -> bool:
        """Names are compared whatever their letter case. A guessed type counts only for a device that is named."""
        value = channel.get(self.type) if self.type else None
        if value is None or (value.guessed and not (self.guesses or self.device)):
            return False
        names = (value.key, value.label, *value.device_names)
        wanted = (
            ((self.device,) if self.device else (), names),
            (self.area, (value.area,)),
            (self.label_, value.labels),
            (self.device_class, (value.device_class,)),
        )
        if any(given and _folded(given).isdisjoint(_folded(own)) for given, own in wanted):
            return False
        return not any(
            name == glob or fnmatchcase(name, glob) for glob in _folded(self.exclude) for name in _folded(names)
        )

    def matches(self, name: str) -> bool:
        return self.spans(name) and self.reason_left_out(name) is None

    def spans(self, name: str) -> bool:
        """Whether a pattern fits this topic or entity id, be it left out or not."""
        if self.topic:
            return covers(self.topic, name)
        named, globs = self._named_and_globs
        return name in named or any(fnmatchcase(name, glob) for glob in globs)

    @cached_property
    def _named_and_globs(self) -> tuple[frozenset[str], frozenset[str]]:
        return frozenset(self.named), frozenset(self.patterns).difference(self.named)

    def reason_left_out(self, name: str) -> str | None:
        """An exclusion is a filter or a glob, over the whole name or the part that the wildcard stands for."""
        label = self.label(name)
        for pattern in self.exclude:
            if any(covers(pattern, each) or fnmatchcase(each, pattern) for each in (name, label)):
                return f"`exclude` has {pattern}"
        if self.topic and self.is_wildcard and not is_device_topic(label) and is_device_topic(self.topic):
            return "it is a command topic, or a gateway's own"
        return None

    def label(self, member: str) -> str:
        """The part of a topic that the wildcards stand for: `lock` in zigbee2mqtt/lock, for zigbee2mqtt/+."""
        return "/".join(wildcard_parts(self.topic or "", member)) or member

    @cached_property
    def deeper_filter(self) -> str | None:
        """For a filter that ends in `+`: the topics that it passes over, as those of devices with a `/` in the name."""
        if self.topic and self.field and self.topic.endswith("/+") and not self.topic.startswith("+"):
            return f"{self.topic}/+/#"
        return None

    def availability_topics(self, member: str) -> tuple[str, ...]:
        """Where a topic's sender says that it is offline. Wildcards in `availability` take the member's parts."""
        if not self.topic or self.availability == NO_AVAILABILITY:
            return ()
        default = f"{member}/availability"
        if not self.availability:
            return (default,)
        parts = iter(wildcard_parts(self.topic, member))
        levels = [next(parts, level) if level in ("+", "#") else level for level in self.availability.split("/")]
        return default, "/".join(levels)

    def has_availability_on(self, topic: str) -> bool:
        """Whether its own `availability` covers this topic."""
        return any(covers(each, topic) for each in self.topic_filters[1:])

    @cached_property
    def default_availability_filter(self) -> str | None:
        if not self.topic or self.availability == NO_AVAILABILITY:
            return None
        return self.topic if self.topic.endswith("#") else f"{self.topic}/availability"

    @cached_property
    def topic_filters(self) -> tuple[str, ...]:
        """Those that it cannot do without."""
        availability = None if self.availability == NO_AVAILABILITY else self.availability
        return tuple(filter(None, (self.topic, availability)))


def _folded(names: tuple[str, ...]) -> set[str]:
    return {name.casefold() for name in names}
