"""The home as `init` leaves it, with nothing edited, on the real Zigbee2MQTT."""

import pytest

from tests.support.brokers import eventually
from tests.support.receivers import Receiver

DEVICES = {"Sink": "leak", "Bath": "leak", "Hall": "smoke", "Door": "contact", "Lounge": "climate", "Knob": "button"}
KEPT = {"qos": 1, "retain": True}


class Home:
    def __init__(self, installation, gateway, webhook):
        self.bridge, self.gateway, self._webhook = installation, gateway, webhook

    def set_up(self, devices=DEVICES, channel=None):
        """Returns once the bridge knows that each safety sensor is well."""
        self.gateway.start(devices)
        self._client = self.bridge.broker.client("heartbeat2mqtt/#")
        arguments = ["--broker", self.bridge.broker.url, "--zigbee2mqtt", "zigbee2mqtt", "--accept-essentials"]
        self.bridge.run("init", *arguments, *(channel or ["--webhook", self._webhook.url]))
        self.bridge.start()
        for name, kind in devices.items():
            if kind in ("leak", "smoke"):
                eventually(lambda name=name: self._is_heard(name), f"{name} to be heard")

    def device(self, name):
        devices = self._client.request("device/list")["data"]["devices"]
        return next((each for each in devices if each["id"] == self.gateway.address(name)), {})

    def check(self, check_id):
        return next(each for each in self._client.request("check/list")["data"]["checks"] if each["id"] == check_id)

    def delivery(self, name):
        """Returns how Zigbee2MQTT is set to send the device's state."""
        return {key: value for key, value in self.gateway.options(name).items() if key in KEPT}

    def await_kept(self, *names):
        eventually(lambda: all(self.delivery(name) == KEPT for name in names), lambda: self.gateway.settings)

    def await_state(self, name, state):
        eventually(lambda: self.device(name).get("state") == state, lambda: f"{state}: {self.device(name)}")

    def told(self, kind, name):
        notes = [request.json for request in self._webhook.requests]
        return [each for each in notes if each["kind"] == kind and name in each["message"]]

    def await_told(self, kind, name):
        return eventually(lambda: self.told(kind, name), lambda: f"{kind} of {name}: {self.bridge.log}")[0]

    def catch_up(self):
        """Returns once the bridge has read all that Zigbee2MQTT has sent, and the webhook has all that is urgent."""
        self.gateway.report("Bath", alarm=True)
        self.await_told("alert", "Bath")

    def _is_heard(self, name):
        self.gateway.report(name, alarm=False)
        return self.device(name).get("heard")


@pytest.fixture
def default_home(zigbee2mqtt, installation, broker):
    with Receiver() as webhook:
        yield Home(installation, zigbee2mqtt, webhook)


@pytest.mark.parametrize("dries", [False, True], ids=["lasting", "brief"])
def test_a_leak_that_begins_while_the_bridge_is_stopped_is_told(default_home, dries):
    home = default_home
    home.set_up()
    home.await_kept("Sink")
    assert home.bridge.stop() == 0
    home.gateway.report("Sink", alarm=True)
    if dries:
        home.gateway.report("Sink", alarm=False)
    home.bridge.start()
    alert = home.await_told("alert", "Sink")
    assert (alert["message"], alert["priority"]) == ("Water at Sink!", "urgent")


def test_such_a_leak_reaches_a_phone_through_ntfy(default_home, ntfy):
    home = default_home

    def pushes():
        return [(each["message"], each.get("priority"), "actions" in each) for each in ntfy.messages()]

    home.set_up(channel=["--ntfy", f"{ntfy.start().url}/home"])
    home.await_kept("Sink")
    assert home.bridge.stop() == 0
    home.gateway.report("Sink", alarm=True)
    home.bridge.start()
    eventually(lambda: ("Water at Sink!", 5, True) in pushes(), pushes)


def test_only_safety_devices_are_kept_and_also_one_that_is_paired_later(default_home):
    home = default_home
    home.set_up()
    home.await_kept("Sink", "Bath", "Hall")
    home.gateway.pair("Window", "contact")
    home.gateway.pair("Boiler", "gas")
    home.await_kept("Boiler")
    assert [home.delivery(name) for name in ("Door", "Lounge", "Knob", "Window")] == [{}] * 4


def test_what_the_owner_has_set_is_left_alone(default_home):
    home = default_home
    home.gateway.start(DEVICES)
    home.gateway.set_options("Sink", qos=2)
    home.gateway.set_options("Bath", retain=False)
    home.set_up()
    home.await_kept("Hall")
    eventually(lambda: len(home.delivery("Sink")) == len(home.delivery("Bath")) == 2, lambda: home.gateway.settings)
    assert home.delivery("Sink") == {"qos": 2, "retain": True}
    assert home.delivery("Bath") == {"qos": 1, "retain": False}


def test_the_alert_of_a_sensor_that_leaves_stays_until_the_owner_removes_it(default_home):
    home = default_home
    home.set_up()
    home.gateway.report("Sink", alarm=True)
    home.await_told("alert", "Sink")
    home.gateway.leave("Sink")
    home.await_state("Sink", "left")
    home.gateway.restart()
    home.bridge.stop()
    home.bridge.start()
    home.catch_up()
    assert home.device("Sink")["state"] == "left"
    assert home.gateway.address("Sink") in [each["key"] for each in home.check("leak")["alerts"]]
    assert not home.told("resolved", "Sink")

    home.gateway.join("Sink")
    home.gateway.remove("Sink")
    home.await_told("resolved", "Sink")
    assert not home.device("Sink")


def test_a_smoke_alarm_that_leaves_is_unknown_and_is_heard_when_it_returns(default_home):
    home = default_home
    home.set_up()
    home.gateway.leave("Hall")
    home.await_state("Hall", "left")
    eventually(lambda: home.check("smoke")["status"] == "unknown", lambda: home.check("smoke"))
    home.gateway.join("Hall")
    home.gateway.report("Hall", alarm=True)
    assert home.await_told("alert", "Hall")["priority"] == "urgent"


def test_the_first_smoke_alarm_is_told_though_it_was_paired_after_init(default_home):
    home = default_home
    home.set_up({"Sink": "leak"})
    home.gateway.pair("Attic", "smoke")
    home.gateway.report("Attic", alarm=True)
    assert home.await_told("alert", "Attic")["priority"] == "urgent"


def test_the_cache_of_zigbee2mqtt_is_no_sign_of_life(default_home):
    home = default_home
    home.set_up()
    home.await_kept("Hall")
    home.gateway.report("Sink", alarm=True)
    home.await_told("alert", "Sink")
    heard = home.device("Hall")["heard"]
    home.gateway.restart()
    home.catch_up()
    assert home.device("Hall")["heard"] == heard
