"""All that the checker may know. Nothing here comes from the bridge's database. Times are seconds since 1970."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple


def seconds(moment):
    return datetime.fromisoformat(moment).timestamp()


class Packet(NamedTuple):
    topic: str
    payload: object


class Recurring(NamedTuple):
    period: int
    """Its slots are the multiples of this."""
    elapsed: bool
    """Whether it counts elapsed time, as `every` does, or follows the wall clock, as cron does."""


class Rewind(NamedTuple):
    start: float
    to: float
    heard: int
    """How many messages the broker had acknowledged by then."""


class Exit(NamedTuple):
    cause: str
    code: int
    seconds: float
    log: str


@dataclass
class Evidence:
    acknowledged: list[Packet] = field(default_factory=list)
    """What the bridge sent and the broker acknowledged."""
    commands: list[str] = field(default_factory=list)
    """The job of each device command that reached the broker, acknowledged or not."""
    scripts: list[str] = field(default_factory=list)
    """The run id that each script saw when it started."""

    definitions: dict[str, dict] = field(default_factory=dict)
    """Each job that was accepted. It is also in one of the next four."""
    recurring: dict[str, Recurring] = field(default_factory=dict)
    one_shots: dict[str, float] = field(default_factory=dict)
    kept: set[str] = field(default_factory=set)
    removed: set[str] = field(default_factory=set)
    paused: set[str] = field(default_factory=set)
    in_config: set[str] = field(default_factory=set)
    refusals: list[str] = field(default_factory=list)
    sensor_changes: int = 0

    began: float = 0
    ended: float = 0
    """Each recurring job was active from `began` until this."""
    rewinds: list[Rewind] = field(default_factory=list)
    exits: list[Exit] = field(default_factory=list)

    listed: dict[str, str] = field(default_factory=dict)
    """At the end: each job's state in the answer to job/list."""
    retained: set[str] = field(default_factory=set)
    files: dict[str, dict] = field(default_factory=dict)
