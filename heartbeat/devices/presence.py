"""Whether a Zigbee device is online. Times are seconds since the epoch."""

from dataclasses import dataclass, field

from heartbeat.devices.device import Device
from heartbeat.values.silences import Silences


@dataclass(slots=True)
class Presence:
    available: bool | None = None
    """What its gateway says. Zigbee2MQTT says nothing unless its availability is turned on."""
    silences: Silences = field(default_factory=Silences)

    def is_online(self, device: Device, silent_seconds: float) -> bool:
        if self.available is False:
            return False
        # The gateway pings a device on mains, which may well have nothing to say for weeks.
        return bool(self.available and device.mains_powered) or silent_seconds <= self.silences.deadline
