"""Jobs check in as fast as they can, and each round's fault meets them in the middle of that."""

import json
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from http.client import HTTPConnection, HTTPException
from itertools import count
from random import Random
from threading import Event

from tests.faults.checkins.checker import Count, Evidence
from tests.faults.host import Process, WallClock, make_disk, start_broker
from tests.faults.waiting import within
from tests.support.brokers import PATIENCE, eventually, free_port

KEY = "campaign-key"
JOBS = ("a", "b", "c")
# Past 60 a minute, the notices of one check are grouped.
HOOKS, SECONDS_BETWEEN_HOOKS = 30, 0.05


def kill(campaign):
    campaign.process.stop()


def sigterm(campaign):
    campaign.process.stop(signal.SIGTERM)


def kill_on_a_full_disk(campaign):
    campaign.disk.fill()
    campaign.process.feel_disk()
    campaign.pause()
    campaign.process.stop()
    campaign.disk.free()


def kill_without_a_broker(campaign):
    campaign.broker.stop()
    eventually(lambda: not campaign.listener.subscribed.is_set(), "the listener to notice")
    campaign.pause()
    campaign.process.stop()
    campaign.broker.start(persistent=True)


def kill_after_a_clock_jump(campaign):
    campaign.clock.jump(campaign.random.choice([-7200, -60, 60, 7200, 400 * 86400]))
    campaign.pause()
    campaign.process.stop()


def new_port(campaign):
    campaign.configure()
    eventually(lambda: f"port {campaign.port}" in "".join(campaign.process.lines), "the new port")


FAULTS = [kill, sigterm, kill_on_a_full_disk, kill_without_a_broker, kill_after_a_clock_jump, new_port]


def plan(random, rounds):
    return [fault for _ in range(rounds) for fault in random.sample(FAULTS, len(FAULTS))][:rounds]


class Campaign:
    def __init__(self, folder, seed, *, launcher_arguments=(), patience=PATIENCE, mount=True, **options):
        self.folder, self.random, self.evidence = folder, Random(seed), Evidence()
        self.disk = make_disk(folder / "data", mount=mount)
        self.clock = WallClock(folder / "clock")
        self.process = Process(folder, self.clock, self.disk, self.evidence, launcher_arguments, **options)
        self._patience, self._numbers, self._hooks = patience, count(1), count()

    def run(self, faults, show=lambda fault: None):
        with ExitStack() as stack:
            stack.callback(self.disk.close)
            self.broker = start_broker(self.folder / "broker", stack)
            topics = ("heartbeat2mqtt/notify/#", "heartbeat2mqtt/bridge/response/#")
            self.listener = self.broker.client(*topics, session="phone")
            stack.callback(self.process.stop)
            self.configure()
            for fault in faults:
                self._round(fault)
                show(fault)

            def is_all_told():
                self.evidence.told = {each["message"] for each in self.listener.on("notify/+")}
                return self.evidence.told.issuperset(self.evidence.confirmed_hooks)

            within(self._patience, is_all_told)
        return self.evidence

    def configure(self):
        self.port = free_port()
        checks = [{"name": name, "watch": {"job": {"checkin": name}}, "when": "job.down"} for name in JOBS]
        hook = {"tell": "each", "when": "true", "message": "{{ hook.body }}"}
        checks += [{"name": f"h{n}", "watch": {"hook": {"checkin": f"h{n}"}}} | hook for n in range(HOOKS)]
        config = {"mqtt": {"url": self.broker.url}, "checkins": {"key": KEY, "port": self.port}}
        (self.folder / "config.yaml").write_text(json.dumps(config | {"heartbeat": {"tasks": checks}}))

    def pause(self):
        time.sleep(self.random.uniform(0.05, 0.4))

    def _round(self, fault):
        before, over = self._stored(), Event()
        confirmed = {name: [] for name in JOBS}
        with ThreadPoolExecutor(len(JOBS) + 1) as pool:
            hooks = pool.submit(self._send_hooks, over)
            sent = {name: pool.submit(self._send, name, confirmed[name], over) for name in JOBS}
            try:
                eventually(lambda: all(confirmed.values()), "each job's first OK")
                self.pause()
                fault(self)
            finally:
                over.set()
        hooks.result()
        after = self._stored()
        for name in JOBS:
            stored, last = after[name]["pings"] - before[name]["pings"], int(after[name]["body"] or 0)
            self.evidence.counts.append(Count(fault.__name__, name, sent[name].result(), confirmed[name], stored, last))

    def _stored(self):
        """Asks until the bridge is up, and answers."""

        def ask():
            self.listener.publish("bridge/request/checkin/list", {"transaction": number})
            return within(0.2, lambda: self.listener.on("bridge/response/checkin/list", transaction=number))

        number = next(self._numbers)
        self.process.revive()
        assert self.listener.subscribed.wait(PATIENCE)
        return {each["name"]: each for each in eventually(ask, lambda: self.process.lines)[0]["data"]["checkins"]}

    def _send(self, name, confirmed, over):
        """Returns how many it has sent. Now and then one is a failure, so that alerts open and end meanwhile."""
        sent = 0
        while not over.is_set():
            sent, number = sent + 1, next(self._numbers)
            if self._post(f"{name}/{int(number % 50 == 0)}", str(number)):
                confirmed.append(number)
        return sent

    def _send_hooks(self, over):
        while not over.wait(SECONDS_BETWEEN_HOOKS):
            number = next(self._hooks)
            if self._post(f"h{number % HOOKS}", f"hook {number}"):
                self.evidence.confirmed_hooks.append(f"hook {number}")

    def _post(self, path, body):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        try:
            connection.request("POST", f"/ping/{KEY}/{path}", body.encode())
            return connection.getresponse().read() == b"OK"
        except (OSError, HTTPException):
            time.sleep(0.01)
            return False
        finally:
            connection.close()
