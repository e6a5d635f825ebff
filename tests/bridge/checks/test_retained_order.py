"""A bridge that is cut off just after a reading cannot know whether the retained message is older or newer."""

import asyncio
import json
from contextlib import asynccontextmanager

import pytest
from paho.mqtt import publish

from bridge.mqtt.broker import Broker
from tests.support import zigbee

TOPIC = "z/Freezer"
WATCHES = {"topic": f"{{topic: {TOPIC}, field: temperature}}", "type": "{type: temperature, device: Freezer}"}


def told(home):
    return [each["kind"] for each in home.notifications()]


def status(home):
    return home.features.checks.state_of("c")["status"]


class Freezer:
    def __init__(self, home, watch):
        self._home = home
        self._watch = watch

    async def start(self, keys="when: t > -12"):
        """By its end, the sensor has been seen to retain changing states."""
        self.send_to("z/bridge/devices", [zigbee.device(1, "Freezer", zigbee.TEMPERATURE)], retain=True)
        self.send(-20, retain=True)
        check = f"{{name: c, watch: {{t: {WATCHES[self._watch]}}}, {keys}}}"
        devices = "devices: {zigbee2mqtt: z}\n" if self._watch == "type" else ""
        await self._home.start(f"{devices}heartbeat: {{tasks: [{check}]}}")
        await self._home.until(lambda: status(self._home) == "ok")
        await self.report(-5, retain=True)
        await self.report(-18, retain=True)
        await self._home.advance("2m")
        self._home.posted.clear()

    def send_to(self, topic, state, *, retain, qos=0):
        publish.single(topic, json.dumps(state), qos, retain, hostname="127.0.0.1", port=self._home.broker.port)

    def send(self, temperature, *, retain=False, qos=0):
        self.send_to(TOPIC, {"temperature": temperature}, retain=retain, qos=qos)

    async def report(self, temperature, *, retain=False):
        await self._home.publish(TOPIC, {"temperature": temperature}, retain=retain)
        await self._home.until(lambda: not self._home.features.checks.comparison.is_comparing)

    @asynccontextmanager
    async def cut_off_after(self, temperature, *, retain=False):
        """The bridge ends before the broker has said what it retains, and is back at the end of the block."""
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Broker, "fetch_retained", lambda *_: asyncio.Event().wait())
            await self._home.publish(TOPIC, {"temperature": temperature}, retain=retain)
            await self._home.stop()
        yield
        await self.start_again()

    async def start_again(self):
        await self._home.start()
        await self._home.publish("z/other", {})
        await self._home.advance("2s")


@pytest.fixture(params=WATCHES)
def freezer(request, mosquitto, home):
    return Freezer(home, request.param)


@pytest.mark.parametrize(
    "keys", ["when: t > -12", "when: t > -12, clear_when: t < -15", "when: t > -12, clear_for: 1m"]
)
async def test_an_older_retained_state_ends_no_alert_but_the_next_report_does(home, freezer, keys):
    await freezer.start(keys)
    async with freezer.cut_off_after(-4):
        pass
    await home.stop()
    await freezer.start_again()
    await home.advance("5m")
    assert (told(home), status(home)) == (["alert"], "alert")
    await freezer.report(-18)
    await home.advance("2m")
    assert (told(home), status(home)) == (["alert", "resolved"], "ok")


async def test_an_alert_that_may_have_ended_does_not_hide_the_next_incident(home, freezer):
    await freezer.start()
    async with freezer.cut_off_after(-4, retain=True):
        freezer.send(-18, retain=True)
    await home.ask("check/ack", id="c")
    await home.stop()
    await freezer.start_again()
    await freezer.report(-3, retain=True)
    await freezer.report(-2, retain=True)
    assert told(home) == ["alert", "reminder"]
    assert "-3" in home.notifications()[-1]["message"]
    assert not home.features.checks.state_of("c")["alerts"][0]["acknowledged"]


async def test_a_reminder_does_not_show_the_value_that_is_in_doubt(home, freezer):
    await freezer.start("when: t > -12, remind: 10m, message: 'At {{ t }}'")
    async with freezer.cut_off_after(-4):
        pass
    await home.advance("11m")
    assert [each["message"] for each in home.notifications()] == ["At -4", "At -4"]


async def test_a_value_in_doubt_is_shown_as_such(home, freezer):
    await freezer.start()
    async with freezer.cut_off_after(-4):
        pass
    assert "(perhaps out of date)" in json.dumps(await home.ask("check/list"))


async def test_a_check_whose_timer_was_running_is_unknown_and_not_ok(home, freezer):
    await freezer.start("when: t > -12, for: 10m")
    async with freezer.cut_off_after(-4):
        pass
    assert status(home) == "unknown"
    await home.advance("2h")
    [failure] = home.notifications()
    assert "may be older than its last report" in failure["message"]
    await freezer.report(-18)
    assert status(home) == "ok"


