"""What becomes of an alarm that falls into a gap, and of the values that a gap leaves in doubt."""

import pytest

from bridge.mqtt.session import SessionRecord
from tests.support import zigbee_models as models
from tests.support.zigbee import enum

LEAK_ALERT, GAP = "alert check.leak", "failure problem.gap"


def options(house, name):
    return house.gateway.device(name).options


async def test_safety_devices_are_kept_unless_the_owner_has_set_them_or_they_have_an_action(house):
    with_button = models.SMOKE_ALARM._replace(exposes=[*models.SMOKE_ALARM.exposes, enum("action", "test")])
    await house.start({"Sink": models.LEAK_SENSOR, "Own": models.LEAK_SENSOR, "Hall": with_button, "Lamp": models.LAMP})
    house.gateway.set_options("Own", qos=0, retain=False)
    house.gateway.pair(models.GAS_ALARM.entry(9, "Cooker"))
    await house.wait("1h")
    kept = {"qos": 1, "retain": True}
    assert [options(house, name) for name in ("Sink", f"0x{9:016x}", "Hall", "Own", "Lamp")] == [
        *(kept, kept, {"qos": 1}, {"qos": 0, "retain": False}, {})
    ]


@pytest.mark.parametrize("ends", [False, True])
async def test_a_leak_during_a_restart_is_told_and_nothing_else(home, house, ends):
    await house.start()
    await home.stop()
    for wet in (True, not ends):
        house.gateway.report("Sink", water_leak=wet)
    house.gateway.sync()
    await home.start()
    await house.wait("3m")
    assert (house.told, house.status("smoke")) == ([LEAK_ALERT], "ok")


async def test_without_keep_alarms_a_restart_leaves_doubt_which_is_told_once_with_the_cure(home, house):
    await house.start(keys="keep_alarms: false")
    for _ in range(2):
        await home.restart(down_for="20s")
        await house.wait("3h")
    assert (options(house, "Sink"), house.told, house.last["priority"]) == ({}, [GAP], "normal")
    assert all(words in house.last["message"] for words in ("Hall and Sink", "keep_alarms: true"))
    assert [house.status(check) for check in ("leak", "smoke", "batteries")] == ["unknown", "unknown", "ok"]
    await house.report("Sink", battery=80)
    assert [house.status(check) for check in ("leak", "smoke")] == ["ok", "unknown"]
    house.gateway.start()
    await house.wait("3h")
    assert (house.told, house.status("smoke")) == ([GAP], "ok")


@pytest.mark.parametrize("own_choice", [False, True])
async def test_a_cure_is_named_only_if_it_is_still_needed(home, house, own_choice):
    await house.start(keys="keep_alarms: false")
    if own_choice:
        house.gateway.set_options("Sink", qos=0)
    await home.stop()
    await home.start("devices: {zigbee2mqtt: zigbee2mqtt}")
    await house.wait("3h")
    assert (house.told, "To prevent this" in house.last["message"]) == ([GAP], own_choice)


@pytest.mark.parametrize("persistent", [True, False])
async def test_a_restart_of_the_broker_alone_is_one_notice_and_no_all_clear(home, house, persistent):
    await house.start()
    await house.restart_broker(persistent=persistent, meanwhile=lambda: house.gateway.report("Sink", water_leak=True))
    await house.wait("1m")
    await home.until(lambda: house.told)
    await home.restart()
    await house.wait("3h")
    assert (house.told, house.status("leak")) == ([GAP], "unknown")
    assert "Hall and Sink is not known" in house.last["message"]
    await house.report("Sink", battery=80)
    assert house.told[1:] == [LEAK_ALERT]


async def test_the_end_of_a_long_outage_names_what_is_left_in_doubt(home, house):
    await house.start()
    home.broker.stop()
    house.gateway.sync()
    await home.until(lambda: home.core.problems.get("broker") and not home.core.broker.watch_client)
    await home.advance("10m")
    home.broker.start(persistent=True)
    await house.wait("1h")
    assert house.told == ["failure problem.broker", "recovery problem.broker"]
    assert "Hall and Sink is not known" in house.last["message"]


@pytest.mark.parametrize(("ending", "told"), [("stop", []), ("kill", [GAP])])
async def test_a_restart_of_the_gateway_leaves_no_doubt_and_only_a_crash_is_told(house, ending, told):
    await house.start()
    await house.wait("6m")
    getattr(house.gateway, ending)()
    await house.wait("30s")
    house.gateway.start()
    await house.wait("3h")
    assert (house.told, house.status("leak"), house.status("smoke")) == (told, "ok", "ok")


async def test_the_older_cache_of_a_gateway_that_crashed_ends_no_alert(home, house):
    await house.start()
    await house.wait("6m")
    await house.report("Sink", water_leak=True)
    await home.ask("check/ack", id="leak")
    house.gateway.kill()
    for _ in range(2):
        house.gateway.start()
        await house.wait("10m")
    assert (house.told, house.status("leak")) == ([LEAK_ALERT, GAP], "alert")
    await house.report("Sink", water_leak=False)
    await house.wait("6m")
    assert house.told[2:] == ["resolved check.leak"]


