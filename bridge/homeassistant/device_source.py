"""Gives the inventory Home Assistant's devices, and turns their entities' states into values by type."""

import asyncio
import logging
from dataclasses import replace
from datetime import datetime

from bridge.devices.inventory import Inventory
from bridge.homeassistant.connection import TokenRefused, connect
from bridge.homeassistant.entity_adapter import NOT_CONNECTED, START_WITNESS, EntityAdapter
from bridge.homeassistant.entity_adapter import PROBLEM as LINK_PROBLEM
from bridge.homeassistant.link import Link
from bridge.homeassistant.registries import RegistryReader
from bridge.intake.adapter import Adapter, Services
from bridge.intake.intake import Wants
from cron.language import _
from cron.run import RunError
from heartbeat.devices.conversion import read_sensor
from heartbeat.devices.device import Device, Sensor
from heartbeat.devices.device_classes import sent_by, with_unit_of
from heartbeat.kinds.device import channel_source, device_value, gateway_link
from heartbeat.kinds.entity import EntityWatch, entity_reading
from heartbeat.values.change import Change
from heartbeat.values.latest import Observation
from heartbeat.values.reading import Doubt, Reading, Source
from heartbeat.values.trust import DERIVED, RELAYED
from heartbeat.values.types import HOME_ASSISTANT, ONLINE
from heartbeat.values.watch import Watch

log = logging.getLogger(__name__)

PROBLEM = "homeassistant_devices"
MAX_FETCH_SECONDS = 10
_RING = DERIVED._replace(is_message=True)


