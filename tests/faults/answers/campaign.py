"""People press buttons on Telegram and on the real ntfy, and each round's fault meets the presses on their way."""

import json
import signal
import time
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import count
from random import Random

from tests.faults.answers.checker import Evidence, Incident, Outage, fate_of_order
from tests.faults.host import Process, WallClock, make_disk, start_broker
from tests.faults.waiting import within
from tests.faults.wire import DEVICE, Wire, Witness
from tests.support import ntfy
from tests.support.brokers import PATIENCE, eventually
from tests.support.process import ROOT
from tests.support.telegram import Refusal, Telegram, too_many_requests

CHANNELS = ("telegram", "ntfy")
# The alerts of a round stay open through the next, so that an answer which comes again would show.
BANKS = [[f"{bank}{number}" for number in range(4)] for bank in "ab"]
LATECOMER = "late"
# Each wait must outlast a start on a machine with many times more work than cores.
MAX_WAIT_SECONDS = 4 * PATIENCE


def kill(campaign):
    for _ in range(campaign.random.choice([1, 1, 2])):  # the second one meets the presses that have waited
        campaign.press_some()
        campaign.stop()
        campaign.press_some()
        campaign.await_listening()


def sigterm(campaign):
    campaign.await_bridge()
    campaign.press_some()
    campaign.stop(signal.SIGTERM)
    campaign.press_some()


def kill_on_a_full_disk(campaign):
    campaign.disk.fill()
    campaign.process.feel_disk()
    for incident in campaign.incidents:
        incident.disk_was_full = True
    campaign.press_some(share=0.8)
    time.sleep(campaign.random.uniform(0.1, 0.5))
    campaign.stop()
    campaign.disk.free()


def kill_without_a_broker(campaign):
    campaign.broker.stop()
    eventually(lambda: not campaign.client.subscribed.is_set(), "the client to notice")
    campaign.press_some()
    time.sleep(campaign.random.uniform(0, 0.3))
    campaign.stop()
    campaign.broker.start(persistent=True)


def kill_before_the_confirmation(campaign):
    """The poll that is waiting hands out a press, and the call that would confirm it fails."""
    campaign.telegram.outage = Refusal(502, "Bad Gateway")
    campaign.press_some(share=0.8)
    time.sleep(campaign.random.uniform(0.1, 0.3))
    campaign.stop()
    campaign.telegram.outage = None


def telegram_refuses(campaign):
    refusals = [Refusal(401, "Unauthorized"), Refusal(502, "Bad Gateway"), too_many_requests(1)]
    campaign.telegram.outage = campaign.random.choice(refusals)
    with campaign.outage("telegram"):
        campaign.press_some()
        campaign.telegram.outage = None


def second_reader(campaign):
    campaign.telegram.end_poll()
    campaign.press_some()


def ntfy_is_down(campaign):
    campaign.press_some()
    campaign.ntfy.stop()
    with campaign.outage("ntfy"):
        campaign.ntfy.start(**ntfy.PRIVATE)


FAULTS = [
    *(kill, sigterm, kill_on_a_full_disk, kill_without_a_broker, kill_before_the_confirmation),
    *(telegram_refuses, second_reader, ntfy_is_down),
]


def plan(random, rounds):
    return [fault for _ in range(rounds) for fault in random.sample(FAULTS, len(FAULTS))][:rounds]


