"""The `devices` section."""

from dataclasses import dataclass

from bridge.config import rules
from bridge.config.sections import list_of, option

_BASE_TOPIC = rules.topic.then(lambda topic: rules.topic.convert(topic.rstrip("/")))


def _base_topics(topics: tuple[str, ...]) -> tuple[str, ...]:
    for topic in topics:
        if topic.lower() in ("true", "false", "yes", "no", "on", "off"):
            raise ValueError("must be Zigbee2MQTT's base topic, such as zigbee2mqtt; leave it out to turn it off")
    return tuple(dict.fromkeys(topics))


def _temperature_unit(text: str) -> str:
    letter = text.strip().removeprefix("°").upper()
    if letter not in ("C", "F", "CELSIUS", "FAHRENHEIT"):
        raise ValueError("must be °C or °F")
    return f"°{letter[0]}"


TEMPERATURE_UNIT = rules.text.then(_temperature_unit)


@dataclass(frozen=True, kw_only=True)
class DeviceSettings:
    zigbee2mqtt: tuple[str, ...] = option(list_of(_BASE_TOPIC, max_items=20).then(_base_topics), ())
    homeassistant: bool = option(rules.boolean, False)
    keep_alarms: bool = option(rules.boolean, True)

    @property
    def enabled(self) -> bool:
        return bool(self.zigbee2mqtt or self.homeassistant)
