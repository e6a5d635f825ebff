"""A device, and what it can report."""

from dataclasses import dataclass
from typing import Literal

from heartbeat.values.types import HOME_ASSISTANT, ONLINE, DeviceType

Scalar = str | bool | int | float


@dataclass(frozen=True, slots=True)
class Sensor:
    """One property or entity. Those of one type and channel make one value, as a battery's flag and level do."""

    type: DeviceType
    source: str
    """The property in a message, or the entity id."""
    channel: str = ""
    """Empty for the device's main one. It does not change when something is renamed."""
    channel_name: str = ""
    on: tuple[Scalar, ...] = ()
    """The values that mean true. Without any, it is a number."""
    off: tuple[Scalar, ...] = ()
    unit: str = ""
    guessed: bool = False
    device_class: str = ""
    area: str = ""
    """Only if it has one apart from its device's."""
    labels: tuple[str, ...] = ()
    registry_id: str = ""
    unique_id: str = ""
    """Only of an entity that Zigbee2MQTT announced. It names the property that the entity shows."""


@dataclass(frozen=True, slots=True)
class Device:
    id: str
    """The IEEE address, or else Home Assistant's id."""
    key: str
    """The id under which it first became known. Alerts and history go by this."""
    name: str
    gateway: str
    sensors: tuple[Sensor, ...] = ()
    area: str = ""
    labels: tuple[str, ...] = ()
    model: str = ""
    own_name: str = ""
    """The name that the user gave it in Home Assistant."""
    mains_powered: bool = False
    unlisted: bool = False
    """Its gateway has not listed it. It is known only from an alarm that it sent."""

    @property
    def source(self) -> Literal["homeassistant", "zigbee2mqtt"]:
        return "homeassistant" if self.gateway == HOME_ASSISTANT else "zigbee2mqtt"

    @property
    def label(self) -> str:
        return self.own_name or self.name

    @property
    def types(self) -> list[DeviceType]:
        return sorted({ONLINE, *(sensor.type for sensor in self.sensors if not sensor.guessed)})

    @property
    def guessed_types(self) -> list[DeviceType]:
        return sorted({sensor.type for sensor in self.sensors}.difference(self.types))

    @property
    def channel_keys(self) -> list[str]:
        return list(dict.fromkeys([self.key, *map(self.key_of, self.sensors)]))

    def key_of(self, sensor: Sensor) -> str:
        return f"{self.key}/{sensor.channel}" if sensor.channel else self.key
