"""What the home that `init --accept-essentials` sets up costs: CPU for a message, the delay of an alert, and memory.

With `--baseline`, another release has the same home on a broker of its own, and the two take turns.
"""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import cycle
from statistics import median

from benchmarks.figures import Figure
from benchmarks.probe import PAUSE_SECONDS, in_turns
from benchmarks.rig import Subscriber, installation
from benchmarks.usage import Usage, memory_mib, wait_until_idle
from tests.support import zigbee_models as models
from tests.support.clock import FakeClock
from tests.support.default_home import accept_essentials
from tests.support.zigbee_simulator import SimulatedZigbee2Mqtt

DEVICES, FEW, MANY = 300, 30, 3000
# Of each 30 devices: the model, how many there are, and the fields that a report moves.
MIX = (
    (models.LEAK_SENSOR, 2, ()),
    (models.CHATTY_LEAK_SENSOR, 2, ("voltage", "device_temperature")),
    (models.SMOKE_ALARM, 2, ()),
    (models.CLIMATE, 6, ("temperature", "humidity")),
    (models.CONTACT, 4, ("contact",)),
    (models.MOTION, 3, ("occupancy", "illuminance")),
    (models.THERMOSTAT, 2, ("local_temperature",)),
    (models.PLUG, 4, ("power", "energy")),
    (models.LAMP, 4, ("brightness",)),
    (models.BUTTON, 1, ("voltage",)),
)
ROUNDS, MESSAGES_A_ROUND, MESSAGES_A_SECOND = 5, 150, 250


class DefaultHome:
    """A bridge whose devices have all been heard."""

    def __init__(self, home, size):
        self._home, self._chance = home, random.Random(1)
        sorts = cycle((model, moving) for model, count, moving in MIX for _ in range(count))
        self._devices = {f"Room {n // 30}/device {n}": next(sorts) for n in range(size)}
        self.states = {name: dict(model.state) for name, (model, _) in self._devices.items()}
        entries = [model.entry(n, name) for n, (name, (model, _)) in enumerate(self._devices.items(), start=1)]
        self.leak_sensors = [name for name, state in self.states.items() if "water_leak" in state]
        self._gateway = SimulatedZigbee2Mqtt(home.broker, FakeClock(), entries, log_level="warning")
        # As `keep_alarms` would set them, so that a release without it gets the same messages.
        for name, state in self.states.items():
            if "water_leak" in state or "smoke" in state:
                self._gateway.device(name).options = {"qos": 1, "retain": True}
        self._gateway.start()
        accept_essentials(home, self._gateway)
        self.pid = home.start().process.pid
        self._settle()
        for name, state in self.states.items():
            self._gateway.report(name, **state)
        self._settle()

    def assert_all_is_watched(self):
        checks = {check["id"]: check for check in self._home.json("alert", "list")["checks"]}
        assert {check["status"] for check in checks.values()} == {"ok"}, checks
        assert checks["leak"]["members"] == len(self.leak_sensors), checks

    def log_each_message(self):
        self._gateway.configure(log_level="info")

    def message_ms(self):
        """Returns the CPU time for one report, of a round in which they come one by one."""
        usage = Usage(self.pid)
        self.play(MESSAGES_A_ROUND, MESSAGES_A_SECOND)
        wait_until_idle(self.pid, 0.05)
        return 1000 * usage.cpu_seconds() / MESSAGES_A_ROUND

    def play(self, messages, a_second):
        began = time.monotonic()
        for count, name in enumerate(self._chance.choices(list(self._devices), k=round(messages))):
            time.sleep(max(began + count / a_second - time.monotonic(), 0))
            self._gateway.report(name, **self._moved(name))
        self._gateway.sync()

    @contextmanager
    def listening(self):
        with Subscriber(self._home.broker.port, "notify/#") as self._subscriber:
            yield

    def alert_ms(self):
        """Returns the time from a leak to its alert. An alert ends only after minutes, so each has a fresh sensor."""
        name = self.leak_sensors.pop()
        sent = time.time()
        self._gateway.report(name, water_leak=True)
        [(arrived, notification)] = self._subscriber.take(1)
        assert notification["message"] == f"Water at {name}!", notification
        time.sleep(PAUSE_SECONDS)
        return 1000 * (arrived - sent)

    def _moved(self, name):
        state = self.states[name]
        for field in self._devices[name][1]:
            match value := state[field]:
                case bool():
                    state[field] = not value
                case int():
                    state[field] += self._chance.choice((-1, 1))
                case float():
                    state[field] = round(value + self._chance.gauss(0, 0.2), 2)
        return state

    def _settle(self):
        """Waits until neither the bridge nor the gateway has anything to answer."""
        before = None
        while before != self._gateway.sent:
            before = self._gateway.sent
            wait_until_idle(self.pid)
            self._gateway.sync()


def measure(options):
    commands = [None, options.baseline] if options.baseline else [None]
    with _homes(commands, DEVICES) as homes:
        yield from _rows("Default home: memory at rest", [memory_mib(home.pid) for home in homes], "MiB", 1)
        yield from _rows(f"Default home: CPU for a message, {DEVICES} devices", _message_ms(homes), "ms", 0.5)
        for home in homes:
            home.log_each_message()
        yield from _rows("Default home: CPU for a message with its log line", _message_ms(homes), "ms")
        with ExitStack() as stack:
            for home in homes:
                stack.enter_context(home.listening())
            delays = in_turns(homes, len(homes[0].leak_sensors))
        yield from _rows("Default home: sensor to alert", [median(each) for each in delays], "ms", 1)
    for size in (FEW, MANY):
        with _homes(commands, size) as homes:
            yield from _rows(f"Default home: CPU for a message, {size:,} devices", _message_ms(homes), "ms")


@contextmanager
def _homes(commands, size):
    with ExitStack() as stack:
        installations = [stack.enter_context(installation(command=command)) for command in commands]
        with ThreadPoolExecutor() as pool:
            homes = list(pool.map(lambda each: DefaultHome(each, size), installations))
        yield homes


def _message_ms(homes):
    rounds = [[home.message_ms() for home in homes] for _ in range(ROUNDS)]
    for home in homes:
        home.assert_all_is_watched()
    return [median(each) for each in zip(*rounds, strict=True)]


def _rows(name, values, unit, ratio_limit=None):
    ours, *baseline = values
    yield Figure(name, ours, unit)
    for theirs in baseline:
        yield Figure(f"{name}, the release before", theirs, unit)
        yield Figure(f"{name}, against that release", ours / theirs, "times", ratio_limit)
