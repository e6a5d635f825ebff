"""Learns the devices with no bridge running, so that there is something to suggest. Nothing is published."""

import asyncio

from bridge.app.bridge import Bridge
from bridge.config.load import Config
from bridge.homeassistant.connection import connect
from bridge.homeassistant.registries import RegistryReader
from bridge.util.redaction import Redactor
from cron.clock import Clock
from cron.run import RunError
from heartbeat.kinds.device import gateway_link

MAX_WAIT_SECONDS = 30
_LOOK_EVERY_SECONDS = 0.3


async def learn_devices(config: Config) -> str | None:
    """Gives the reason if some may be missing. Raises InUse while a bridge runs."""
    bridge = Bridge(config, Clock(), Redactor())
    async with bridge.opened():
        try:
            async with asyncio.timeout(MAX_WAIT_SECONDS):
                await _from_zigbee2mqtt(bridge)
                await _from_homeassistant(bridge)
        except TimeoutError:
            return f"the lists did not come within {MAX_WAIT_SECONDS} seconds"
        except RunError as error:
            return bridge.core.redact(str(error))
    return None


async def _from_zigbee2mqtt(bridge: Bridge) -> None:
    core, values = bridge.core, bridge.features.checks.intake.values
    if topics := core.config.devices.zigbee2mqtt:
        core.tasks.spawn(core.broker.run(guest=True))
        await core.broker.until_subscribed()
        gateways, inventory = [f"{topic}/" for topic in topics], bridge.features.devices.inventory
        # One that is offline stays out of sight, though the broker has its list.
        while any(gateway_link(each) in values.outages and not inventory.listed_by(each) for each in gateways):
            await asyncio.sleep(_LOOK_EVERY_SECONDS)
        await bridge.features.devices.until_lists_are_read()


async def _from_homeassistant(bridge: Bridge) -> None:
    config, features = bridge.core.config, bridge.features
    if config.devices.homeassistant:
        async with connect(config.homeassistant) as connection:
            await RegistryReader(features.checks.intake, features.devices.inventory, lambda: None).load(connection)
