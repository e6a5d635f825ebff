"""Sends the test alarm with which `init` ends, while no bridge runs."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from bridge.app.bridge import Bridge
from bridge.config.definition import define_job
from bridge.config.load import Config
from bridge.util.redaction import Redactor
from cron.clock import Clock
from cron.run import Result

ALARM_ID = "test-alarm"
ALARM = {"schedule": "manual", "drill": "2m", "notify": "never"}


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
