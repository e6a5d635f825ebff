"""A small home with the habits of real devices, and the mishaps that must not leave the bridge at `ok`."""

from datetime import timedelta

import pytest

from heartbeat.kinds.entity import ENTITY_LINK, observe_state
from tests.support import devices


def check(keys):
    return f"heartbeat: {{tasks: [{{name: c, {keys}}}]}}"


FREEZER = check("watch: {t: {topic: z/freezer, field: temperature}}, when: t > -12")
LEAKS = check("watch: {all: {topic: zigbee2mqtt/#, field: water_leak}}, for_each: all, when: value")
SILENT = check("watch: {all: {topic: zigbee2mqtt/#, field: battery}}, for_each: all, when: age(value) > 7200")


def told(home):
    return [(each["kind"], each["key"]) if each["key"] else each["kind"] for each in home.notifications()]


def state(home):
    return home.features.checks.state_of("c")


async def compared(home):
    """Until the bridge has learnt what the broker retains."""
    await home.until(lambda: not home.features.checks.comparison.is_comparing)


async def test_command_topics_and_the_gateways_own_are_no_devices(home):
    await home.start(check("watch: {all: {topic: zigbee2mqtt/#, field: battery}}, for_each: all, when: value < 15"))
    for topic in ("hall/get", "hall/set", "bridge/info", "bridge/response/device/options"):
        await home.publish(f"zigbee2mqtt/{topic}", {"battery": ""})
    await home.publish("zigbee2mqtt/Ground/hall", {"battery": 90})
    assert (state(home)["status"], state(home)["members"]) == ("ok", 1)


async def test_a_plus_that_passes_over_a_device_draws_a_warning(home):
    await home.start(check("watch: {all: {topic: z/+, field: water_leak}}, for_each: all, when: value"))
    await home.publish("z/Kitchen/sink", {"water_leak": False})
    ((warning,),) = [each["warnings"] for each in (await home.ask("check/list"))["checks"]]
    assert "passes over z/Kitchen/sink; write z/#" in warning


@pytest.mark.parametrize("last_seen", [{}, {"last_seen": "2027-01-11T11:00:00.000Z"}])
@pytest.mark.parametrize("resend", ["start", "hear_home_assistant_start"])
async def test_a_dead_sensor_stays_dead_when_its_state_is_sent_again(home, resend, last_seen):
    await home.start(SILENT)
    zigbee = devices.Zigbee2Mqtt(home, {"attic": {"battery": 50, **last_seen}}, homeassistant=True)
    await zigbee.start()
    await home.advance("3h")
    await getattr(zigbee, resend)()
    await home.advance("3h")
    assert told(home) == [("alert", "zigbee2mqtt/attic")]
    await zigbee.report("attic", battery=49)
    assert told(home)[1:] == [("resolved", "zigbee2mqtt/attic")]


@pytest.mark.parametrize("retained_before_the_start", [True, False])
@pytest.mark.parametrize("replay", ["reload", "restart"])
async def test_an_old_retained_message_does_not_end_an_alert(home, broker, replay, retained_before_the_start):
    if retained_before_the_start:
        broker.client().publish("/z/freezer", {"temperature": -18}, retain=True)
    await home.start(FREEZER)
    if not retained_before_the_start:
        await home.publish("z/freezer", {"temperature": -18}, retain=True)
    await home.publish("z/freezer", {"temperature": -4})
    await compared(home)
    await (
        home.restart()
        if replay == "restart"
        else home.reload(FREEZER.replace("temperature", "temperature, tolerance: 1"))
    )
    await home.publish("z/other", "")
    await home.advance("1m")
    assert (told(home), state(home)["status"]) == (["alert"], "alert")


async def test_a_retained_message_from_the_time_of_a_stop_counts_though_it_was_seen_before(home, broker):
    sensor = broker.client()
    sensor.publish("/zigbee2mqtt/sink", {"water_leak": True}, retain=True, qos=0)
    await home.start(LEAKS)
    await home.publish("zigbee2mqtt/sink", {"water_leak": False}, retain=True)
    await compared(home)
    await home.stop()
    sensor.publish("/zigbee2mqtt/sink", {"water_leak": True}, retain=True, qos=0)
    await home.start()
    assert [kind for kind, _ in told(home)] == ["alert", "resolved", "alert"]


