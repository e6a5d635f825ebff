"""The month's ordinary updates and reboots, and which of them truly blind the bridge.

The bridge is truly blind in two cases, and in no other:

- Zigbee2MQTT runs while the broker does not, so it drops what it hears, or the broker loses what it had kept.
- For two minutes or more, which is the default `blind_after`, no alarm could have been told.

So a short restart of the bridge excuses nothing, since the broker keeps alarms for it. Nor does a short restart of
Zigbee2MQTT, a quick reboot with a broker that has persistence, or a restart of Home Assistant.
"""

from datetime import timedelta
from typing import NamedTuple


class Upkeep(NamedTuple):
    day: int
    hour: int
    what: str
    steps: dict[int, str]
    """What happens at which second. Each is a method of `Month`."""
    blind: bool = False

    @property
    def begin(self):
        """Just before the hour, so that the reports which come on the hour fall into it."""
        return timedelta(days=self.day, hours=self.hour, seconds=-5)

    @property
    def end(self):
        return self.begin + timedelta(seconds=max(self.steps))


def restart(part, seconds):
    return {0: f"stop_{part}", seconds: f"start_{part}"}


SHUTDOWN = {0: "stop_bridge", 1: "stop_zigbee2mqtt", 2: "stop_broker"}
QUICK_REBOOT = SHUTDOWN | {50: "start_broker", 55: "start_bridge", 70: "start_zigbee2mqtt", 110: "start_home_assistant"}
SLOW_REBOOT = SHUTDOWN | {
    130: "start_bridge",
    145: "start_broker",
    165: "start_zigbee2mqtt",
    220: "start_home_assistant",
}
HOME_ASSISTANT = {0: "start_home_assistant"}

UPKEEP = [
    Upkeep(0, 19, "The bridge is restarted", restart("bridge", 20)),
    Upkeep(1, 20, "Home Assistant is restarted", HOME_ASSISTANT),
    Upkeep(2, 21, "Zigbee2MQTT is restarted", restart("zigbee2mqtt", 25)),
    Upkeep(3, 6, "The broker is updated, without persistence", restart("broker", 10), blind=True),
    Upkeep(4, 18, "The bridge is restarted, and the broker has no list of devices", restart("bridge", 20)),
    Upkeep(5, 11, "The host is rebooted, with a late broker that has no persistence", SLOW_REBOOT, blind=True),
    Upkeep(6, 15, "Home Assistant is updated", HOME_ASSISTANT),
    Upkeep(8, 20, "The bridge is updated", restart("bridge", 75)),
    Upkeep(10, 19, "Zigbee2MQTT is updated", restart("zigbee2mqtt", 70)),
    Upkeep(10, 22, "Home Assistant is restarted", HOME_ASSISTANT),
    Upkeep(12, 10, "The broker is given persistence", {0: "stop_broker", 10: "start_persistent_broker"}, blind=True),
    Upkeep(13, 16, "Zigbee2MQTT is restarted", restart("zigbee2mqtt", 25)),
    Upkeep(14, 21, "The host is rebooted quickly, with persistence", QUICK_REBOOT),
    Upkeep(18, 6, "The broker is updated, with persistence", restart("broker", 10), blind=True),
    Upkeep(19, 4, "Home Assistant is updated", HOME_ASSISTANT),
    Upkeep(20, 4, "The bridge is updated", restart("bridge", 45)),
    Upkeep(23, 20, "Zigbee2MQTT is updated, slowly", restart("zigbee2mqtt", 200), blind=True),
    Upkeep(25, 9, "The host is rebooted, with a late broker that has persistence", SLOW_REBOOT, blind=True),
    Upkeep(27, 17, "Home Assistant is restarted", HOME_ASSISTANT),
    Upkeep(28, 19, "The bridge is restarted", restart("bridge", 20)),
]
