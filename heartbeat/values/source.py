"""Names for where a value comes from."""

from typing import NamedTuple


class Source(NamedTuple):
    """One topic, entity or channel of a device."""

    kind: str
    name: str


class Selector(NamedTuple):
    """The part of a message that a watch reads. Watches that agree on it share one value."""

    field: str | None
    time_field: str = "last_seen"


class Link(NamedTuple):
    """A way by which sources of one kind are seen, and which fails for all of them at once, such as a gateway."""

    kind: str
    name: str = ""
