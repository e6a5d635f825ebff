"""The inventory of devices."""

import json
from collections.abc import Iterator
from typing import Any

from bridge.store.database import Database
from bridge.util.encoding import to_json
from heartbeat.devices.device import Device, Sensor
from heartbeat.devices.presence import Presence
from heartbeat.values.silences import Silences


class DeviceStore:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.transaction = database.transaction

    def devices(self) -> Iterator[Device]:
        columns = "gateway, id, key, name, own_name, area, model, mains_powered, unlisted, labels, sensors"
        for row in self._database.query(f"SELECT {columns} FROM devices"):
            gateway, id_, key, name, own_name, area, model, mains_powered, unlisted, labels, sensors = row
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
                mains_powered=bool(mains_powered),
                unlisted=bool(unlisted),
            )

    def put(self, device: Device) -> None:
        self._database.execute(
            "REPLACE INTO devices VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            *(device.gateway, device.id, device.key, device.name, device.own_name, device.area, device.model),
            *(device.mains_powered, device.unlisted, to_json(device.labels), to_json([*map(_row, device.sensors)])),
        )

    def remove(self, device: Device) -> None:
        self._database.execute("DELETE FROM devices WHERE gateway = ? AND id = ?", device.gateway, device.id)

    def presences(self) -> dict[str, Presence]:
        return {
            key: Presence(None if available is None else bool(available), Silences.from_json(json.loads(silences)))
            for key, available, silences in self._database.query("SELECT key, available, silences FROM device_presence")
        }

    def put_presence(self, key: str, presence: Presence, now: float) -> None:
        """As if the bridge were to stop now, since the time until it runs again is no silence."""
        silences = Silences.from_json(presence.silences.as_json())
        silences.pause(now)
        row = (key, presence.available, to_json(silences.as_json()))
        self._database.execute("REPLACE INTO device_presence VALUES (?, ?, ?)", *row)

    def remove_presence(self, key: str) -> None:
        self._database.execute("DELETE FROM device_presence WHERE key = ?", key)


def _row(s: Sensor) -> list[object]:
    meaning = [s.type, s.source, s.channel, s.channel_name, s.on, s.off, s.unit, s.guessed]
    return [*meaning, s.device_class, s.area, s.labels, s.registry_id, s.unique_id]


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
        unique_id="".join(row[12:]),  # An older row has none.
    )