async def test_a_retained_alarm_counts_though_its_order_is_not_known(home, freezer):
    await freezer.start()
    await freezer.report(-4, retain=True)
    async with freezer.cut_off_after(-18, retain=True):
        freezer.send(-4, retain=True)
    assert told(home) == ["alert", "resolved", "alert"]


async def test_an_older_retained_state_does_not_end_an_alert_that_the_broker_queued(home, freezer):
    await freezer.start()
    await home.stop()
    freezer.send(-4, qos=1)
    await freezer.start_again()
    assert (told(home), status(home)) == (["alert"], "alert")


async def test_an_alarm_that_a_full_queue_dropped_is_found_if_it_is_retained(home, broker, freezer):
    broker.stop()
    broker.start("allow_anonymous true\nmax_queued_messages 30")
    await freezer.start()
    await freezer.report(-4, retain=True)
    await home.stop()
    cold, warm = ((TOPIC, json.dumps({"temperature": each}), 1, True) for each in (-18, -4))
    publish.multiple([*[cold] * 100, warm], hostname="127.0.0.1", port=broker.port)
    await freezer.start_again()
    assert told(home) == ["alert", "resolved", "alert"]


async def test_a_state_that_was_retained_during_an_ordinary_stop_ends_the_alert(home, freezer):
    await freezer.start()
    await home.publish(TOPIC, {"temperature": -4}, retain=True)
    await home.stop()
    freezer.send(-18, retain=True)
    await freezer.start_again()
    assert told(home) == ["alert", "resolved"]


async def test_an_alert_that_the_clock_opened_is_not_ended_by_an_older_retained_state(home, freezer):
    await freezer.start("when: t > -12 and now().hour >= 13")
    await freezer.report(-4)
    await home.advance("1h")
    await home.stop()
    await freezer.start_again()
    assert (told(home), status(home)) == (["alert"], "alert")


@pytest.mark.parametrize("earlier", [(-19, -17), (-4, -3)])
async def test_a_long_outage_puts_no_value_in_doubt(home, broker, freezer, earlier):
    broker.stop()
    broker.start(persistent=True)
    await freezer.start()
    for temperature in earlier:
        await freezer.report(temperature, retain=True)
    broker.stop()
    await home.until(lambda: not home.core.broker.client and not home.core.broker.watch_client)
    await home.advance("3m")
    await home.stop()
    broker.start(persistent=True)
    freezer.send(-21, retain=True)
    await freezer.start_again()
    assert status(home) == "ok"


async def test_a_full_queue_does_not_hide_the_only_state_that_a_sensor_was_seen_to_retain(mosquitto, home, broker):
    broker.stop()
    broker.start("allow_anonymous true\nmax_queued_messages 30")
    freezer = Freezer(home, "topic")
    freezer.send(-4, retain=True)
    await home.start(f"heartbeat: {{tasks: [{{name: c, watch: {{t: {WATCHES['topic']}}}, when: t > -12}}]}}")
    await home.until(home.notifications)
    await home.stop()
    cold, warm = ((TOPIC, json.dumps({"temperature": each}), 1, True) for each in (-18, -4))
    publish.multiple([*[cold] * 100, warm], hostname="127.0.0.1", port=broker.port)
    await freezer.start_again()
    assert told(home) == ["alert", "resolved", "alert"]


async def test_a_doubt_about_a_value_that_only_the_message_shows_keeps_no_alert_open(mosquitto, home):
    freezer = Freezer(home, "topic")
    await freezer.start()
    async with freezer.cut_off_after(-4):
        door = f"{{name: door, watch: {{d: door, t: {WATCHES['topic']}}}, when: d, message: 'Open at {{{{ t }}}}'}}"
        home.configure(f"heartbeat: {{tasks: [{door}]}}")
    for is_open in (True, False):
        await home.publish("door", is_open)
    assert [each["kind"] for each in home.notifications(check="door")] == ["alert", "resolved"]


async def test_an_older_retained_state_ends_no_alert_that_another_sensor_opened(mosquitto, home):
    freezer = Freezer(home, "topic")
    check = f"{{name: c, watch: {{t: {WATCHES['topic']}, other: other}}, when: t > -12 or other > -12}}"
    await home.start(f"heartbeat: {{tasks: [{check}]}}")
    await freezer.report(-20, retain=True)
    await home.publish("other", -4)
    await freezer.report(-19, retain=True)
    await freezer.report(-4)
    await home.publish("other", -20)
    await home.stop()
    await freezer.start_again()
    assert (told(home), status(home)) == (["alert"], "alert")
