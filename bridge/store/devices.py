"""The inventory of devices."""

import json
from collections.abc import Iterator
from typing import Any

from bridge.store.database import Database
from bridge.util.encoding import to_json
from heartbeat.devices.device import Device, Sensor
from heartbeat.devices.zigbee_reader import Presence
from heartbeat.values.silences import Silences

_COLUMNS = (
    "gateway, id, key, name, own_name, area, model, labels, sensors, "
    "powered, unlisted, has_action, has_link_quality, has_left"
)


class DeviceStore:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.transaction = database.transaction

    def devices(self) -> Iterator[Device]:
        for row in self._database.query(f"SELECT {_COLUMNS} FROM devices"):
            gateway, id_, key, name, own_name, area, model, labels, sensors, *flags = row
            powered, unlisted, has_action, has_link_quality, left = map(bool, flags)
            yield Device(
                id=id_,
                key=key,
                name=name,
                gateway=gateway,
                sensors=tuple(map(_sensor, json.loads(sensors))),
                area=area,
                labels=tuple(json.loads(labels)),
                model=model,
                own_name=own_name,
                powered=powered,
                has_action=has_action,
                has_link_quality=has_link_quality,
                left=left,
                unlisted=unlisted,
            )

    def put(self, device: Device) -> None:
        row = (
            *(device.gateway, device.id, device.key, device.name, device.own_name, device.area, device.model),
            *(to_json(device.labels), to_json([*map(_row, device.sensors)])),
            *(device.powered, device.unlisted, device.has_action, device.has_link_quality, device.left),
        )
        self._database.execute(f"REPLACE INTO devices ({_COLUMNS}) VALUES ({', '.join('?' * len(row))})", *row)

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
        """As if the bridge were to stop now, since the time until it runs again is no silence."""
        silences = Silences.from_json(presence.silences.as_json())
        silences.pause(now)
        row = (key, presence.available, to_json(silences.as_json()), presence.heard)
        self._database.execute("REPLACE INTO device_presence VALUES (?, ?, ?, ?)", *row)

    def remove_presence(self, key: str) -> None:
        self._database.execute("DELETE FROM device_presence WHERE key = ?", key)


def _row(s: Sensor) -> list[object]:
    meaning = [s.type, s.source, s.channel, s.channel_name, s.on, s.off, s.unit, s.guessed]
    return [*meaning, s.device_class, s.area, s.labels, s.registry_id, s.unique_id, s.battery_type, s.camera]


def _sensor(row: list[Any]) -> Sensor:
    kind, source, channel, channel_name, on, off, unit, guessed, device_class, area, labels, registry_id = row[:12]
    return Sensor(
        type=kind,
        source=source,
        channel=channel,
        channel_name=channel_name,
        on=tuple(on),
        off=tuple(off),
        unit=unit,
        guessed=guessed,
        device_class=device_class,
        area=area,
        labels=tuple(labels),
        registry_id=registry_id,
        unique_id="".join(row[12:13]),  # An older row lacks the last three.
        battery_type="".join(row[13:14]),
        camera="".join(row[14:]),
    )
