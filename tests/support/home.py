"""The real bridge in this process, with real SQLite and a real broker, on a clock that the test moves."""

import asyncio
import json
import textwrap
import time
from contextlib import AsyncExitStack

import pytest

from bridge.app.bridge import Bridge
from bridge.config.load import load_config
from bridge.util.redaction import Redactor
from cron.duration import parse_duration
from heartbeat.kinds.topic import TopicWatch
from heartbeat.values.topics import covers
from tests.support.brokers import PATIENCE
from tests.support.clock import FakeClock, let_tasks_run


class Folder:
    """A user's files. The zone and the broker are filled in unless the config names them."""

    def __init__(self, folder, broker):
        self.folder = folder
        self.broker = broker
        self.config_path = folder / "config.yaml"

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).encode())
        return path

    def configure(self, text=""):
        text = textwrap.dedent(text) + "\n"
        for key, line in {"timezone": "Europe/Berlin", "mqtt": f"{{url: '{self.broker.url}'}}"}.items():
            if f"\n{key}:" not in f"\n{text}":
                text += f"{key}: {line}\n"
        self.write("config.yaml", text)


class Home(Folder):
    """Its clock starts on Monday, 2027-01-11, at 12:00 in Berlin."""

    def __init__(self, folder, broker):
        super().__init__(folder, broker)
        self.clock = FakeClock()
        self.posted = []
        self.hung = 0
        """How many runs `settle` should not wait for."""
        self._stack = None

    async def start(self, config=None, *, connected=True):
        if config is not None:
            self.configure(config)
        self.bridge = Bridge(load_config(self.config_path), self.clock, Redactor())
        self.core, self.features = self.bridge.core, self.bridge.features
        self.core.outbox.posted.connect(lambda topic, payload: self.posted.append((topic, json.loads(payload))))
        self._stack = AsyncExitStack()
        await self._stack.enter_async_context(self.bridge.running())
        if connected:
            await self.until(lambda: self.core.broker.client)
        await self.settle()
        return self

    async def stop(self):
        if self._stack:
            stack = self._stack
            self._stack = None
            async with asyncio.timeout(PATIENCE):
                await stack.aclose()
            self._raise_failure()

    async def restart(self, down_for="0", **options):
        await self.stop()
        self.clock.suspend(parse_duration(down_for))
        await self.start(**options)

    async def reload(self, config=None):
        if config is not None:
            self.configure(config)
        await self.bridge.reloading.reload()
        await self.settle()

    async def advance(self, duration):
        await self.clock.advance(duration, self.settle)

    async def settle(self):
        """Returns when each run has ended, or waits for the clock."""
        runner = self.core.runner
        while True:
            await let_tasks_run()
            waiting = self.hung + self.clock.sleeping
            if len(runner.active) <= (waiting + len(runner.queue) if waiting else 0):
                return self._raise_failure()
            await self.until(
                lambda before=(runner.active, waiting): before != (runner.active, self.hung + self.clock.sleeping)
            )

    async def until(self, condition):
        give_up = time.monotonic() + PATIENCE
        while not (found := condition()):
            self._raise_failure()
            assert time.monotonic() < give_up, f"waited in vain; the last messages were {self.posted[-4:]}"
            await asyncio.sleep(0.001)
        return found

    async def flush(self):
        """Returns when the broker has acknowledged all that there is to publish."""
        await let_tasks_run()
        await self.until(self.core.publisher.drained.is_set)

    async def publish(self, topic, payload, *, retain=False):
        """Sends to a full topic through the broker, and returns once the bridge has had the message."""
        broker = self.core.broker
        async with asyncio.timeout(PATIENCE):
            await broker.until_subscribed()
        broker.send(topic, payload if isinstance(payload, str) else json.dumps(payload), retain=retain)
        await broker.client.ping()
        if self.features.intake.watches(TopicWatch) or self.core.config.devices.zigbee2mqtt:
            assert await broker.round_trip(PATIENCE)
        await self.settle()

    async def ask(self, request_name, /, **body):
        """The data of a request that must succeed."""
        response = await self.respond(request_name, **body)
        assert response["status"] == "ok", response
        return response["data"]

    async def refusal(self, request_name, /, **body):
        response = await self.respond(request_name, **body)
        assert response["status"] == "error", response
        return response["error"]

    async def respond(self, request_name, /, **body):
        response = await self.core.operations.respond(request_name, body)
        await self.settle()
        return json.loads(json.dumps(response.to_json(body)))

    def on(self, topic, **fields):
        return [payload for name, payload in self.posted if covers(topic, name) and payload | fields == payload]

    def results(self, job="+", **fields):
        return self.on(f"job/{job}/result", **fields)

    def decisions(self, job="+", **fields):
        return self.on(f"job/{job}/decision", **fields)

    def notifications(self, **fields):
        """Without those of the bridge's own problems."""
        return [each for each in self.on("notify/+", **fields) if not each["tag"].startswith("problem.")]

    def problem_notices(self, problem="", **fields):
        return [each for each in self.on("notify/+", **fields) if each["tag"].startswith(f"problem.{problem}")]

    def state(self, job):
        return self.core.jobs.describe(job)

    def _raise_failure(self):
        if failure := self.core.tasks.failure:
            raise failure


@pytest.fixture
async def home(tmp_path, broker):
    home = Home(tmp_path / "home", broker)
    yield home
    await home.stop()
