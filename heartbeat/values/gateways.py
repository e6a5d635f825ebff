"""What gateways say beside the values: that a device is offline, and that old states are about to be sent again."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from heartbeat.values.trust import CACHED, LIVE, RESTORED, Provenance

ZIGBEE2MQTT_STATE = "bridge/state"
LINK_QUALITY = "linkquality"
"""Zigbee2MQTT adds it to each state, once it has heard the device since its own start.

Until then it is absent or null.
"""

# Zigbee2MQTT sends all its cached states as it starts, and 30 seconds after Home Assistant has started.
RESEND_WINDOW = timedelta(minutes=2)

_OFFLINE_WORDS = ("offline", "false", "0", "lost", "disconnected")


def says_offline(data: Any) -> bool:
    """Reads Zigbee2MQTT's `state`, Victron's `value`, Shelly's boolean, or a word as Tasmota and others send."""
    return _word(data) in _OFFLINE_WORDS


def says_online(data: Any) -> bool:
    return _word(data) == "online"


def _word(data: Any) -> str:
    return str(data.get("state", data.get("value")) if isinstance(data, dict) else data).lower()


@dataclass(slots=True)
class _Window:
    opened: datetime
    is_announced: bool
    """False if the bridge has only found the gateway online, and may have missed its start."""
    passed: set[str] = field(default_factory=set)
    """The topics that have had their first message."""


class Resends:
    """Tells a state that one Zigbee2MQTT sends again from a sign of life."""

    def __init__(self) -> None:
        self._window: _Window | None = None
        self._renamed: dict[str, datetime] = {}
        self._has_stopped_in_order = False
        self._cache_is_whole = False
        """It saves its cache as it stops, and else only every five minutes."""

    def note_state(self, data: Any, now: datetime, *, retained: bool, queued: bool) -> None:
        """Takes a message on `bridge/state`. Its own `offline` comes at QoS 0, and its last will at QoS 1."""
        if says_offline(data):
            self._has_stopped_in_order = not queued
        elif says_online(data) and not (retained and self._is_open(now)):
            self._window = _Window(now, is_announced=not retained)
            self._cache_is_whole, self._has_stopped_in_order = self._has_stopped_in_order, False

    def note_home_assistant(self, data: Any, now: datetime) -> None:
        """Takes a live message on Home Assistant's status topic."""
        if says_online(data):
            self._window = _Window(now, is_announced=True)

    def note_renaming(self, topic: str, now: datetime) -> None:
        """Expects the cached state of a device, which the gateway sends under its new name."""
        self._renamed[topic] = now

    def provenance(self, topic: str, now: datetime, *, repeats: bool, lost_link_quality: bool) -> Provenance:
        """Judges a live message. `repeats` says that it brings nothing but what the last one did."""
        window = self._window = self._window if self._is_open(now) else None
        renamed = self._renamed.pop(topic, None)
        if renamed and abs(now - renamed) < RESEND_WINDOW:
            is_announced = True
        # Of two equal messages, the second may be another press of a button. But a cache can come twice too.
        elif window and (lost_link_quality or topic not in window.passed):
            window.passed.add(topic)
            is_announced = window.is_announced
        else:
            return LIVE
        if lost_link_quality:
            return CACHED if self._cache_is_whole else RESTORED
        return CACHED if repeats and is_announced else LIVE

    def _is_open(self, now: datetime) -> bool:
        return self._window is not None and abs(now - self._window.opened) < RESEND_WINDOW
