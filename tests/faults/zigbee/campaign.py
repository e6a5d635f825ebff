"""Rounds in which sensors raise alarms around one fault, in the default home on the real Zigbee2MQTT."""

import itertools
import signal
import time
from contextlib import ExitStack, closing, suppress
from functools import partial
from random import Random

from tests.faults.evidence import Exit
from tests.faults.host import start_broker
from tests.faults.sensing.witnesses import Webhook
from tests.faults.waiting import within
from tests.faults.wire import Wire
from tests.faults.zigbee import home
from tests.faults.zigbee.checker import Audit, troubled_sensors
from tests.faults.zigbee.evidence import Evidence, Round, Survey
from tests.faults.zigbee.sensors import Sensors
from tests.faults.zigbee.witness import BridgeWitness, GatewayWitness
from tests.support.brokers import PATIENCE, eventually
from tests.support.process import ROOT, Installation
from tests.support.zigbee2mqtt import Zigbee2MQTT

# A problem that keeps coming back stays told for a long time, and would excuse every loss in an older home.
ROUNDS_IN_A_HOME = 5
MAX_START_SECONDS = 4 * PATIENCE
_FURTHER_KILLS = 0.2
_ASK_AGAIN_SECONDS = 0.5


class Campaign:
    def __init__(self, folder, seed, *, persistent, code=ROOT, patience=PATIENCE):
        """`patience` is how long a notification may take, in seconds, once the fault is over."""
        self.folder, self.persistent = folder, persistent
        self.random = Random(seed)
        self.evidence = Evidence(time.time() - time.monotonic())
        self._code, self._patience = code, patience
        self._transactions = itertools.count()
        self._planned = []
        self._log_start = 0

    @property
    def round(self):
        return self.evidence.rounds[-1]

    def run(self, faults, after_round=lambda fault: None):
        with ExitStack() as stack:
            self._set_up(stack)
            for fault in faults:
                self._run_round(fault)
                after_round(fault)
            self.stop_bridge(signal.SIGTERM)
        return self.evidence

    def sense(self, share=0.4):
        """Lets some of what the sensors have planned for this round happen now."""
        planned, self._planned = self._planned, []
        for step in planned:
            if self.gateway.ready and self.random.random() < share:
                step()
            else:
                self._planned.append(step)

    def pause(self, shortest, longest):
        time.sleep(self.random.uniform(shortest, longest))

    def start_bridge(self):
        if self.bridge.process is None:
            self.evidence.note_step("the bridge starts")
            self.bridge.start(wait=False)

    def stop_bridge(self, number):
        if self.bridge.process is None:
            return
        self.evidence.note_step(f"{number.name} to the bridge")
        cause = number.name if self.bridge.process.poll() is None else "none"
        self.evidence.stops.append(time.monotonic())
        code = self.bridge.stop(number)
        log, self.bridge.process = self.bridge.log, None
        self.evidence.exits.append(
            Exit(cause, code, time.monotonic() - self.evidence.stops[-1], log[self._log_start :])
        )
        self._log_start = len(log)

    def start_broker(self):
        self.evidence.note_step("the broker starts")
        self.broker.start(persistent=self.persistent)

    def stop_broker(self, number):
        self.evidence.note_step(f"{number.name} to the broker")
        self.broker.process.send_signal(number)
        self.broker.process.wait()
        self.broker.stop()
        if number == signal.SIGKILL or not self.persistent:
            self.round.wipes.append(time.monotonic())

    def start_gateway(self):
        self.evidence.note_step("Zigbee2MQTT starts")
        self.gateway.start()

    def stop_gateway(self, number):
        self.evidence.note_step(f"{number.name} to Zigbee2MQTT")
        self.gateway.stop(number)

    def await_connections(self):
        """Returns once Zigbee2MQTT and the bridge both answer through the broker."""
        self._ask("/zigbee2mqtt/bridge", "health_check")
        self._survey()

    def await_departure(self, sensor):
        self.round.departures.append(sensor)
        self._await_none_of("departure untold")

    def _set_up(self, stack):
        self.broker = start_broker(self.folder / "broker", stack, persistent=self.persistent)
        self._client = self.broker.client("heartbeat2mqtt/bridge/response/#", "zigbee2mqtt/bridge/response/#")
        gateway_wire = stack.enter_context(closing(Wire(self.broker.port, partial(GatewayWitness, self.evidence))))
        bridge_wire = stack.enter_context(closing(Wire(self.broker.port, partial(BridgeWitness, self.evidence))))
        webhook = stack.enter_context(closing(Webhook(self.evidence)))
        self.gateway = Zigbee2MQTT(self.folder / "zigbee2mqtt", gateway_wire)
        stack.callback(self.gateway.kill)
        self.sensors = Sensors(self.gateway, self.evidence)
        self.sensors.install(home.SENSORS, home.OTHER_DEVICES)
        self.bridge = Installation(self.folder / "bridge", bridge_wire)
        self.bridge.env["PYTHONPATH"] = str(self._code)
        home.set_up(self.bridge, bridge_wire.url, webhook.url)
        stack.callback(self.stop_bridge, signal.SIGKILL)
        self.start_bridge()
        self.await_connections()
        self._report_all_well(self.sensors.present)
        for device, event in home.OTHER_REPORTS.items():
            self.gateway.feed(device, **event)

    def _run_round(self, fault):
        if self.persistent:
            self._save_broker()
        self.evidence.rounds.append(Round(fault.__name__, time.monotonic()))
        for sensor in self.sensors.present:
            if self.random.random() < 0.7:
                kinds = [self._brief, self._twice, self._ending_later, self.sensors.begin, self.sensors.begin]
                self._planned.append(partial(self.random.choice(kinds), sensor))
        self.sense(0.3)
        fault(self)
        self.sense()
        if self.random.random() < _FURTHER_KILLS:
            self.pause(0, self.random.choice([0.01, 0.3, 1.5]))
            self.stop_bridge(signal.SIGKILL)
            self.sense()
        self.start_bridge()
        while self._planned:
            self.sense()
        self.await_connections()
        time.sleep(home.WAIT_SECONDS + 0.5)  # for a false all-clear to show

        def is_settled():
            self.round.after_fault = self._survey()
            return self._has_none_of("untold", "false ok")

        within(self._patience, is_settled, 0.2)
        self._come_to_rest()
        self.round.ended = time.monotonic()

    def _save_broker(self):
        """Has it save, as it does by itself every half hour, so that a kill takes it back no further than to now."""
        path = self.broker.folder / "mosquitto.db"
        path.unlink(missing_ok=True)
        self.broker.process.send_signal(signal.SIGUSR1)
        eventually(path.exists, "the broker to save")

    def _brief(self, sensor):
        self.sensors.begin(sensor)
        self.sensors.end(sensor)

    def _twice(self, sensor):
        self._brief(sensor)
        self._planned.append(partial(self.random.choice([self._brief, self.sensors.begin]), sensor))

    def _ending_later(self, sensor):
        self.sensors.begin(sensor)
        self._planned.append(partial(self.sensors.end, sensor))

    def _come_to_rest(self):
        for sensor in self.sensors.away[:]:
            self.sensors.join(sensor)
        if self.round.lists_are_stale:
            for sensor in self.sensors.present:
                self.sensors.end(sensor)
            self.stop_gateway(signal.SIGTERM)
            self.start_gateway()
        new = [each for each in self.sensors.present if each.paired > self.round.began]
        self.round.at_rest = self._report_all_well(new)

    def _report_all_well(self, new_sensors):
        """Has each sensor report until its check agrees, and returns the last survey."""
        within(self._patience, lambda: self.sensors.are_kept(new_sensors), 0.1)
        troubled, give_up = self.sensors.present, time.monotonic() + self._patience
        while True:
            for sensor in troubled:
                self.sensors.end(sensor)
            time.sleep(0.3)
            survey = self._survey()
            troubled = troubled_sensors(self.evidence.sensors, survey)
            if not troubled or survey.time > give_up:
                return survey

    def _survey(self):
        return Survey(time.monotonic(), self._ask("bridge", "check/list")["checks"])

    def _ask(self, prefix, name):
        """Sends a request until it is answered with ok."""
        transaction = f"t{next(self._transactions)}"
        self._client.heard.clear()

        def send_and_wait():
            assert self.bridge.process.poll() is None, f"the bridge has ended: {self.bridge.log[-2000:]}"
            if self._client.subscribed.is_set():
                with suppress(RuntimeError):  # it has not noticed yet that the broker was restarted
                    self._client.publish(f"{prefix}/request/{name}", {"transaction": transaction}, qos=0)
            answers = partial(self._client.on, f"{prefix}/response/{name}", transaction=transaction, status="ok")
            return within(_ASK_AGAIN_SECONDS, answers)

        return eventually(send_and_wait, f"an answer to {name}", MAX_START_SECONDS)[0]["data"]

    def _has_none_of(self, *promises):
        return not any(each.promise in promises for each in Audit(self.evidence, [self.round]).violations)

    def _await_none_of(self, *promises):
        """If it waits in vain, the checker will say so at the end."""
        within(self._patience, partial(self._has_none_of, *promises), 0.1)
