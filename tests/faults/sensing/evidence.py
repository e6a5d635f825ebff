"""All that the checker of sensing may know. Times are of the campaign's monotonic clock, in seconds."""

import math
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from tests.faults.evidence import Exit


class Sensor(NamedTuple):
    check: str
    topic: str
    qos: int = 1
    retained: bool = False
    numbered: bool = True
    """Whether it sends its incident's number. Otherwise it only says yes or no, and has one incident in a round."""
    retains_all_well: bool = False
    """Whether it retains that, and not its alarms. The broker then has a state that is older than the incident."""
    context: str = ""
    """The topic of a second sensor. The rule calculates with its number, and holds only once that is high."""


class Escalation(NamedTuple):
    """A step of a check. One that is not `at_once` is due only in a lasting incident."""

    check: str
    job: str
    channel: str | None = None
    at_once: bool = True


@dataclass
class Incident:
    number: int
    sensor: Sensor
    began: float
    """Just before its message was sent."""
    pulse: int = 0
    """A message at QoS 1 that followed it. A bridge that acknowledges this one has had all before it."""
    ended: float = math.inf
    lasting: bool = False
    """Whether it goes on until the bridge has recovered."""
    harmless: bool = False
    """Whether it is too short for its check's `for`."""


@dataclass
class Sight:
    """A connection on which the broker sent the sensors' messages to the bridge."""

    began: float
    resumed: bool
    """Whether the broker had a session for it."""
    ended: float = math.inf
    pulses: set[int] = field(default_factory=set)
    """Those that the bridge acknowledged, or got at QoS 0."""


class Arrival(NamedTuple):
    time: float
    payload: dict


class Command(NamedTuple):
    time: float
    job: str


@dataclass
class Round:
    fault: str
    began: float
    ended: float = math.inf
    incidents: list[Incident] = field(default_factory=list)
    muted: bool = False
    held_until: dict[str, float] = field(default_factory=dict)
    """For each check that the mute or `unless` held from the round's beginning, when that was lifted."""
    problems: list[str] = field(default_factory=list)
    """The ids of the bridge's problems that the fault caused, for so long that they must be told."""
    session_wiped: bool = False
    """Whether the fault destroyed the broker's session, or the bridge's record of it."""
    queue_filled: float = math.inf
    """When the fault began to fill the broker's queue."""
    retained_wiped: bool = False
    store_wiped: float = -math.inf
    """When the fault destroyed what the bridge had stored, or held only in memory."""


@dataclass
class Evidence:
    blind_after: float
    channels: tuple[str, ...]
    escalations: tuple[Escalation, ...] = ()
    rounds: list[Round] = field(default_factory=list)
    sights: list[Sight] = field(default_factory=list)
    arrivals: list[Arrival] = field(default_factory=list)
    """The notifications that the broker acknowledged, or the webhook took."""
    commands: list[Command] = field(default_factory=list)
    failed_runs: list[Command] = field(default_factory=list)
    """The results that say that a job was not done, or perhaps not."""
    exits: list[Exit] = field(default_factory=list)
    is_subscribed: bool = True
    """False from when the broker loses all. A bridge that is killed as it connects leaves a session with no filters."""

    def of_last_round(self):
        """With all earlier notices of problems, since one may still be open."""
        last = self.rounds[-1]
        arrivals = [each for each in self.arrivals if each.time >= last.began or not each.payload.get("check")]
        return replace(self, rounds=[last], arrivals=arrivals, exits=[])