async def test_a_power_cut_that_takes_the_broker_and_the_gateway_back_ends_no_alert(home, house):
    await house.start()
    await house.restart_broker()
    await house.report("Sink", water_leak=False)
    await house.wait("6m")  # Zigbee2MQTT saves every five minutes.
    await house.restart_broker()  # Mosquitto saves when it stops.
    await house.report("Sink", water_leak=True)
    await home.ask("check/ack", id="leak")
    home.broker.process.kill()
    await house.restart_broker(meanwhile=house.gateway.kill)
    house.gateway.start()
    await home.restart()
    await house.wait("10m")
    assert house.status("leak") == "alert"
    await house.report("Sink", water_leak=False)
    await house.wait("6m")
    assert [each for each in house.told if each != GAP] == [LEAK_ALERT, "resolved check.leak"]


async def test_a_new_session_is_not_taken_for_the_old_one_after_a_stop_in_the_middle_of_its_connect(home, house):
    await house.start()
    await home.stop()
    home.broker.stop()
    home.broker.start()
    house.gateway.sync()
    answers = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(SessionRecord, "note_answer", lambda _, resumed: answers.append(resumed))
        patch.setattr("bridge.intake.intake.Intake.note_gap", lambda *_: None)
        await home.start()
        await home.until(lambda: answers)
        await home.stop()
    await home.start()
    await home.until(lambda: house.told)
    assert (answers, house.told, house.status("leak")) == ([False], [GAP], "unknown")


async def test_a_long_reboot_with_a_late_broker_that_forgets_is_one_notice(home, house):
    await house.start()
    await home.stop()
    house.gateway.stop()
    home.broker.stop()
    await home.clock.advance("130s")
    await home.start(connected=False)
    await home.advance("20s")
    assert house.told == []
    home.broker.start()
    await home.until(lambda: house.told)
    house.gateway.start()
    await house.wait("3h")
    assert (house.told, house.status("leak")) == ([GAP], "ok")
    assert all(words in house.last["message"] for words in ("was not running", "the broker did not keep it"))


@pytest.mark.parametrize(("qos", "retain", "status"), [(0, False, "unknown"), (0, True, "ok"), (1, False, "ok")])
async def test_an_urgent_topic_is_in_doubt_after_a_gap_only_if_the_broker_could_not_keep_it(
    mosquitto, home, broker, qos, retain, status
):
    checks = "[{name: a, watch: {x: pump}, when: x, priority: urgent}, {name: b, watch: {x: fan}, when: x}]"
    await home.start(f"heartbeat: {{tasks: {checks}}}")
    sensor = broker.client()
    for topic in ("/pump", "/fan"):
        sensor.publish(topic, "off", qos=qos, retain=retain)
    await home.until(lambda: home.features.checks.state_of("b")["status"] == "ok")
    await home.restart()
    await home.publish("other", "")
    await home.advance("3h")
    assert ([home.features.checks.state_of(each)["status"] for each in "ab"], home.on("notify/+")) == (
        [status, "ok"],
        [],
    )


@pytest.mark.parametrize(
    ("is_heard_again", "doubt"),
    [(False, " This may be out of date, because a message from the sensor may have been lost."), (True, "")],
)
async def test_an_alert_says_when_its_wait_had_a_gap_that_may_have_hidden_the_end(home, house, is_heard_again, doubt):
    await house.start({"Door": models.CONTACT})
    await home.ask("suggestion/accept", id="door-open")
    await house.report("Door", contact=False)
    await house.wait("5m")
    await home.restart(down_for="20s")
    if is_heard_again:
        await house.report("Door", battery=80)
    await house.wait("11m")
    assert [each["message"] for each in home.notifications()] == [f"Door has been left open.{doubt}"]


@pytest.mark.parametrize("ending", ["", ", clear_when: t < -15"])
async def test_a_restart_does_not_take_back_the_answer_to_a_problem_that_goes_on(mosquitto, home, broker, ending):
    check = f"name: a, watch: {{t: freezer}}, when: t > -12, priority: urgent{ending}"
    await home.start(f"heartbeat: {{tasks: [{{{check}}}]}}")
    broker.client().publish("/freezer", "-9", qos=0)
    await home.until(home.notifications)
    await home.ask("check/ack", id="a")
    await home.restart()
    await home.publish("other", "")
    assert (await home.ask("value/list"))["values"][0]["in_doubt"]
    await home.publish("freezer", -8)
    assert not (await home.ask("value/list"))["values"][0]["in_doubt"]
    [alert] = home.features.checks.state_of("a")["alerts"]
    assert (alert["acknowledged"], [each["kind"] for each in home.notifications()]) == (True, ["alert"])


async def test_a_wait_that_runs_on_a_value_in_doubt_is_not_ok_and_still_ends_in_its_alert(home, house):
    await house.start({"Freezer": models.CLIMATE})
    await home.ask("suggestion/accept", id="freezer")
    await house.report("Freezer", temperature=-5)
    await house.wait("5m")
    assert house.status("freezer") == "ok"
    await home.restart(down_for="20s")
    await house.wait("5m")
    assert house.status("freezer") == "unknown"
    await house.wait("21m")
    assert (house.status("freezer"), house.told) == ("alert", ["alert check.freezer"])