class DeviceSource(Adapter):
    def __init__(self, services: Services, inventory: Inventory, entities: EntityAdapter) -> None:
        super().__init__(services)
        self._current_config = services.current_config
        self._problems = services.problems
        self._intake = services.intake
        self._inventory = inventory
        self._entities = entities
        reader = RegistryReader(services.intake, inventory, self._listed)
        self._link = Link(services, reader.load, reader.follow, self._lost, self._reset)
        self._watch: Watch | None = None
        self._by_entity: dict[str, Device] = {}
        self._last_events: dict[str, str] = {}
        """The time of each doorbell's last event, which is its entity's state."""
        self._is_listed = False
        self._is_stale = False
        self._cause: tuple[str | None, bool] = (None, False)

    def load(self) -> None:
        """Wants the entities before the checks load, which would drop the stored states that nobody wants."""
        self._is_listed = bool(self._inventory.listed_by(HOME_ASSISTANT))
        self._want_entities()

    async def start(self) -> None:
        self._inventory.changed.connect(self._device_changed)
        self._current_config.reloaded.connect(self._follow_config)
        self._intake.doubted.connect(self._ask_for_missed)
        self._follow_config()

    def _follow_config(self) -> None:
        self._link.want(self._current_config.config.devices.homeassistant)

    def _reset(self) -> None:
        self._problems.clear(PROBLEM)
        self._want_entities()

    def _listed(self) -> None:
        self._is_listed = True
        self._problems.clear(PROBLEM)
        self._want_entities()

    def _lost(self, error: RunError) -> None:
        """Reports the loss, unless the entities are lost as well, whose problem says it all."""
        if self._problems.get(LINK_PROBLEM) or isinstance(error, TokenRefused):
            self._problems.clear(PROBLEM)
        else:
            self._problems.report(
                PROBLEM, _("Home Assistant's devices cannot be listed: {error}.", error=error), grace=True
            )

    def _device_changed(self, before: Device | None, device: Device | None) -> None:
        """Wants the entities anew if Zigbee2MQTT has taken a device over or given it up, or a type was corrected."""
        if (
            before
            and device
            and (before.gateway, before.sensors) != (device.gateway, device.sensors)
            and not self._is_stale
        ):
            self._is_stale = True
            asyncio.get_running_loop().call_soon(self._want_entities)

    def _want_entities(self) -> None:
        self._is_stale = False
        before = self._by_entity
        devices = [device for device in self._inventory if device.gateway == HOME_ASSISTANT and not device.left]
        self._by_entity = {sensor.source: device for device in devices for sensor in device.sensors}
        enabled = self._current_config.config.devices.homeassistant
        watch = EntityWatch(entity=(START_WITNESS, *sorted(self._by_entity)), recorded=False) if enabled else None
        if watch != self._watch:
            self._watch = watch
            self._intake.want("device entities", Wants([watch] if watch else []))
        for entity, device in self._by_entity.items():
            if before.get(entity) != device:
                self._put(entity)
        self._follow_outage()

    def take_changes(self, changes: list[Change], now: datetime) -> None:
        for change in changes if self._watch else ():
            if change.source and change.source.kind == EntityWatch.kind:
                self._put(change.source.name)
            elif change.source is None and self._watch in change.moved:
                self._follow_outage()

    def _follow_outage(self) -> None:
        outage = self._intake.values.outage(self._watch) if self._watch else None
        cause = outage.cause if outage else None
        if self._watch and not self._is_listed:
            cause = cause or _("Home Assistant has not listed its devices yet")
        elif self._watch and not self._entities.has_loaded:
            cause = cause or _(NOT_CONNECTED)
        wanted = (cause, bool(outage and outage.partial and self._is_listed))
        if wanted == self._cause:
            return
        self._cause = wanted
        if cause is None:
            for device in {device.id: device for device in self._by_entity.values()}.values():
                self._put_online(device, None)
        self._intake.set_sight({gateway_link(HOME_ASSISTANT): cause}, partial=wanted[1])

    def _put(self, entity: str) -> None:
        device, reading = self._by_entity.get(entity), self._reading(entity)
        if device is None or reading is None or device.key not in self._intake.values.channels:
            return
        sensors = tuple(with_unit_of(each, reading) if each.source == entity else each for each in device.sensors)
        as_sent = device if sensors == device.sensors else replace(device, sensors=sensors)
        self._put_online(device, reading.received)
        sent, provenance = sent_by(entity, reading), DERIVED
        if entity.startswith("event.") and not reading.unavailable:
            sent, provenance = ("on", _RING) if self._has_rung(entity, reading) else ("off", DERIVED)
        for key, values in self._inventory.converter.read(as_sent, {entity: sent}).items():
            self._inventory.converter.remember(key)
            self._intake.take(Observation(channel_source(key), Reading(values, reading.received), provenance))

    def _has_rung(self, entity: str, reading: Reading) -> bool:
        """Returns False for an event that Home Assistant restores, and for one that the bridge learns of late."""
        before, time = self._last_events.get(entity), str(reading.data or "")
        self._last_events[entity] = max(time, before or "")
        attributes, outage = reading.attributes or {}, self._watch and self._intake.values.outage(self._watch)
        is_ring = attributes.get("event_type") == "ring" or "ring" not in attributes.get("event_types", ())
        return before is not None and time > before and is_ring and (not outage or outage.partial)

    def _put_online(self, device: Device, heard: datetime | None) -> None:
        """Says whether it is online. While Home Assistant restarts, unavailable entities say nothing of that."""
        readings = [(sensor, self._reading(sensor.source)) for sensor in device.presence_sensors or device.sensors]
        reachable = any(each and not each.unavailable for _, each in readings) and not any(
            each and sensor.type == ONLINE and each.data in sensor.off for sensor, each in readings
        )
        is_blind = self._watch is not None and self._intake.values.outage(self._watch) is not None
        online = None if is_blind and not reachable else reachable
        for key in device.channel_keys:
            known = device_value(self._intake.values, key, ONLINE)
            if heard or known is None or known.value != online:
                reading = Reading({ONLINE: online}, heard or self._intake.now())
                self._intake.take(Observation(channel_source(key), reading, DERIVED))

    def _reading(self, entity: str) -> Reading | None:
        return self._intake.values.readings.get(Source(EntityWatch.kind, entity))

    def _ask_for_missed(self, sources: list[Source], doubt: Doubt) -> None:
        """Asks for the Zigbee devices whose messages the bridge may have missed, since Home Assistant listened too."""
        twins = [(source, sensor) for source in sources for sensor in self._twins_of(source)]
        if twins and doubt <= RELAYED.ends_doubt and self._current_config.config.devices.homeassistant:
            self.services.tasks.spawn(self._fetch_missed(twins), "Home Assistant's states of Zigbee devices")

    def _twins_of(self, source: Source) -> list[Sensor]:
        """Lists the sensors that are surely the same in both: the main channels, if the owner has corrected none."""
        device = self._inventory.owner_of(source)
        if device and self._inventory.is_corrected(device):
            return []
        twin = device and source.name == device.key and self._inventory.listed_by(HOME_ASSISTANT).get(device.id)
        sensors = [each for each in twin.sensors if not each.channel and each.type != ONLINE] if twin else []
        return [each for each in sensors if sum(other.type == each.type for other in sensors) == 1]

    async def _fetch_missed(self, twins: list[tuple[Source, Sensor]]) -> None:
        config, intake = self._current_config.config, self._intake
        try:
            async with asyncio.timeout(MAX_FETCH_SECONDS), connect(config.homeassistant) as connection:
                states = await connection.states([sensor.source for _, sensor in twins])
        except (RunError, TimeoutError) as error:
            log.info("Home Assistant could not say what was missed: %s", error)
            return
        for source, sensor in twins:
            last, state = device_value(intake.values, source.name, sensor.type), states.get(sensor.source)
            if state and last and last.doubt == RELAYED.ends_doubt:
                reading = entity_reading(state["s"], state.get("a"), intake.now())
                value = read_sensor(with_unit_of(sensor, reading), reading.data, config.temperature_unit)
                if value is not None:
                    intake.take(Observation(source, Reading({sensor.type: value}, intake.now()), RELAYED))
