"""The inventory of devices."""

import json
from collections.abc import Iterator
from dataclasses import fields
from operator import attrgetter
from typing import Any

from bridge.store.database import Database
from bridge.util.encoding import to_json
from heartbeat.devices.device import Device, Sensor
from heartbeat.devices.zigbee_reader import Presence
from heartbeat.values.silences import Silences

_TEXTS = ("gateway", "id", "key", "name", "own_name", "area", "model")
_FLAGS = ("powered", "unlisted", "has_action", "has_link_quality")
# `astuple` would copy each value, which adds up with thousands of devices.
_row_of_sensor = attrgetter(*(field.name for field in fields(Sensor)))


class DeviceStore:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.transaction = database.transaction

    def devices(self) -> Iterator[Device]:
        names = (*_TEXTS, *_FLAGS)
        query = f"SELECT sensors, labels, has_left, {', '.join(names)} FROM devices"
        for sensors, labels, left, *row in self._database.query(query):
            plain: dict[str, Any] = dict(zip(names, row, strict=True))
            plain |= {name: bool(plain[name]) for name in _FLAGS}
            sensors = tuple(map(_sensor, json.loads(sensors)))
            yield Device(sensors=sensors, labels=tuple(json.loads(labels)), left=bool(left), **plain)

    def put(self, device: Device) -> None:
        plain = {name: getattr(device, name) for name in (*_TEXTS, *_FLAGS)}
        sensors = to_json([_row_of_sensor(sensor) for sensor in device.sensors])
        self._database.replace("devices", sensors=sensors, labels=to_json(device.labels), has_left=device.left, **plain)

    def remove(self, device: Device) -> None:
        self._database.execute("DELETE FROM devices WHERE gateway = ? AND id = ?", device.gateway, device.id)

    def presences(self) -> dict[str, Presence]:
        rows = self._database.query("SELECT key, available, silences, heard FROM device_presence")
        return {
            key: Presence(
                None if available is None else bool(available), Silences.from_json(json.loads(silences)), heard
            )
            for key, available, silences, heard in rows
        }

    def put_presence(self, key: str, presence: Presence, now: float) -> None:
        """Stores it as if the bridge were to stop now, since the time until it runs again is no silence."""
        silences = Silences.from_json(presence.silences.as_json())
        silences.pause(now)
        row = (key, presence.available, to_json(silences.as_json()), presence.heard)
        self._database.execute("REPLACE INTO device_presence VALUES (?, ?, ?, ?)", *row)

    def remove_presence(self, key: str) -> None:
        self._database.execute("DELETE FROM device_presence WHERE key = ?", key)


def _sensor(row: list[Any]) -> Sensor:
    """Reads the fields in their order, so a new one goes last. Those that an older row lacks get their defaults."""
    values: list[Any] = [tuple(value) if isinstance(value, list) else value for value in row]
    return Sensor(*values)