@pytest.mark.parametrize("version", ["3.1.1", "5"])
async def test_a_brief_leak_during_a_restart_is_told_afterwards(home, broker, mosquitto, version):
    await home.start(f"mqtt: {{url: '{broker.url}', version: '{version}'}}\n{LEAKS}")
    await home.stop()
    sensor = broker.client()
    for wet in (True, False):
        sensor.publish("/zigbee2mqtt/sink", {"water_leak": wet})
    await home.start()
    assert [kind for kind, _ in told(home)] == ["alert", "resolved"]


@pytest.mark.parametrize(
    ("rule", "payload", "cure"),
    [
        ("v == 0", "None", "None"),
        ("v == 'offline'", {"state": "offline"}, "field: state"),
        ("v == 'open'", "true", "true"),
    ],
)
async def test_a_value_of_the_wrong_kind_is_unknown_and_names_the_watch(home, rule, payload, cure):
    await home.start(check(f'watch: {{v: z/x}}, when: "{rule}"'))
    await home.publish("z/x", payload)
    assert (
        state(home)["status"] == "unknown" and cure in state(home)["message"] and "Error" not in state(home)["message"]
    )


async def test_a_rule_that_can_never_be_true_draws_a_warning_with_the_value(home, caplog):
    await home.start(check("watch: {home: z/x}, when: not home"))
    await home.publish("z/x", "not_home")
    assert "not_home" in (await home.ask("check/list"))["checks"][0]["warnings"][0]
    await home.advance("2h")
    assert caplog.text.count("not_home") >= 1 and len([each for each in caplog.messages if each.startswith("c: ")]) == 1


@pytest.mark.parametrize("added_later", [False, True])
async def test_a_rule_on_a_missing_value_waits_for_the_retained_one(home, broker, added_later):
    broker.client().publish("/z/x", "1", retain=True)
    config = check("watch: {s: z/x}, when: s is undefined")
    await home.start("heartbeat:" if added_later else config)
    await home.reload(config)
    await home.until(lambda: state(home)["status"] == "ok")
    assert told(home) == []


async def test_the_alert_of_a_renamed_device_ends_and_opens_under_its_new_name(home):
    await home.start(LEAKS)
    zigbee = devices.Zigbee2Mqtt(home, {"0x01": {"water_leak": True}})
    await zigbee.start()
    await zigbee.rename("0x01", "sink")
    assert told(home)[1:] == [("resolved", "zigbee2mqtt/0x01"), ("alert", "zigbee2mqtt/sink")]
    assert "is gone" in home.notifications()[1]["message"]


async def test_rtl_433_gives_its_own_local_time(home):
    await home.start(
        check(
            "watch: {t: {topic: rtl_433/events, field: temperature_C, time_field: time, stale_after: 1h}}, when: t > 5"
        )
    )
    await home.publish("rtl_433/events", devices.rtl_433_event("2027-01-11 11:30:00", 3.5))
    await home.advance("29m")
    assert state(home)["status"] == "ok"
    await home.advance("1m")
    assert "stale" in state(home)["message"]


async def test_the_last_will_of_owntracks_leaves_the_battery_as_it_was(home):
    await home.start(check("watch: {b: {topic: owntracks/me/phone, field: batt, time_field: tst}}, when: b < 15"))
    await home.publish("owntracks/me/phone", devices.owntracks("location", 1799665200, batt=9))
    await home.publish("owntracks/me/phone", devices.owntracks("lwt", 1799660000))
    assert (told(home), state(home)["status"]) == (["alert"], "alert")


