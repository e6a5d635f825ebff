"""A device, and what it can report."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from heartbeat.values.types import HOME_ASSISTANT, ONLINE, SAFETY_TYPES, STATE_TYPES, DeviceType

Scalar = str | bool | int | float

_ALWAYS_REPORTED = frozenset({*SAFETY_TYPES, "temperature", "humidity", "co2"})
_REPORTED_ON_BATTERY = frozenset({"alarm", "rain", "motion", "open"})


@dataclass(frozen=True, slots=True)
class Sensor:
    """One property or entity. Those of one type and channel make one value, as a battery's flag and level do.

    Its fields are stored by position, so a new one goes last.
    """

    type: DeviceType
    source: str
    """The property in a message, or the entity id."""
    channel: str = ""
    """Empty for the device's main one. It does not change when something is renamed."""
    channel_name: str = ""
    on: tuple[Scalar, ...] = ()
    """The values that mean true. Without any, it is a number."""
    off: tuple[Scalar, ...] = ()
    """Those that mean false. Without any, all others do."""
    unit: str = ""
    guessed: bool = False
    device_class: str = ""
    area: str = ""
    """Only if it has one apart from its device's."""
    labels: tuple[str, ...] = ()
    registry_id: str = ""
    unique_id: str = ""
    """Only of an entity that Zigbee2MQTT announced. It names the property that the entity shows."""
    battery_type: str = ""
    """Such as `2x AAA`."""
    camera: str = ""
    """Of a doorbell: the camera entity of its device."""


@dataclass(frozen=True)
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
    powered: bool = False
    """It does not sleep, so Zigbee2MQTT can ping it."""
    has_action: bool = False
    """It sends events, as a button does."""
    has_link_quality: bool = False
    left: bool = False
    """It has dropped out of its gateway's list, or has lost its definition. Only its owner makes it go away."""
    unlisted: bool = False
    """Its gateway has not listed it. It is known only from an alarm that it sent."""

    @property
    def source(self) -> Literal["homeassistant", "zigbee2mqtt"]:
        return "homeassistant" if self.gateway == HOME_ASSISTANT else "zigbee2mqtt"

    @property
    def is_listed(self) -> bool:
        return not (self.left or self.unlisted)

    @property
    def label(self) -> str:
        return self.own_name or self.name

    @property
    def types(self) -> list[DeviceType]:
        certain = {sensor.type for sensor in self.sensors if not sensor.guessed}
        return sorted(certain | {ONLINE} if self.can_be_offline else certain)

    @property
    def guessed_types(self) -> list[DeviceType]:
        return sorted({sensor.type for sensor in self.sensors}.difference(self.types))

    @cached_property
    def is_of_safety(self) -> bool:
        return any(sensor.type in SAFETY_TYPES and not sensor.guessed for sensor in self.sensors)

    @cached_property
    def presence_sensors(self) -> tuple[Sensor, ...]:
        """Those by which Home Assistant shows whether it can be reached."""
        return tuple(sensor for sensor in self.sensors if sensor.type not in STATE_TYPES)

    @property
    def can_be_offline(self) -> bool:
        """False for a person, a program or a helper."""
        return self.gateway != HOME_ASSISTANT or bool(self.presence_sensors)

    @cached_property
    def reports_by_itself(self) -> bool:
        """Whether its silence means anything. A lamp, a plug or a button speaks only when it is used."""
        types = set(self.types)
        if types & _ALWAYS_REPORTED:
            return True
        return not self.powered and bool(
            types & _REPORTED_ON_BATTERY or ("battery_low" in types and not self.has_action)
        )

    @cached_property
    def channel_keys(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([self.key, *map(self.key_of, self.sensors)]))

    @cached_property
    def sources(self) -> tuple[str, ...]:
        """The properties or entities that its sensors read."""
        return tuple(dict.fromkeys(sensor.source for sensor in self.sensors))

    @cached_property
    def sensor_groups(self) -> tuple[tuple[str, DeviceType, tuple[Sensor, ...]], ...]:
        """The channel key, the type and the sensors of each of its measured values."""
        groups: dict[tuple[str, DeviceType], list[Sensor]] = {}
        for sensor in (sensor for sensor in self.sensors if sensor.type != ONLINE):
            groups.setdefault((self.key_of(sensor), sensor.type), []).append(sensor)
        return tuple((key, kind, tuple(sensors)) for (key, kind), sensors in groups.items())

    def key_of(self, sensor: Sensor) -> str:
        return f"{self.key}/{sensor.channel}" if sensor.channel else self.key
