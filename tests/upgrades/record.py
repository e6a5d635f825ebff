"""Records a home in use, as the fixture of a new format version: `python -m tests.upgrades.record 002`."""

import asyncio
import os
import shutil
import sys
import tempfile
from pathlib import Path

from tests.support.brokers import BrokerProcess
from tests.support.home import Home
from tests.support.model import ScriptedModel, say

CONFIG = """\
timezone: Europe/Berlin
mqtt: {url: !env_var BROKER}
models: {main: {base_url: !env_var MODEL, model: scripted}}
notify: {quiet_hours: 11:00-14:00}
channels: {adapter: {require_receipt: true}}
jobs:
  bins: {schedule: 0 19 * * *, message: Bins}
  grid: {schedule: every 25m, message: Grid, notify: never}
  pills: {schedule: 1 12 * * *, message: Pills, remind: 1h}
  low: {schedule: 2 12 * * *, message: Held, priority: low}
  broken: {schedule: 3 12 * * *, script: gone.sh, failure_after: 1}
  receipt: {schedule: 4 12 * * *, message: Confirm this, deliver: adapter}
  news: {schedule: 5 12 * * *, event: A parcel came}
  unsent: {schedule: 29 12 * * *, message: Unsent}
heartbeat:
  every: 6h
  tasks:
    - {name: freezer, watch: {temp: freezer}, when: temp > -12, message: Warm}
"""


async def record(target, home, model):
    home.write("config.yaml", CONFIG)
    await home.start()
    await home.ask("job/pause", id="bins")
    await home.ask("job/add", id="tea", schedule="1m", message="Tea", keep=True)
    await home.ask("job/add", id="dentist", schedule="2027-01-11 13:30", message="Dentist")
    await home.publish("freezer", "-3")
    await home.ask("check/ack", id="freezer")
    model.reply(say("Noted."))
    await home.publish("heartbeat2mqtt/chat/phone", {"text": "The cat is called Mila.", "chat": "7"})
    await home.advance("28m")
    await home.flush()
    home.broker.stop()
    await home.until(lambda: home.core.broker.client is None)
    await home.advance("2m")
    await home.stop()
    shutil.copytree(home.folder, target, ignore=shutil.ignore_patterns("lock"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        broker, scripted = BrokerProcess(Path(scratch, "broker")).start(), ScriptedModel()
        scripted.start()
        os.environ.update(BROKER=broker.url, MODEL=scripted.url)
        try:
            asyncio.run(record(Path(__file__).parent / sys.argv[1], Home(Path(scratch, "home"), broker), scripted))
        finally:
            broker.close()
            scripted.stop()
