"""The types of value that devices have, and what a watch needs to know of each device."""

from collections.abc import Mapping
from typing import Literal, NamedTuple, get_args

DeviceType = Literal[
    "leak",
    "smoke",
    "gas",
    "carbon_monoxide",
    "heat",
    "alarm",
    "rain",
    "motion",
    "open",
    "heating",
    "battery_low",
    "battery",
    "humidity",
    "temperature",
    "co2",
    "power",
    "home",
    "unlocked",
    "jammed",
    "armed",
    "triggered",
    "problem",
    "update",
    "doorbell",
    "on",
    "mains",
    "supply",
    "online",
]
TYPES: tuple[DeviceType, ...] = get_args(DeviceType)
SAFETY_TYPES: tuple[DeviceType, ...] = ("leak", "smoke", "gas", "carbon_monoxide", "heat")
ALARM_TYPES: tuple[DeviceType, ...] = (*SAFETY_TYPES, "alarm")
INCIDENTAL_TYPES: tuple[DeviceType, ...] = ("problem", "update", "doorbell", "on", "supply")
"""That such a value is missing is no news: a printer is off, or a lamp is switched off at the wall."""
STATE_TYPES: tuple[DeviceType, ...] = (*INCIDENTAL_TYPES, "home", "unlocked", "jammed", "armed", "triggered", "mains")
"""They say what a thing is doing. That thing may be a person or a program, so they make nothing count as offline."""
ONLINE: DeviceType = "online"
HOME_ASSISTANT = "homeassistant"
"""Its name as a gateway. That of a Zigbee2MQTT is its base topic with a closing slash."""


class TypedValue(NamedTuple):
    """One type of one channel of a device."""

    key: str
    type: DeviceType
    label: str
    gateway: str
    device_id: str = ""
    device_names: tuple[str, ...] = ()
    area: str = ""
    labels: tuple[str, ...] = ()
    device_class: str = ""
    unit: str = ""
    guessed: bool = False
    battery_type: str = ""
    camera: str = ""


DeviceChannel = Mapping[DeviceType, TypedValue]
