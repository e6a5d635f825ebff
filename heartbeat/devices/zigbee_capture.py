"""Follows the devices of each Zigbee2MQTT whose list is among replayed messages."""

from datetime import datetime, timedelta

from heartbeat.devices.channels import channels_of
from heartbeat.devices.conversion import Converter
from heartbeat.devices.device import Device
from heartbeat.devices.units import TemperatureUnit
from heartbeat.devices.zigbee2mqtt import AVAILABILITY, DEVICE_LIST, MAX_DEVICES, DeviceList, entries
from heartbeat.devices.zigbee_reader import ZigbeeReader
from heartbeat.kinds.device import channel_source
from heartbeat.values.gateways import ZIGBEE2MQTT_STATE, Resends
from heartbeat.values.latest import Declaration, Sink, Values
from heartbeat.values.reading import message_reading

_REVIEW_EVERY = timedelta(minutes=1)


class ZigbeeCapture:
    def __init__(self, values: Values, sink: Sink, temperature_unit: TemperatureUnit) -> None:
        self._sink = sink
        self._unit = temperature_unit
        self._reader = ZigbeeReader(values, sink, Converter(values, temperature_unit))
        self._listed: dict[str, dict[str, Device]] = {}
        """By gateway and id."""
        self._by_topic: dict[str, Device] = {}
        self._resends: dict[str, Resends] = {}
        self._early: dict[str, tuple[bytes, bool]] = {}
        """The last message on each topic that a later list may explain, and whether it was retained."""
        self._reviewed: datetime | None = None

    def read(self, topic: str, payload: bytes, now: datetime, *, retained: bool) -> None:
        if topic.endswith(f"/{DEVICE_LIST}"):
            self._read_list(topic.removesuffix(DEVICE_LIST), payload, now)
        elif topic.endswith(f"/{ZIGBEE2MQTT_STATE}"):
            resends = self._resends.setdefault(topic.removesuffix(ZIGBEE2MQTT_STATE), Resends())
            resends.note_state(
                message_reading(payload, now, retained=retained).data, now, retained=retained, queued=False
            )
        elif not self._read_device(topic, payload, now, retained=retained) and len(self._early) < 2 * MAX_DEVICES:
            self._early[topic] = payload, retained
        if self._reviewed is None or now - self._reviewed >= _REVIEW_EVERY:
            self._review(now)

    def _read_device(self, topic: str, payload: bytes, now: datetime, *, retained: bool) -> bool:
        if device := self._by_topic.get(topic):
            resends = self._resends.setdefault(device.gateway, Resends())
            self._reader.read_state(device, payload, now, resends, retained=retained, queued=False)
        elif device := self._by_topic.get(topic.removesuffix(AVAILABILITY)):
            self._reader.read_availability(device, payload, now)
        return device is not None

    def _read_list(self, gateway: str, payload: bytes, now: datetime) -> None:
        found = DeviceList(gateway, self._listed.get(gateway, {}))
        try:
            for position, entry in enumerate(entries(payload)):
                found.add(position, entry)
        except ValueError:
            return
        self._listed[gateway] = found.with_known()
        devices = [device for listed in self._listed.values() for device in listed.values()]
        self._by_topic = {each.gateway + each.name: each for each in sorted(devices, key=lambda each: not each.left)}
        for device in self._listed[gateway].values():
            for key, channel in channels_of(device, self._unit).items():
                self._sink(Declaration(channel_source(key), channel))
        self._review(now)
        for topic, (early, retained) in list(self._early.items()):
            if self._read_device(topic, early, now, retained=retained):
                del self._early[topic]

    def _review(self, now: datetime) -> None:
        self._reviewed = now
        for device in self._by_topic.values():
            self._reader.review(device, now)
