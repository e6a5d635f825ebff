"""All devices of all gateways, each once. It keeps the store and the watches in step with them."""

import asyncio
import logging
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice

from bridge.intake.adapter import Services
from bridge.operations.table import RequestError
from bridge.store.devices import DeviceStore
from bridge.util.signals import Signal
from cron.language import _
from cron.text import did_you_mean
from heartbeat.devices.channels import channels_of, merged
from heartbeat.devices.conversion import Converter
from heartbeat.devices.corrections import Corrections, corrected
from heartbeat.devices.device import Device
from heartbeat.kinds.device import DeviceWatch, channel_source
from heartbeat.values.latest import Declaration
from heartbeat.values.reading import Source
from heartbeat.values.types import HOME_ASSISTANT

DEVICES_PER_TURN = 10
"""How many are dealt with before other work, such as an alert, has its turn."""
_MAX_FAULTS_NAMED = 10

log = logging.getLogger(__name__)


class Inventory:
    def __init__(self, services: Services, store: DeviceStore) -> None:
        self._current_config = services.current_config
        self._problems = services.problems
        self._intake = services.intake
        self._store = store
        self._listed: dict[str, dict[str, Device]] = {}
        """By gateway and id."""
        self._devices: dict[str, Device] = {}
        """By id."""
        self._corrections: Corrections = {}
        self.gateways: Sequence[str] = ()
        """Those that the config names."""
        self.converter = Converter(self._intake.values, self._current_config.config.temperature_unit)
        self.changed: Signal[[Device | None, Device | None]] = Signal()
        """With a device as it was and as it is."""
        self.settled: Signal[[]] = Signal()
        """Some devices have changed, and the checks have been told."""

    def __iter__(self) -> Iterator[Device]:
        return iter(list(self._devices.values()))

    def get(self, device_id: str) -> Device | None:
        return self._devices.get(device_id)

    def listed_by(self, gateway: str) -> Mapping[str, Device]:
        """Returns its devices by id, as that gateway knows them."""
        return self._listed.get(gateway, {})

    def __len__(self) -> int:
        return len(self._devices)

    def owner_of(self, source: Source) -> Device | None:
        channel = self._intake.values.channels.get(source.name) if source.kind == DeviceWatch.kind else None
        return self._devices.get(next(iter(channel.values())).device_id) if channel else None

    def uncorrected(self) -> list[Device]:
        return [device for device_id in self._devices if (device := self._merged(device_id))]

    def is_corrected(self, device: Device) -> bool:
        return device != self._merged(device.id)

    def correct(self, corrections: Corrections) -> None:
        self._corrections = corrections
        self._publish_all(list(self._devices))

    def load(self, gateways: Sequence[str]) -> None:
        for device in self._store.devices():
            self._listed.setdefault(device.gateway, {})[device.id] = device
        self.follow_gateways(gateways)

    def follow_gateways(self, gateways: Sequence[str]) -> None:
        """Deals with the devices of gateways that are no longer named, and takes up a new temperature unit.

        Another base topic may be a typo, so the devices of a Zigbee2MQTT wait for the list of the one that is named
        now. If there is none, only the safety devices stay, since an open alarm must not end unseen.
        """
        self.gateways = gateways
        self.converter.temperature_unit = self._current_config.config.temperature_unit
        ids = {device_id for listed in self._listed.values() for device_id in listed}
        zigbee = next((gateway for gateway in gateways if gateway != HOME_ASSISTANT), None)
        with self._store.transaction():
            for gateway in self._listed.keys() - set(gateways):
                self.report_faults(gateway, [])
                heir = zigbee if gateway != HOME_ASSISTANT else None
                for device in self._listed.pop(gateway).values():
                    self._store.remove(device)
                    is_elsewhere = any(device.id in self.listed_by(each) for each in ([heir] if heir else gateways))
                    if not is_elsewhere and (heir or device.is_of_safety):
                        self._keep(replace(device, gateway=heir or gateway, left=True))
        self._publish_all(ids)

    async def replace(self, gateway: str, devices: Mapping[str, Device]) -> None:
        """Takes a whole list. New devices come first, so that one which takes another's key leaves no gap."""
        ids = iter([*devices, *(self.listed_by(gateway).keys() - devices.keys())])
        while batch := list(islice(ids, DEVICES_PER_TURN)):
            self.put(gateway, {device_id: devices.get(device_id) for device_id in batch})
            await asyncio.sleep(0)

    def put(self, gateway: str, devices: Mapping[str, Device | None]) -> None:
        """Takes devices by id. With None, one is gone."""
        listed = self._listed.setdefault(gateway, {})
        changed = {device_id: device for device_id, device in devices.items() if listed.get(device_id) != device}
        with self._store.transaction():
            for device_id, device in changed.items():
                if device:
                    self._keep(device)
                else:
                    self._store.remove(listed.pop(device_id))
        self._publish_all(changed)

    def forget(self, device_id: str) -> None:
        for gateway in list(self._listed):
            self.put(gateway, {device_id: None})

    def report_faults(self, gateway: str, faults: list[str]) -> None:
        problem = f"devices:{gateway}"
        if not faults:
            self._problems.clear(problem)
            return
        more = [_("and {count} more", count=len(faults) - _MAX_FAULTS_NAMED)] if len(faults) > _MAX_FAULTS_NAMED else []
        named = "; ".join([*faults[:_MAX_FAULTS_NAMED], *more])
        message = _(
            "The list of devices from {gateway} has a fault: {fault}.", gateway=gateway.rstrip("/"), fault=named
        )
        if self._problems.report(problem, message, grace=True):
            log.warning("%s", message)

    def _keep(self, device: Device) -> None:
        self._listed.setdefault(device.gateway, {})[device.id] = device
        self._store.put(device)

    def _publish_all(self, device_ids: Collection[str]) -> None:
        if device_ids:
            with self._intake.gathering():
                for device_id in device_ids:
                    self._publish(device_id)
            self.settled.emit()

    def _publish(self, device_id: str) -> None:
        before, device = self._devices.pop(device_id, None), self._merged(device_id)
        device = device and corrected(device, self._corrections)
        channels = channels_of(device, self._current_config.config.temperature_unit) if device else {}
        if device:
            self._devices[device_id] = device
        for key, channel in channels.items():
            self._intake.take(Declaration(channel_source(key), channel))
        for key in set(before.channel_keys if before else ()) - channels.keys():
            if all(value.device_id == device_id for value in self._intake.values.channels.get(key, {}).values()):
                self.converter.forget(key)
                self._intake.take(Declaration(channel_source(key), None))
        if before != device:
            self.changed.emit(before, device)

    def _merged(self, device_id: str) -> Device | None:
        known = {gateway: listed[device_id] for gateway, listed in self._listed.items() if device_id in listed}
        twin = known.pop(HOME_ASSISTANT, None)
        zigbee = min(known.values(), key=lambda device: device.left, default=None)
        return merged(zigbee, twin) if zigbee and twin else zigbee or twin


def find_device(devices: Iterable[Device], name: str) -> Device:
    """Finds the device that a request names by its id or its name, in any letter case."""
    devices, wanted = list(devices), name.casefold()
    found = [each for each in devices if wanted in (each.key.casefold(), each.id.casefold())]
    found = found or [each for each in devices if wanted in (each.name.casefold(), each.label.casefold())]
    if not found:
        hint = did_you_mean(name, (each.label for each in devices))
        raise RequestError(f"there is no device '{name[:80]}'{hint}", "not_found")
    if len(found) > 1:
        raise RequestError(f"several devices have that name; give an id: {', '.join(each.key for each in found)}")
    return found[0]
