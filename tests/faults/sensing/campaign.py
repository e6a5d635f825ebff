"""Rounds in which sensors raise incidents around one fault. The seed fixes the choices, but not the timing."""

import itertools
import math
import signal
import time
from contextlib import ExitStack, suppress
from functools import partial
from random import Random

from tests.faults.host import Process, WallClock, make_disk, start_broker
from tests.faults.sensing import home
from tests.faults.sensing.checker import Audit
from tests.faults.sensing.evidence import Evidence, Round
from tests.faults.sensing.sensors import Sensors
from tests.faults.sensing.witnesses import SightWitness, Webhook
from tests.faults.waiting import within
from tests.faults.wire import Wire
from tests.support.brokers import PATIENCE, eventually
from tests.support.process import ROOT

# On a machine with many times more work than cores, a start alone can take 20 s.
MAX_WAIT_SECONDS = 4 * PATIENCE
_FURTHER_KILLS = 0.25
_ASK_AGAIN_SECONDS = 0.5


class Campaign:
    def __init__(
        self, folder, seed, *, version="3.1.1", code=ROOT, mount=True, patience=MAX_WAIT_SECONDS, launcher_arguments=()
    ):
        """`patience` is how long a notification may take, in seconds, once the fault is over."""
        self.folder = folder
        self.random = Random(seed)
        self.evidence = Evidence(home.BLIND_AFTER_SECONDS, home.CHANNELS)
        self._version, self._code, self._mount, self._patience = version, code, mount, patience
        self._launcher_arguments = launcher_arguments
        self._transactions = itertools.count()
        self._decided_runs = set()
        self._planned = []
        self._flapping = None

    @property
    def round(self):
        return self.evidence.rounds[-1]

    def run(self, faults, after_round=lambda fault: None):
        with ExitStack() as stack:
            self._set_up(stack)
            self._report_all_well(
                [*self.home.sensors, home.POWER, home.PUMP, home.DAMP, home.FLAPPING, home.FREEZER, home.WALL]
            )
            for fault in faults:
                self._run_round(fault)
                after_round(fault)
            self.process.stop(signal.SIGTERM)
        return self.evidence

    def sense(self):
        """Some of what the sensors have planned for this round happens now."""
        planned, self._planned = self._planned, []
        for step in planned:
            if self.sensors.connected and self.random.random() < 0.4:
                step()
            else:
                self._planned.append(step)
        if self.sensors.connected:
            self.sensors.pulse()

    def pause(self, shortest, longest):
        time.sleep(self.random.uniform(shortest, longest))

    def kill(self):
        """Mostly while the bridge deals with what the sensors have just said."""
        self.stop(signal.SIGKILL, self.random.choice([0.003, 0.03, 0.3, 1.2]))

    def stop(self, number, within=0):
        """A flapping sensor is dry for just that moment, so the bridge goes down with `clear_for` running."""
        if self._flapping:
            self.sensors.report(home.FLAPPING, 0)
        self.pause(0, within)
        self.process.stop(number)
        if self._flapping:
            self.sensors.report(home.FLAPPING, self._flapping.number)

    def stop_broker(self, *, wipe=False):
        self.sensors.disconnect()
        if wipe:
            self.broker.process.kill()
            self.round.session_wiped = self.round.retained_wiped = True
        self.broker.stop()
        if wipe:
            (self.broker.folder / "mosquitto.db").unlink(missing_ok=True)
            self.evidence.is_subscribed = False

    def start_broker(self, settings=""):
        self.broker.start(f"allow_anonymous true\n{settings}", persistent=True)
        self.sensors.connect()

    def await_sight(self, timeout=MAX_WAIT_SECONDS):
        """Returns once the bridge has taken a message that was sent on its present connection."""

        def sees():
            self.process.revive()
            sight = self.evidence.sights[-1] if self.evidence.sights else None
            if sight is None or sight.ended < time.monotonic():
                return False
            pulse = self.sensors.pulse()
            return within(_ASK_AGAIN_SECONDS * 6, lambda: pulse in sight.pulses) and sight

        return eventually(sees, "the bridge to see the sensors", timeout)

    def await_problem(self, problem_id):
        """The fault lasts until it has been told."""
        self.round.problems.append(problem_id)
        self._await_none_of("problem untold")

    def ask(self, name, /, **body):
        """It is sent again until it is answered with ok."""
        transaction = f"t{next(self._transactions)}"
        self._client.heard.clear()

        def answer():
            answers = self._client.on(f"bridge/response/{name}", transaction=transaction, status="ok")
            return answers and answers[0]

        def send_and_wait():
            self.process.revive()
            if self._client.subscribed.is_set():
                with suppress(RuntimeError):  # it has not noticed yet that the broker was restarted
                    self._client.publish(f"bridge/request/{name}", body | {"transaction": transaction})
            return within(_ASK_AGAIN_SECONDS, answer)

        return eventually(send_and_wait, lambda: f"an answer to {name}: {self._client.heard[-1:]}", MAX_WAIT_SECONDS)[
            "data"
        ]

    def _set_up(self, stack):
        self.disk = make_disk(self.folder / "disk", mount=self._mount)
        stack.callback(self.disk.close)
        self.broker = start_broker(self.folder / "broker", stack)
        self.wire = Wire(self.broker.port, partial(SightWitness, self.evidence, self._decided_runs))
        stack.callback(self.wire.close)
        self.webhook = Webhook(self.evidence)
        stack.callback(self.webhook.close)
        self.sensors = Sensors(self.broker.port, self.evidence)
        self.sensors.connect()
        stack.callback(self.sensors.disconnect)
        self._client = self.broker.client("heartbeat2mqtt/bridge/response/#")
        self.clock = WallClock(self.folder / "clock")
        mqtt = {"url": self.wire.url, "keepalive": "2s", "version": self._version}
        self.home = home.Home(self.folder, self._code, mqtt, self.webhook.url)
        self.home.write_files()
        self.evidence.escalations = home.ESCALATIONS if self.home.knows("escalate") else ()
        self.process = Process(
            self.folder, self.clock, self.disk, self.evidence, self._launcher_arguments, code=self._code
        )
        stack.callback(self.process.stop)

    def _run_round(self, fault):
        self.evidence.rounds.append(Round(fault.__name__, time.monotonic()))
        self.round.muted = self.home.knows("group") and self.random.random() < 0.3  # the mute came with `group`
        if self.round.muted:
            self.ask("heartbeat/mute", **{"for": "30d"})
        holding = self._plan()
        self.sense()
        fault(self)
        self.sense()
        if self._flapping and self.random.random() < 0.5:  # its end then waits through what follows
            self.sensors.end(self._flapping)
            self._flapping = None
        if self.random.random() < _FURTHER_KILLS:
            self.kill()
        while self._planned:
            self.sense()
        self.await_sight()
        self._flapping = None
        if holding:
            self.round.held_until[home.PUMP.check] = time.monotonic()
            self.sensors.end(holding)
        if self.round.muted:
            self.round.held_until |= {each.check: time.monotonic() for each in (home.WINDOW, *home.DOORS)}
            self.ask("heartbeat/unmute")
        if self.round.held_until and self.random.random() < _FURTHER_KILLS:
            self.kill()
        self._come_to_rest()
        self.round.ended = time.monotonic()

    def _plan(self):
        """Returns the incident that holds the pump's check by `unless`, if this round has one."""
        for sensor in self.home.sensors:
            kinds = [self._brief, self._lasting, self._ending_later]
            kinds += [self._twice] if sensor in home.LEAKS else []
            if self.random.random() < (0.7 if sensor in home.DOORS else 0.5):
                self._planned.append(partial(self.random.choice(kinds), sensor))
        if self.random.random() < 0.3:
            self._planned.append(partial(self._lasting, home.FREEZER))
        if self.random.random() < 0.3:
            for number in range(self.random.randrange(4), -1, -1):
                self.sensors.send(home.WALL.context, home.HIGH_CONTEXT - number, 1)
            self.await_sight()
            self._planned.append(partial(self.random.choice([self._brief, self._lasting]), home.WALL))
        if self.home.knows("clear_for") and self.random.random() < 0.25:
            self._flap()
        if self.home.knows("unless") and self.random.random() < 0.3:
            self._planned.append(partial(self._lasting, home.PUMP))
            return self.sensors.begin(home.POWER)
        return None

    def _flap(self):
        self._flapping = self.sensors.begin(home.FLAPPING)
        for number in [0, self._flapping.number] * 3:
            self.sensors.report(home.FLAPPING, number)

    def _brief(self, sensor):
        self.sensors.end(self.sensors.begin(sensor))

    def _twice(self, sensor):
        self._brief(sensor)
        self._brief(sensor)

    def _lasting(self, sensor):
        self.sensors.begin(sensor, lasting=True)

    def _ending_later(self, sensor):
        self._planned.append(partial(self.sensors.end, self.sensors.begin(sensor)))

    def _come_to_rest(self):
        """Afterwards no alert is open, and nothing of this round is still on its way."""
        incidents = self.round.incidents
        self._report_all_well([each.sensor for each in incidents if each.sensor == home.POWER])
        self._await_none_of("untold", "problem untold", "step not taken")
        for incident in incidents:
            self.sensors.end(incident)
        self._report_all_well({each.sensor for each in incidents})
        within(self._patience, lambda: not any(check["alerts"] for check in self.ask("check/list")["checks"]), 0.2)
        # The checker does not wait for what such a loss excuses, but a group may hold it.
        if self.round.store_wiped > self.round.began or self.round.session_wiped or self.round.queue_filled < math.inf:
            time.sleep(home.GROUP_SECONDS)
        within(self._patience, lambda: all(job["state"] != "running" for job in self.ask("job/list")["jobs"]))
        self._await_marker()
        self._await_none_of("end untold")

    def _await_marker(self):
        """The outbox sends its decision after all notifications, and the webhook gets urgent ones in order."""
        heard = len(self.evidence.arrivals)
        run_id = self.ask("job/run", id="marker")["run_id"]

        def has_come():
            posted = (each.payload["run_id"] for each in self.evidence.arrivals[heard:])
            return run_id in self._decided_runs and run_id in posted

        eventually(has_come, "the marker", MAX_WAIT_SECONDS)

    def _report_all_well(self, sensors):
        """As real sensors do from time to time. It ends an alert whose own end was missed."""

        def is_heard():
            sight = self.await_sight()
            for sensor in sensors:
                self.sensors.report(sensor, 0)
                if sensor.context:
                    self.sensors.send(sensor.context, 0, 1)
            return self.await_sight() is sight

        eventually(is_heard, "a connection that lasts", MAX_WAIT_SECONDS)

    def _await_none_of(self, *promises):
        """If it waits in vain, the checker will say so at the end."""

        def is_settled():
            self.process.revive()
            return not any(each.promise in promises for each in Audit(self.evidence.of_last_round()).violations)

        within(self._patience, is_settled, pause=0.1)