class Campaign:
    def __init__(self, folder, seed, *, launcher_arguments=(), patience=MAX_WAIT_SECONDS, mount=True, code=ROOT):
        self.folder, self.random, self.evidence = folder, Random(seed), Evidence()
        self.disk = make_disk(folder / "data", mount=mount)
        clock = WallClock(folder / "clock")
        self.process = Process(folder, clock, self.disk, self.evidence, launcher_arguments, code=code)
        self.incidents, self._presses = [], []
        self._patience, self._numbers = patience, count(1)

    def run(self, faults, show=lambda fault: None):
        with ExitStack() as stack:
            self._set_up(stack)
            for number, fault in enumerate(faults):
                self._round(fault, BANKS[number % len(BANKS)])
                show(fault)
        return self.evidence

    def press_some(self, share=0.5):
        planned, self._presses = self._presses, []
        for press in planned:
            if self.random.random() < share:
                press()
            else:
                self._presses.append(press)

    def stop(self, number=signal.SIGKILL):
        """Mostly while the bridge deals with what was just pressed."""
        time.sleep(self.random.uniform(0, self.random.choice([0.003, 0.02, 0.1])))
        self.process.stop(number)

    def await_listening(self):
        polls = self.telegram.count("getUpdates")
        self.process.revive()
        eventually(lambda: self.telegram.count("getUpdates") > polls, lambda: self.process.lines, MAX_WAIT_SECONDS)

    def await_bridge(self):
        """Returns the open alert of each check."""
        return {check["id"]: next(iter(check["alerts"]), None) for check in self._ask("check/list")["checks"]}

    @contextmanager
    def outage(self, channel):
        """Raises an alert that the channel cannot send. The block, which ends the outage, starts once it is told."""
        problem = f"channel:{channel}"

        def is_open():
            return any(each["id"] == problem for each in self._ask("bridge/problems")["problems"])

        def is_told():
            """A problem that keeps coming back stays told."""
            notices = (each.payload for each in list(self.evidence.acknowledged) if each.topic.startswith("notify/"))
            kinds = [each["kind"] for each in notices if each["tag"] == f"problem.{problem}"]
            return kinds[-1:] == ["failure"] and is_open()

        outage = Outage(channel, self._raise(LATECOMER))
        self.evidence.outages.append(outage)
        outage.told = self._within(is_told)
        yield
        outage.made_up = self._within(lambda: self._shown(channel, outage.message))
        outage.called_over = self._within(lambda: not is_open())
        self._end([LATECOMER])

    def _set_up(self, stack):
        stack.callback(self.disk.close)
        self.broker = start_broker(self.folder / "broker", stack)
        wire = Wire(self.broker.port, lambda: Witness(self.evidence))
        stack.callback(wire.close)
        self.client = self.broker.client("heartbeat2mqtt/bridge/response/#")
        self.telegram = stack.enter_context(Telegram())
        self.telegram.longest_poll = 1
        self.ntfy = ntfy.Ntfy(self.folder / "ntfy")
        stack.callback(self.ntfy.stop)
        self.ntfy.start(**ntfy.PRIVATE)
        (self.folder / "config.yaml").write_text(json.dumps(self._config(wire.url)))
        stack.callback(self.process.stop)

    def _config(self, broker_url):
        names = [*BANKS[0], *BANKS[1], LATECOMER]
        check = {"when": "x > 0", "message": "Incident <{{ x }}>.", "priority": "urgent", "clear_for": "0s"}
        job = {"schedule": "manual", "publish": {"topic": DEVICE, "payload": "{{ alert.message }}"}}
        tasks = [
            {"name": name, "watch": {"x": f"sensor/{name}"}, "buttons": [{"title": "Close it", "run": f"close-{name}"}]}
            | check
            | {"deliver": list(CHANNELS), "notify_resolved": False}
            for name in names
        ]
        return {
            "mqtt": {"url": broker_url},
            "notify": {"blind_after": "1s"},
            "channels": {
                "default": {},
                "telegram": json.loads(self.telegram.channel()),
                "ntfy": {"url": f"ntfy://{ntfy.TOKEN}@{self.ntfy.address}/home"},
            },
            "jobs": {f"close-{name}": job for name in names},
            "heartbeat": {"tasks": tasks},
        }

    def _round(self, fault, checks):
        self._end(checks)
        earlier, self.incidents = self.incidents, []
        for check, channel in zip(checks, CHANNELS * 2, strict=True):
            results_before = len(self.evidence.acknowledged)
            message = self._raise(check)
            self.incidents.append(Incident(check, message, channel, fault.__name__, results_before=results_before))
        self.evidence.incidents += self.incidents
        for incident in self.incidents:
            card = self._await_card(incident.channel, incident.message)
            labels = self.random.choice([["Acknowledge"], ["Close it"] * 2, *[["Acknowledge", "Close it"] * 2] * 2])
            self._presses += [partial(self._press, incident, card, label) for label in labels]
        self.random.shuffle(self._presses)
        fault(self)
        self.press_some(share=1)
        self._come_to_rest()
        alerts = self.await_bridge()
        for incident in earlier:
            incident.acknowledged_again = bool(alerts[incident.check]["acknowledged"])
        for incident in self.incidents:
            if alerts[incident.check]["acknowledged"]:
                incident.acknowledged = True
                incident.card_shows_answer = self._within(partial(self._shows_answer, incident))
                self._ask("check/unack", id=incident.check)

    def _come_to_rest(self):
        """If it waits in vain, the checker will say so."""

        def has_acted():
            alerts = self.await_bridge()
            return all(alerts[each.check]["acknowledged"] for each in self.incidents if each.answers) and all(
                fate_of_order(self.evidence, each) != "lost" for each in self.incidents if each.orders
            )

        self._within(lambda: not self.telegram.pending)
        self._within(has_acted)
        # ntfy hands out its presses in order, so the answer to a new alert shows that all before it were read.
        self.ntfy.press(self._await_card("ntfy", self._raise(LATECOMER)), "Acknowledge")
        self._within(lambda: self.await_bridge()[LATECOMER]["acknowledged"])

    def _await_card(self, channel, message):
        return eventually(partial(self._shown, channel, message), f"{message} on {channel}", MAX_WAIT_SECONDS)[0]

    def _press(self, incident, card, label):
        (self.telegram if incident.channel == "telegram" else self.ntfy).press(card, label)
        incident.answers += label == "Acknowledge"
        incident.orders += label == "Close it"

    def _shown(self, channel, text):
        if channel == "telegram":
            return [each for each in self.telegram.sent if each["text"].startswith(text)]
        return [each for each in self.ntfy.messages(since="60s") if each["message"].startswith(text)]

    def _shows_answer(self, incident):
        return any("Acknowledged by" in str(each) for each in self._shown(incident.channel, incident.message))

    def _raise(self, check):
        self._end([check])
        self.client.publish(f"/sensor/{check}", str(number := next(self._numbers)), retain=True)
        return f"Incident <{number}>."

    def _end(self, checks):
        for check in (check for check, alert in self.await_bridge().items() if alert and check in checks):
            self.client.publish(f"/sensor/{check}", "0", retain=True)
            eventually(lambda check=check: not self.await_bridge()[check], "the end of an alert", MAX_WAIT_SECONDS)

    def _within(self, condition):
        return bool(within(self._patience, lambda: self.process.revive() or condition(), pause=0.05))

    def _ask(self, name, /, **body):
        """It is sent again until it is answered with ok."""
        transaction = next(self._numbers)
        self.client.heard.clear()

        def ask():
            self.process.revive()
            with suppress(RuntimeError):  # it has not noticed yet that the broker was restarted
                self.client.publish(f"bridge/request/{name}", body | {"transaction": transaction})
            return within(0.3, lambda: self.client.on(f"bridge/response/{name}", transaction=transaction, status="ok"))

        return eventually(ask, lambda: self.process.lines, MAX_WAIT_SECONDS)[0]["data"]
