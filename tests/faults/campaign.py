"""Rounds of faults against the real process and a real Mosquitto. The seed fixes the choices, but not the timing."""

import re
import signal
import time
from contextlib import ExitStack, suppress
from random import Random

import yaml

from tests.faults.evidence import Evidence, seconds
from tests.faults.host import Process, WallClock, make_disk, start_broker
from tests.faults.user import SCRIPT, User
from tests.faults.wire import DEVICE, Wire, Witness
from tests.support.brokers import eventually
from tests.support.model import ScriptedModel, call
from tests.support.process import ROOT

_FURTHER_KILLS = 0.25


class Campaign:
    def __init__(self, folder, seed, *, code=ROOT, mount=True, launcher_arguments=()):
        self.folder, self.jobs_dir = folder, folder / "disk/jobs.d"
        self.random = Random(seed)
        self.evidence = Evidence()
        self.model_fault = None
        self._code, self._mount, self._launcher_arguments = code, mount, launcher_arguments

    def run(self, faults, after_round=lambda fault: None):
        with ExitStack() as stack:
            self._set_up(stack)
            self.user.add_recurring_jobs()
            self.recover()
            self.evidence.began = self.clock.now()
            for fault in faults:
                self._round(fault)
                after_round(fault)
            self._come_to_rest()
            self._collect()
        return self.evidence

    def config(self):
        return self.user.config(self.wire.url, self.model)

    def pause(self, shortest, longest):
        time.sleep(self.random.uniform(shortest, longest))

    def await_busy_moment(self):
        """Slots are whole seconds, and their work is done within milliseconds. An even draw would rarely hit it."""
        time.sleep(1 - time.time() % 1 + self.random.expovariate(1 / 0.015))

    def kill(self):
        self.random.choice([self.await_busy_moment, lambda: self.pause(0, 0.03), lambda: self.pause(0, 1)])()
        self.process.stop()
        self.process.revive()

    def await_bridge(self):
        def connected():
            self.process.revive()
            return any(" is connected" in line for line in self.process.lines)

        eventually(connected, "the bridge to start")

    def await_message(self, matches, what):
        """A new one, sent of the bridge's own accord: no request wakes its timer or its outbox meanwhile."""
        heard = len(self.evidence.acknowledged)

        def has_come():
            self.process.revive()
            return any(map(matches, self.evidence.acknowledged[heard:]))

        eventually(has_come, what)

    def await_disk(self):
        def is_durable():
            return all(problem["id"] != "store" for problem in self._ask("bridge/problems")["problems"])

        eventually(is_durable, "the bridge to return to its disk")

    def list_jobs(self):
        return {job["id"]: job["state"] for job in self._ask("job/list")["jobs"]}

    def recover(self):
        """Returns once each request is answered and the sensor's value has arrived."""
        wanted = "alert" if self.evidence.sensor_changes % 2 else "ok"
        eventually(lambda: self._ask("check/list")["checks"][0]["status"] == wanted, "the check to follow its sensor")

    def _ask(self, name, /, **body):
        return self.user.ask(name, self.process.revive, **body)

    def _set_up(self, stack):
        self.disk = make_disk(self.folder / "disk", mount=self._mount)
        stack.callback(self.disk.close)
        self.broker = start_broker(self.folder / "broker", stack)
        self.wire = Wire(self.broker.port, lambda: Witness(self.evidence))
        stack.callback(self.wire.close)
        self.model = ScriptedModel().start()
        stack.callback(self.model.stop)
        self.model.always(self._model_reply)
        self.clock = WallClock(self.folder / "clock", self.evidence.acknowledged)
        self.evidence.rewinds = self.clock.rewinds
        self.user = User(self.broker.client("heartbeat2mqtt/bridge/response/#"), self.evidence, self.random, self.clock)
        (self.folder / "config.yaml").write_text(self.config())
        (self.folder / "scripts").mkdir()
        (self.folder / "scripts/work.sh").write_text(SCRIPT)
        (self.folder / "scripts/started").touch()
        self.process = Process(
            self.folder, self.clock, self.disk, self.evidence, self._launcher_arguments, code=self._code
        )
        stack.callback(self.process.stop)

    def _model_reply(self, request):
        if fault := self.model_fault:
            return fault()
        order = re.search(r"Switch <(.+?)>", request.text)
        if order and not any(message["role"] == "tool" for message in request.messages):
            return call("mqtt_publish", topic=DEVICE, payload=order[1])
        time.sleep(0.4)  # leaves time for a fault between the command and the result
        return "All done."

    def _round(self, fault):
        self.user.make_plans()
        with fault(self):
            if self.broker.process:
                self.user.send()
            if self.random.random() < _FURTHER_KILLS:
                self.kill()
        self.recover()
        self.await_message(lambda packet: packet.topic == "job/every-message/result", f"a slot after {fault.__name__}")

    def _come_to_rest(self):
        evidence = self.evidence
        evidence.ended = max([self.clock.now(), *(rewind.start for rewind in evidence.rewinds)])

        def has_passed_the_end(job):
            return job["id"] not in evidence.recurring or seconds(job["next_run"]) > evidence.ended

        eventually(lambda: all(map(has_passed_the_end, self._ask("job/list")["jobs"])), "the last slots")
        for job_id in evidence.recurring:
            self._ask("job/pause", id=job_id)

        def at_rest():
            states = self.list_jobs()
            return "running" not in states.values() and not states.keys() & evidence.one_shots.keys()

        with suppress(AssertionError):  # the checker says which job it is
            eventually(at_rest)
        last = self._ask("job/run", id="marker")["run_id"]  # the outbox keeps its order
        eventually(
            lambda: any(
                packet.topic == "job/marker/decision" and packet.payload["run_id"] == last
                for packet in evidence.acknowledged[-100:]
            ),
            "the last decision",
        )

    def _collect(self):
        evidence = self.evidence
        evidence.listed = self.list_jobs()
        states = self.broker.client("heartbeat2mqtt/job/+/state")

        def retained_as_listed():
            latest = {each.topic.split("/")[2]: each.payload for each in list(states.heard)}
            evidence.retained = {job_id for job_id, payload in latest.items() if payload}
            return evidence.retained == evidence.listed.keys()

        with suppress(AssertionError):
            eventually(retained_as_listed)
        self.process.stop(signal.SIGTERM)
        evidence.files = {path.stem: yaml.safe_load(path.read_text()) for path in self.jobs_dir.glob("*.yaml")}
        evidence.scripts = (self.folder / "scripts/started").read_text().split()
