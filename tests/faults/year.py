"""A busy home on the real code, with a real broker and an injected clock, weighed as the days pass."""

import gc
import json
import re
import sys
from collections import Counter
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import timedelta
from random import Random
from typing import NamedTuple
from unittest.mock import patch

import psutil

from bridge.agent import history
from bridge.store import alert_history, notifications, runs
from bridge.util.files import stamp
from tests.faults.host import make_disk
from tests.support.brokers import BrokerProcess
from tests.support.home import Home
from tests.support.model import ScriptedModel, call, error, raw

# So many that their history reaches its cap in the eighth month. Until then, the database rightly grows.
ONE_SHOTS_AN_HOUR = 9
# The bridge keeps them for a year, so they would rightly grow to the last day.
ALERT_EVENTS_KEPT_FOR = timedelta(days=200)
CONFIG = """
allow: {publish: fan/set}
notify: {quiet_hours: 23:00-06:00}
jobs:
  water: {schedule: every 20m, message: Drink some water., remind: 15m}
  fan: {schedule: "@hourly", publish: {topic: fan/set, payload: "ON"}}
  backup: {schedule: every 4h, script: backup.sh, failure_after: 1}
  diary: {schedule: every 6h, prompt: Write the diary., session: main, context_from: diary, deliver: local}
  news: {schedule: every 8h, event: The post has come.}
heartbeat:
  every: 2h
  tasks:
    - {name: freezer, watch: {temp: z/freezer}, when: temp > -12, for: 10m, message: "It is at {{ temp }}."}
    - {name: cellar, prompt: Is the cellar dry?}
"""


class Weighing(NamedTuple):
    day: int
    results: int
    objects: int
    """The blocks that Python's allocator has handed out."""
    memory_kib: int
    rows: int
    database_kib: int
    wal_kib: int
    other_files_kib: int
    """Local deliveries, job files and the workspace."""
    files: int
    descriptors: int


class Household:
    def __init__(self, home, model):
        self._home, self._model = home, model
        self._random = Random(1)
        self.statuses, self.kinds = Counter(), Counter()
        self.model_calls = 0

    async def move_in(self):
        self._model.always(self._reply)
        self._home.write("scripts/backup.sh", "test -e broken && exit 1; echo Backed up.\n")
        await self._home.start(f"models: {json.dumps({'main': self._model.config()})}{CONFIG}")

    async def live(self, days, weigh_every):
        for day in range(1, days + 1):
            await self._live_a_day(day)
            if (days - day) % weigh_every == 0:
                yield await self._weigh(day)

    async def _live_a_day(self, day):
        home = self._home
        broken = home.write("scripts/broken", "")
        if day % 3:
            broken.unlink()
        for hour in range(24):
            for number in range(ONE_SHOTS_AN_HOUR):
                transaction = f"{day}/{hour}/{number}"
                await home.ask("job/add", schedule="in 30m", message=f"Errand {transaction}", transaction=transaction)
            await home.publish("z/freezer", self._random.choice([-18, -19, -20, -5]))
            if hour % 12 == 0:
                await home.publish("heartbeat2mqtt/chat/phone", {"text": f"Is it day {day}?", "chat": day % 3})
            await home.advance("1h")
            home.core.folder.sweep()  # it waits on the real clock, for which this hour was an instant
            await home.flush()
        await home.reload()
        self.statuses.update(result["status"] for result in home.results())
        self.kinds.update(note["kind"] for note in home.notifications())
        self.model_calls += len(self._model.requests)
        home.posted.clear()
        self._model.requests.clear()

    def _reply(self, request):
        draw = self._random.random()
        if draw < 0.1:
            return self._random.choice([error(503), error(400), raw("<html>")])
        if "report" not in request.tools:
            return f"Here is thought number {draw}. " * 10
        problem = {"status": self._random.choice(["alert", "notice"]), "message": f"Damp: {draw}", "key": f"k{draw}"}
        checks = re.findall(r"^Check `(.+?)`", request.messages[-1]["content"], re.MULTILINE)
        return call(
            "report", checks=[{"check": each, **(problem if draw < 0.5 else {"status": "ok"})} for each in checks]
        )

    async def _weigh(self, day):
        await self._home.flush()
        gc.collect()
        sizes = {path: seen.size for path in self._home.folder.rglob("*") if path.is_file() and (seen := stamp(path))}
        path, process = self._home.core.database.path, psutil.Process()
        database, wal, index = (sizes[path.with_name(path.name + ending)] for ending in ("", "-wal", "-shm"))
        query = self._home.core.database.query
        tables = [name for (name,) in query("SELECT name FROM sqlite_master WHERE type = 'table'")]
        return Weighing(
            day=day,
            results=self.statuses.total(),
            objects=sys.getallocatedblocks(),
            memory_kib=process.memory_info().rss // 1024,
            rows=sum(query(f"SELECT count(*) FROM {table}")[0][0] for table in tables),
            database_kib=database // 1024,
            wal_kib=wal // 1024,
            other_files_kib=(sum(sizes.values()) - database - wal - index) // 1024,
            files=len(sizes),
            descriptors=process.num_fds(),
        )


def growth(weighings):
    """What was still growing in the last quarter."""
    split = len(weighings) * 3 // 4
    found = []
    # How much a figure may exceed what it had reached before: by a factor, plus an amount.
    margins = {
        "objects": (1.01, 0),
        "memory_kib": (1.05, 0),
        "rows": (1.01, runs._TRIM_EVERY + notifications._TRIM_EVERY + 10),  # tables are trimmed in batches
        # The database and its log keep the size of their fullest moment, and a slow broker makes one at any time.
        "database_kib": (1.05, 128),
        "wal_kib": (1, 256),
        "other_files_kib": (1.05, history.MAX_HISTORY_BYTES // 4 // 1024 + 3),  # a full HISTORY.md loses a quarter
        "files": (1, 3),
        "descriptors": (1, 3),
    }
    for figure, (factor, amount) in margins.items():
        before, after = (max(getattr(each, figure) for each in part) for part in (weighings[:split], weighings[split:]))
        if after > before * factor + amount:
            found.append(f"{figure} grew from {before:,} to {after:,} in the last quarter")
    return found


@asynccontextmanager
async def moved_in(folder):
    """On a tmpfs if one can be mounted, since a year of waiting for a real disk takes an hour."""
    async with AsyncExitStack() as stack:
        stack.callback(make_disk(folder / "home", mib=256).close)
        broker, model = BrokerProcess(folder / "broker").start(), ScriptedModel().start()
        stack.callback(broker.close)
        stack.callback(model.stop)
        home = Home(folder / "home", broker)
        stack.push_async_callback(home.stop)
        household = Household(home, model)
        await household.move_in()
        yield household


async def live_a_year(folder):
    weighings = []
    print(*(f"{name:>15}" for name in Weighing._fields))
    with patch.object(alert_history, "KEPT_FOR", ALERT_EVENTS_KEPT_FOR):
        async with moved_in(folder) as household:
            async for weighing in household.live(365, weigh_every=30):
                weighings.append(weighing)
                print(*(f"{figure:15,}" for figure in weighing), flush=True)
    print(f"Results: {dict(household.statuses)}\nNotifications: {dict(household.kinds)}")
    print(f"Model calls: {household.model_calls:,}")
    return weighings
