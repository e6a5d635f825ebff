"""What gateways say beside the values: that a device is offline, and that old states are about to be sent again."""

from datetime import datetime, timedelta
from typing import Any

ZIGBEE2MQTT_STATE_FILTERS = ("+/bridge/state", "+/+/bridge/state")
# Zigbee2MQTT sends all its cached states as it starts, and 30 seconds after Home Assistant has started.
RESEND_WINDOW = timedelta(minutes=2)

_ZIGBEE2MQTT_STATE = "bridge/state"
_OFFLINE_WORDS = ("offline", "false", "0", "lost", "disconnected")


def says_offline(data: Any) -> bool:
    """Zigbee2MQTT has a `state`, Victron a `value`, Shelly a boolean, and Tasmota, ESPHome and Frigate a word."""
    return _word(data) in _OFFLINE_WORDS


def _word(data: Any) -> str:
    return str(data.get("state", data.get("value")) if isinstance(data, dict) else data).lower()


class Resends:
    """Tells a cached state that a gateway sends again from a sign of life. Each start sends a state only once."""

    def __init__(self, homeassistant_status_topic: str) -> None:
        self._status_topic = homeassistant_status_topic
        self._starts: dict[str, tuple[datetime, set[str]]] = {}
        """For each start of topics: when a resend was announced, and the topics that have had theirs."""

    def is_announcement(self, topic: str) -> bool:
        return topic == self._status_topic or topic.endswith(f"/{_ZIGBEE2MQTT_STATE}")

    def announce(self, topic: str, data: Any, now: datetime) -> None:
        self._starts = {prefix: start for prefix, start in self._starts.items() if now - start[0] < RESEND_WINDOW}
        if _word(data) == "online":
            prefix = "" if topic == self._status_topic else topic.removesuffix(_ZIGBEE2MQTT_STATE)
            self._starts[prefix] = now, set()

    def take(self, topic: str, now: datetime) -> bool:
        """Whether a message that repeats the last one on this topic is the resend that was announced."""
        for prefix, (announced, resent) in self._starts.items():
            if topic.startswith(prefix) and topic not in resent and abs(now - announced) < RESEND_WINDOW:
                resent.add(topic)
                return True
        return False
