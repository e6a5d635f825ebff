"""The checks that every home with such devices should have. They watch by type, so they take later devices too."""

from dataclasses import dataclass
from typing import Any

from heartbeat.values.types import DeviceType


@dataclass(frozen=True, slots=True)
class Essential:
    id: str
    type: DeviceType
    name: str
    rule: dict[str, Any]

    @property
    def definition(self) -> dict[str, Any]:
        return {"name": self.name, "watch": {"sensors": {"type": self.type}}, "for_each": "sensors"} | self.rule


def _danger(message: str, clear_for: str, remind: list[str]) -> dict[str, Any]:
    """With no `for` and no `group`, either of which would hold an alarm back."""
    return {"when": "value", "clear_for": clear_for, "message": message, "priority": "urgent", "remind": remind}


_SOON = ["2m", "5m", "15m"]
_BATTERIES = {
    "when": "value",
    "for": "10m",  # a battery sags in the cold and under load
    "clear_for": "1h",
    "message": "The battery of {{ label }} is low.",
    "priority": "low",
    "group": "1h",
    "remind": "7d",
    "notify_resolved": False,
}
_OFFLINE = {
    "when": "not value",
    "for": "10m",  # outlasts a restart or an update
    "clear_for": "10m",
    "message": "{{ label }} is offline.",
    "group": "10m",
    "remind": "3d",
}
ESSENTIALS = (
    Essential("leak", "leak", "Leak", _danger("Water at {{ label }}!", "5m", ["5m", "15m", "1h"])),
    Essential("smoke", "smoke", "Smoke", _danger("Smoke at {{ label }}!", "2m", _SOON)),
    Essential("gas", "gas", "Gas", _danger("Gas at {{ label }}!", "2m", _SOON)),
    Essential(
        "carbon-monoxide", "carbon_monoxide", "Carbon monoxide", _danger("Carbon monoxide at {{ label }}!", "2m", _SOON)
    ),
    Essential("heat", "heat", "Heat", _danger("Heat alarm at {{ label }}!", "2m", _SOON)),
    Essential("batteries", "battery_low", "Batteries", _BATTERIES),
    Essential("offline", "online", "Offline devices", _OFFLINE),
)
OTHER_ALARMS = Essential("alarm", "alarm", "Other alarms", _danger("Alarm at {{ label }}!", "2m", ["5m", "15m", "1h"]))
"""Suggested like the essentials, but never accepted with them: such an alarm may be a fire, or only a door."""
ESSENTIAL_IDS = tuple(essential.id for essential in (*ESSENTIALS, OTHER_ALARMS))
