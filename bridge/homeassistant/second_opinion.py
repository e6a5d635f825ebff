"""Asks Home Assistant for the Zigbee devices whose messages the bridge may have missed, since it was listening too."""

import asyncio
import logging

from bridge.devices.inventory import Inventory
from bridge.homeassistant.connection import connect
from bridge.intake.adapter import Services
from cron.run import RunError
from heartbeat.devices.conversion import read_sensor
from heartbeat.devices.device import Sensor
from heartbeat.devices.device_classes import with_unit_of
from heartbeat.kinds.device import device_value
from heartbeat.kinds.entity import entity_reading
from heartbeat.values.latest import Observation
from heartbeat.values.reading import Doubt, Reading
from heartbeat.values.source import Source
from heartbeat.values.trust import RELAYED
from heartbeat.values.types import HOME_ASSISTANT, ONLINE

log = logging.getLogger(__name__)

MAX_SECONDS = 10


class SecondOpinion:
    def __init__(self, services: Services, inventory: Inventory) -> None:
        self._services = services
        self._inventory = inventory

    def ask(self, sources: list[Source], doubt: Doubt) -> None:
        twins = [(source, sensor) for source in sources for sensor in self._twins_of(source)]
        if twins and doubt <= RELAYED.ends_doubt and self._services.current_config.config.devices.homeassistant:
            self._services.tasks.spawn(self._fetch(twins), "Home Assistant's states of Zigbee devices")

    def _twins_of(self, source: Source) -> list[Sensor]:
        """Only the main channels of a device are known to be the same in both, and only if the owner corrected none."""
        device = self._inventory.owner_of(source)
        if device and self._inventory.is_corrected(device):
            return []
        twin = device and source.name == device.key and self._inventory.listed_by(HOME_ASSISTANT).get(device.id)
        sensors = [each for each in twin.sensors if not each.channel and each.type != ONLINE] if twin else []
        return [each for each in sensors if sum(other.type == each.type for other in sensors) == 1]

    async def _fetch(self, twins: list[tuple[Source, Sensor]]) -> None:
        config, intake = self._services.current_config.config, self._services.intake
        try:
            async with asyncio.timeout(MAX_SECONDS), connect(config.homeassistant) as connection:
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
