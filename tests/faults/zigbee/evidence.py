"""All that the checker of the Zigbee2MQTT campaign may know. Times are of the monotonic clock."""

import math
import time
from dataclasses import dataclass, field
from typing import NamedTuple

from tests.faults.evidence import Exit
from tests.faults.sensing.evidence import Arrival

BASE_TOPIC = "zigbee2mqtt"
GATEWAY_STATE = f"{BASE_TOPIC}/bridge/state"
FIELDS = {"leak": "water_leak", "smoke": "smoke", "gas": "gas", "carbon_monoxide": "carbon_monoxide"}
"""For each safety type, the field in which Zigbee2MQTT sends its alarm."""


@dataclass(eq=False)
class Sensor:
    kind: str
    address: str
    names: list[str]
    """All that it has had. The radio knows it by the first, and Zigbee2MQTT by the last."""
    paired: float = -math.inf
    removed: float = math.inf

    @property
    def topics(self):
        return [f"{BASE_TOPIC}/{name}" for name in (self.address, *self.names)]


@dataclass
class Alarm:
    """One that Zigbee2MQTT heard, by its own log."""

    sensor: Sensor
    began: float
    payload: dict
    """What it sent, or would have sent if it had had a broker."""
    ended: float = math.inf


class Message(NamedTuple):
    time: float
    topic: str
    payload: dict
    qos: int
    retained: bool


class Survey(NamedTuple):
    """An answer to check/list."""

    time: float
    checks: list[dict]


@dataclass
class Round:
    fault: str
    began: float
    ended: float = math.inf
    alarms: list[Alarm] = field(default_factory=list)
    departures: list[Sensor] = field(default_factory=list)
    """Those that left the network, and stayed away for the owner to be told."""
    wipes: list[float] = field(default_factory=list)
    """When the broker forgot messages: it was killed, or stopped without persistence."""
    lists_are_stale: bool = False
    """Whether a device joined while Zigbee2MQTT had no broker. Its lists then lack the device until its next start."""
    steps: list[tuple[float, str]] = field(default_factory=list)
    """What the campaign did, and when. It is for the timeline, and not for the checker."""
    after_fault: Survey | None = None
    """Taken once everything runs again, while the lasting alarms go on."""
    at_rest: Survey | None = None
    """Taken after each sensor has said that all is well."""


@dataclass
class Evidence:
    epoch: float
    """The wall clock's time, in seconds since 1970, at which the monotonic clock showed zero."""
    sensors: list[Sensor] = field(default_factory=list)
    rounds: list[Round] = field(default_factory=list)
    published: list[Message] = field(default_factory=list)
    """The states, its own too, that Zigbee2MQTT sent and the broker took."""
    delivered: list[Message] = field(default_factory=list)
    """The states that the broker sent and the bridge took."""
    arrivals: list[Arrival] = field(default_factory=list)
    """What reached the webhook."""
    stops: list[float] = field(default_factory=list)
    """When the bridge was sent a signal to end it."""
    exits: list[Exit] = field(default_factory=list)

    def note_step(self, text):
        if self.rounds:
            self.rounds[-1].steps.append((time.monotonic(), text))