@pytest.mark.parametrize("gone", [devices.victron(None), ""])
async def test_a_victron_value_that_is_gone_closes_no_alert(home, gone):
    await home.start(check("watch: {soc: {topic: N/c0/battery/512/Soc, field: value}}, when: soc < 20"))
    for payload in (devices.victron(12.5), gone):
        await home.publish("N/c0/battery/512/Soc", payload)
    assert (told(home), state(home)["status"], state(home)["open_alerts"]) == (["alert"], "unknown", 1)


async def test_without_the_broker_all_checks_are_unknown_and_only_the_problem_is_told(home, broker):
    await home.start(FREEZER)
    await home.publish("z/freezer", {"temperature": -18})
    await home.advance("1m")
    broker.stop()
    await home.until(lambda: home.core.problems.get("broker") and home.core.broker.sees("z/freezer"))
    await home.advance("119s")
    assert state(home)["status"] == "ok"
    await home.advance("3d")
    assert (state(home)["status"], told(home)) == ("unknown", [])
    assert [each["kind"] for each in home.on("notify/+", tag="problem.broker")] == ["failure"]
    broker.start()
    await home.until(lambda: state(home)["status"] == "ok")
    assert told(home) == []


async def test_a_typo_in_a_checklist_does_not_cost_the_check_at_the_next_start(home):
    entry = "tasks:\n- name: leak\n  watch: {wet: z/leak}\n  when: wet\n  priority: urgent\n"
    home.write("workspace/HEARTBEAT.md", entry)
    await home.start("allow: {read: [z/#]}\nheartbeat:")
    await home.stop()
    home.write("workspace/HEARTBEAT.md", entry.replace("urgent", "urgnet"))
    await home.start()
    await home.publish("z/leak", "ON")
    await home.advance("3m")
    assert [each["priority"] for each in home.notifications(kind="alert")] == ["urgent"]
    assert "urgnet" in home.on("notify/+", kind="failure")[0]["message"]


async def test_a_boot_in_1970_and_a_later_sync_cause_no_alert(home):
    await home.start(SILENT)
    zigbee = devices.Zigbee2Mqtt(home, {name: {"battery": 50} for name in "abc"})
    await zigbee.start()
    await home.advance("1h")
    await zigbee.report("a", battery=48)
    await home.stop()
    since_1970 = timedelta(seconds=home.clock.now().timestamp() - 60)
    home.clock.jump(-since_1970)
    await home.start()
    await zigbee.report("a", battery=49)
    home.clock.jump(since_1970)
    await zigbee.report("b", battery=49)
    await home.advance("59m")
    assert told(home) == []
    await home.advance("1h")
    assert told(home) == [("alert", "zigbee2mqtt/c")]


async def test_a_value_that_was_heard_while_the_clock_was_ahead_still_goes_stale(home):
    await home.start(SILENT)
    home.clock.jump(timedelta(days=365))
    await home.publish("zigbee2mqtt/a", {"battery": 50})
    await home.stop()
    home.clock.jump(-timedelta(days=365))
    await home.start()
    await home.advance("121m")
    assert told(home) == [("alert", "zigbee2mqtt/a")]


async def test_a_snooze_shows_in_the_state_and_resume_ends_it(home):
    await home.start(FREEZER)
    assert (await home.ask("check/snooze", id="c", **{"for": "4h"}))["snoozed_until"] == "2027-01-11T16:00:00+01:00"
    assert (await home.ask("check/resume", id="c"))["snoozed_until"] is None
    await home.publish("z/freezer", {"temperature": -4})
    assert told(home) == ["alert"]


async def test_a_list_of_entities_and_a_duration_as_in_home_assistant_work(home):
    await home.start(
        check("watch: {d: {entity: [lock.a, lock.b]}}, for_each: d, when: value != 'locked', for: {minutes: 10}")
    )
    intake = home.features.checks.intake
    intake.set_sight({ENTITY_LINK: None})
    intake.take(observe_state("lock.a", "unlocked", None, home.clock.now()))
    await home.advance("10m")
    assert (told(home), [each["key"] for each in state(home)["unknown"]]) == ([("alert", "lock.a")], ["lock.b"])
