"""Whether a Zigbee device is online. Times are seconds since the epoch."""

from dataclasses import dataclass, field

from heartbeat.devices.device import Device
from heartbeat.values.silences import Silences


@dataclass(slots=True)
class Presence:
    available: bool | None = None
    """What its gateway says. Zigbee2MQTT says nothing unless its availability is turned on."""
    silences: Silences = field(default_factory=Silences)
    heard: float | None = None
    """Its last sign of life."""

    def note_heard(self, time: float) -> None:
        self.heard = max(self.heard or time, time)
        self.silences.heard(time)

    def is_pinged(self, device: Device) -> bool:
        """Returns whether its gateway asks it, so that it may well have nothing to say for weeks."""
        return device.powered and self.available is not None

    def is_online(self, device: Device, silent_seconds: float) -> bool:
        if device.left:
            return False
        if self.is_pinged(device):
            return bool(self.available)
        if device.reports_by_itself:
            return self.available is not False and silent_seconds <= self.silences.patient_deadline
        # Of a button, the gateway too knows only that nobody has pressed it.
        return self.available is not False or device.has_action
