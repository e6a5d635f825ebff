"""What recording costs. It feeds the bridge's own values and recorder in simulated time, with no broker or checks."""

import asyncio
import json
import os
import tempfile
import time
from contextlib import closing
from datetime import timedelta
from pathlib import Path

from benchmarks.figures import Figure
from benchmarks.recorded import PERIOD_SECONDS
from benchmarks.rig import with_checks
from benchmarks.traffic import DAY, DEVICES, Traffic, field_check, home_checks
from benchmarks.usage import counter
from bridge.app.bridge import Bridge
from bridge.config.load import load_config
from bridge.history.file import open_to_read
from bridge.util.redaction import Redactor
from heartbeat.kinds.topic_reader import TopicReader
from tests.support.clock import FakeClock


def measure(_):
    with tempfile.TemporaryDirectory() as folder:
        written, share = asyncio.run(_record(Path(folder), FakeClock(), DEVICES, PERIOD_SECONDS))
        yield Figure(f"{DEVICES} devices: written a day", written / 1e6, "MB", 100)
        yield Figure(f"{DEVICES} devices: size of 30 days", 30 * _size_of_a_day(Path(folder)) / 1e6, "MB")
        yield Figure(f"{DEVICES} devices: share of a core", 100 * share, "%")
    with tempfile.TemporaryDirectory() as folder:
        clock, name = FakeClock(), f"{10 * DEVICES:,} devices"
        more_written, more_share = asyncio.run(_record(Path(folder), clock, 10 * DEVICES, 910))
        yield Figure(f"{name}: written, against {DEVICES}", more_written / written, "times", 12)
        yield Figure(f"{name}: CPU, against {DEVICES}", more_share / share, "times", 12)
        seconds = asyncio.run(_start_with_averages(Path(folder), clock))
        yield Figure(f"{name}: CPU to start and load the past, with `avg` on each", seconds, "s", 5)


def _bridge(folder, clock, checks):
    (folder / "config.yaml").write_text(with_checks(checks))
    return Bridge(load_config(folder / "config.yaml"), clock, Redactor())


async def _record(folder, clock, devices, seconds):
    """The bytes for a day, as they are handed to the system, and the share of a core."""
    bridge = _bridge(folder, clock, home_checks())
    async with bridge.opened():
        intake, history = bridge.features.intake, bridge.features.history
        await history.start()
        intake.set_sight(dict.fromkeys(intake.values.watches))
        topics = TopicReader(intake.values, intake.take)
        topics.follow_watches()
        written, cpu, last = counter(os.getpid(), "io", "wchar"), time.process_time(), 0.0
        for now, topic, payload in Traffic(devices).over(seconds):
            await clock.advance(timedelta(seconds=now - last), _nothing)
            if now // 60 != last // 60:
                await asyncio.sleep(0.001)  # for the writer's thread
            last = now
            topics.read(topic, json.dumps(payload).encode(), clock.now())
        await history.recorder.flush()
        written = counter(os.getpid(), "io", "wchar") - written
        return written * DAY / seconds, (time.process_time() - cpu) / seconds


async def _nothing():
    pass


def _size_of_a_day(folder):
    with closing(open_to_read(folder / "data/history.db")) as database:
        [(kept,)] = database.execute("SELECT sum(pgsize) FROM dbstat WHERE name LIKE 'chunks%'")
        [(covered,)] = database.execute("SELECT max(uptime) FROM periods")
    return kept * DAY / covered


async def _start_with_averages(folder, clock):
    cpu = time.process_time()
    bridge = _bridge(folder, clock, [field_check("temperature", "avg(value, '1h') > 1000"), *home_checks()[1:]])
    async with bridge.opened():
        await bridge.features.history.start()
        await bridge.features.history.preloading.done.wait()
        return time.process_time() - cpu
