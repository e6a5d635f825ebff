"""Does the steps of `init` that a running bridge would do by itself. Nothing is published."""

import asyncio
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from bridge.app.bridge import Bridge
from bridge.config.definition import define_job
from bridge.config.load import Config
from bridge.homeassistant.connection import connect
from bridge.homeassistant.registries import RegistryReader
from bridge.util.redaction import Redactor
from cron.clock import Clock
from cron.run import Result, RunError
from heartbeat.kinds.device import gateway_link

ALARM_ID = "test-alarm"
ALARM = {"schedule": "manual", "drill": "2m", "notify": "never"}
MAX_WAIT_SECONDS = 30
_LOOK_EVERY_SECONDS = 0.3


async def send_test_alarm(config: Config) -> Result:
    """Runs a drill on a data folder of its own, so that the first real start finds nothing of it to send."""
    with TemporaryDirectory() as folder:
        bridge = Bridge(replace(config, data_dir=Path(folder)), Clock(), Redactor())
        async with bridge.opened():
            await bridge.features.channels.start()
            job = define_job(ALARM_ID, ALARM, config, trusted=True)
            bridge.core.jobs.put(job)
            result = await bridge.core.runner.start(job, "manual").ended()
            await bridge.features.channels.until_sent(seconds=5)  # so that the cards are cleared
            return result


async def learn_devices(config: Config) -> str | None:
    """Learns the devices, so that there is something to suggest. Returns the reason if some may be missing."""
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
