"""Records three homes in use, as the fixtures of a new format version: `python -m tests.upgrades.record 004`."""

import asyncio
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from tests.support.brokers import BrokerProcess
from tests.support.home import Home
from tests.support.model import ScriptedModel, say
from tests.support.receivers import deliveries_settle
from tests.support.telegram import Telegram
from tests.support.zigbee import BATTERY, LEAK, TEMPERATURE, device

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
CONFIG_OF_CHECKS = """\
timezone: Europe/Berlin
mqtt: {url: !env_var BROKER}
devices: {zigbee2mqtt: z}
allow: {read: co2}
jobs:
  valve: {schedule: manual, message: Shut}
heartbeat:
  tasks:
    - {name: air, watch: {co2: co2}, when: "avg(co2, '30m') > 1200", message: Stuffy}
    - {name: door, watch: {open: door}, when: open, message: Open}
    - {name: bell, watch: {who: bell}, when: who != '', tell: each, key: "{{ who }}", priority: urgent}
    - name: flood
      watch: {wet: {type: leak}}
      for_each: wet
      when: value
      priority: urgent
      remind: never
      message: Water at {{ label }}
      escalate: [{after: 0s, deliver: partner}, {after: 40m, run: valve}]
"""
CONFIG_OF_ANSWERS = """\
timezone: Europe/Berlin
mqtt: {url: !env_var BROKER}
channels: {default: {telegram: !env_var BOT, api: !env_var BOT_API, to: "12345"}}
jobs:
  kettle: {schedule: 1h after done, watch: {use: boils}, when: since_done.use >= 20, message: Descale}
heartbeat:
  tasks:
    - {name: leak, watch: {wet: sink}, when: wet, message: Water, priority: urgent, remind: never}
    - {name: backup, watch: {job: {checkin: backup, schedule: 0 * * * *, grace: 10m}}, when: job.down, message: Late}
"""


async def record_answers(home, model):
    with Telegram() as telegram:
        os.environ.update(BOT=telegram.token, BOT_API=telegram.url)
        home.write("config.yaml", CONFIG_OF_ANSWERS)
        await home.start()
        inputs = {"sensors": "nas/disk", "limit": 90, "for": "0s", "name": "Disk", "message": "Full"}
        made = await home.core.operations.call("recipe/use", {"id": "above", "inputs": inputs}, by_owner=True)
        await home.core.operations.call("suggestion/accept", {"id": made["id"]}, by_owner=True)
        await home.publish("nas/disk", "50")
        await home.publish("heartbeat2mqtt/checkin/backup", "12 GB")
        await home.publish("boils", "100")
        await home.ask("job/run", id="kettle")
        await home.publish("sink", "true")
        await deliveries_settle(home)
        await home.advance("30m")
        home.write("card.json", json.dumps(telegram.sent[-1]))


async def record_checks(home, model):
    home.write("config.yaml", CONFIG_OF_CHECKS)
    await home.start()
    devices = [device(1, "Sink", LEAK, BATTERY), device(2, "Freezer", TEMPERATURE)]
    await home.publish("z/bridge/devices", devices)
    await home.until(lambda: len(list(home.features.devices.inventory)) == len(devices))
    await home.ask("suggestion/dismiss", id="freezer")
    await home.ask("suggestion/accept", id="batteries")
    await home.publish("co2", "1300")
    await home.publish("door", "false")
    await home.publish("z/Sink", {"water_leak": True, "battery": 90})
    await home.publish("bell", "Postman")
    await home.advance("10m")
    await home.publish("co2", "900")
    await home.ask("heartbeat/mute", **{"for": "1h"})
    await home.publish("door", "true")
    await home.advance("20m")
    await home.flush()


async def record_jobs(home, model):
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


async def save(scenario, target, home, model):
    await scenario(home, model)
    await home.stop()
    shutil.copytree(home.folder, target, ignore=shutil.ignore_patterns("lock", "alive"))  # git keeps no times


def record(scenario, name):
    with tempfile.TemporaryDirectory() as scratch:
        broker, scripted = BrokerProcess(Path(scratch, "broker")).start(), ScriptedModel()
        scripted.start()
        os.environ.update(BROKER=broker.url, MODEL=scripted.url)
        try:
            asyncio.run(save(scenario, Path(__file__).with_name(name), Home(Path(scratch, "home"), broker), scripted))
        finally:
            broker.close()
            scripted.stop()


if __name__ == "__main__":
    record(record_jobs, sys.argv[1])
    record(record_checks, f"{sys.argv[1]}-checks")
    record(record_answers, f"{sys.argv[1]}-answers")
