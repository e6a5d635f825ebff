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

    def is_resend(self, topic: str, data: Any, last_data: Any, now: datetime) -> bool:
        """Of a live message. Only the first on a topic after an announcement can be one."""
        for prefix, (announced, passed) in self._starts.items():
            if topic.startswith(prefix) and topic not in passed and abs(now - announced) < RESEND_WINDOW:
                passed.add(topic)
                return _could_be_cached(data, last_data)
        return False


def _could_be_cached(data: Any, last_data: Any) -> bool:
    """The cache is a JSON object. It leaves out some fields of a message, and always the press of a button."""
    if not isinstance(data, dict) or not isinstance(last_data, dict) or data.get("action"):
        return False
    return all(name in last_data and last_data[name] == value for name, value in data.items())
