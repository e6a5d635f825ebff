"""Plays the household and its upkeep to the default home, on the injected clock, and notes what a person is told."""

import asyncio
import time
from collections import defaultdict
from datetime import timedelta
from functools import partial
from typing import NamedTuple

from tests.month import household
from tests.month.upkeep import UPKEEP
from tests.support.default_home import accept_essentials
from tests.support.devices import Zigbee2Mqtt
from tests.support.zigbee_simulator import BIRTH_TOPIC

# Reports are put off to the next multiple of this, since each moment costs a round trip through the broker.
STEP = timedelta(minutes=5)
# A notice about a check can wait for two beats, which is an hour.
TOLD_WITHIN = timedelta(minutes=90)
LOOKS_EVERY_SECONDS = 20


class Told(NamedTuple):
    after: timedelta
    """Since the month began."""
    notification: dict

    def __str__(self):
        fields = (self.notification[key] for key in ("priority", "kind", "tag", "message"))
        return f"{self.after}: {' | '.join(fields)}"


def unexcused(told):
    """Returns what is left once each time of true blindness has excused the first message that follows it."""
    left = list(told)
    for upkeep in UPKEEP:
        following = [each for each in left if upkeep.begin <= each.after <= upkeep.end + TOLD_WITHIN]
        if upkeep.blind and following:
            left.remove(following[0])
    return left


class Month:
    """Zigbee2MQTT has its defaults, but for its Home Assistant integration, which is on."""

    def __init__(self, home, seed=1):
        self._home, self._seed = home, seed
        self.zigbee = Zigbee2Mqtt(home, household.cache(), household.entries(), homeassistant=True)
        self._gateway = self.zigbee.gateway
        self._bridge_runs = self._persistent = False
        self._delivered = self._noted = 0
        self.told = []
        self._reports = []

    async def set_up(self, installation):
        """Has the real `init` write its files. Its database is left behind, since it bears the host's time."""
        self._gateway.start()
        accept_essentials(installation, self._gateway)
        for path in installation.folder.rglob("*.yaml"):
            self._home.write(path.relative_to(installation.folder), path.read_bytes())
        self._home.clock.suspend(timedelta(hours=12))
        self._began = self._home.clock.now()
        await self.start_bridge()

    async def play(self, days=household.DAYS, deaths=None):
        """`deaths` says for a device after how long it falls silent."""
        moments = defaultdict(list)
        for hour, name, fields in sorted(household.reports(self._seed), key=lambda report: report[0]):
            moment = STEP * (timedelta(hours=hour) // STEP + 1)
            if moment < (deaths or {}).get(name, timedelta.max):
                moments[moment].append(partial(self._report, name, fields))
        for upkeep in UPKEEP:
            for second, step in upkeep.steps.items():
                moments[upkeep.begin + timedelta(seconds=second)].append(getattr(self, step))
        end = timedelta(days=days)
        for moment in [*sorted(each for each in moments if each < end), end]:
            await self._home.clock.advance(moment - self._now(), self.settle)
            for action in moments[moment]:
                await action()
        await self.settle()

    def values_of(self, name, field, until, span):
        """Returns the values that a device's field had in the `span` before a time."""
        sent = [(at, fields[field]) for at, own, fields in self._reports if own == name and field in fields]
        earlier = [value for at, value in sent if at <= until - span]
        return [*earlier[-1:], *(value for at, value in sent if until - span < at <= until)]

    async def settle(self):
        if self._bridge_runs and self._home.broker.process and self._delivered != self._gateway.sent:
            await self.zigbee.settle()
            self._delivered = self._gateway.sent
        elif self._bridge_runs:
            await self._home.settle()
        posted = self._home.posted
        self.told += [Told(self._now(), each) for topic, each in posted[self._noted :] if topic.startswith("notify/")]
        self._noted = len(posted)

    async def start_bridge(self):
        await self._home.start(connected=bool(self._home.broker.process))
        self._bridge_runs, self._delivered = True, None

    async def stop_bridge(self):
        await self._home.stop()
        self._bridge_runs = False

    async def start_zigbee2mqtt(self):
        self._gateway.start()

    async def stop_zigbee2mqtt(self):
        self._gateway.stop()

    async def start_broker(self):
        self._home.broker.start(persistent=self._persistent)
        self._gateway.sync()
        self._delivered = None
        if self._bridge_runs:
            await self._home.until(lambda: self._home.core.broker.client)
            if not self._has_saved:
                await self._let_the_loss_be_found()

    async def _let_the_loss_be_found(self):
        """The bridge looks for a lost queue by the host's clock, so days of ours could pass before it tells of one."""
        give_up = time.monotonic() + LOOKS_EVERY_SECONDS
        while len(self.told) == self._told_before_loss and time.monotonic() < give_up:
            await asyncio.sleep(0.05)
            await self.settle()

    async def start_persistent_broker(self):
        self._persistent = True
        await self.start_broker()

    async def stop_broker(self):
        self._has_saved, self._told_before_loss = self._persistent, len(self.told)
        self._home.broker.stop()
        self._gateway.sync()
        if self._bridge_runs:
            broker = self._home.core.broker
            await self._home.until(lambda: not broker.client and not broker.watch_client)

    async def start_home_assistant(self):
        await self._home.publish(BIRTH_TOPIC, "online")
        self._gateway.sync()

    async def _report(self, name, fields):
        if fields is household.POWER_ON:
            self._gateway.announce(name)
        else:
            self._gateway.report(name, **fields)
            self._reports.append((self._now(), name, fields))

    def _now(self):
        return self._home.clock.now() - self._began
