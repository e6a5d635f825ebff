import json

import pytest
from paho.mqtt import publish

from bridge.config.load import load_config
from bridge.config.mistakes import ConfigError
from tests.support.zigbee import BATTERY, LEAK, TEMPERATURE, address, binary, device

DEVICES = "devices: {zigbee2mqtt: z}\n"
CHECKS = """
heartbeat:
  tasks:
    - {name: leak, watch: {all: {type: leak}}, for_each: all, when: value, message: 'Water at {{ label }}{{ area }}'}
    - {name: warm, watch: {t: {type: temperature, device: freezer}}, when: t > -12}
"""
OFFLINE = "    - {name: offline, watch: {all: {type: online}}, for_each: all, when: not value}\n"
SINK = device(1, "Kitchen/sink {{ 1 }}", LEAK, BATTERY)
FREEZER = device(2, "Freezer", TEMPERATURE)
AT_SINK = f"z/{SINK['friendly_name']}"


async def pair(home, *entries):
    await home.publish("z/bridge/devices", list(entries), retain=True)
    await home.until(lambda: not home.features.devices._gateways["z"]._list_reader)
    await home.settle()


async def start(home, config=CHECKS):
    await home.start(DEVICES + config)
    await pair(home, SINK, FREEZER)
    await home.publish(AT_SINK, {"water_leak": False, "battery": 90})
    await home.publish("z/Freezer", {"temperature": -18}, retain=True)


def told(home, check):
    return [each["kind"] for each in home.notifications(check=check)]


def status(home, check):
    return home.features.checks.state_of(check)["status"]


async def test_a_leak_keeps_its_alert_through_a_renaming_and_a_restart_and_ends_with_its_device(home):
    await start(home)
    assert (status(home, "leak"), status(home, "warm")) == ("ok", "ok")
    await home.publish(AT_SINK, {"water_leak": True})
    [alert] = home.notifications(check="leak")
    assert (alert["key"], alert["message"]) == (address(1), "Water at Kitchen/sink {{ 1 }}")
    await home.publish(AT_SINK, "")
    await pair(home, SINK | {"friendly_name": "Sink"}, FREEZER)
    await home.publish("z/Sink", {"battery": 80})
    await home.restart()
    await home.advance("1m")
    assert (told(home, "leak"), status(home, "leak")) == (["alert"], "alert")
    await pair(home, FREEZER)
    await home.publish("z/bridge/response/device/remove", {"status": "ok", "data": {"id": "Sink"}})
    assert told(home, "leak") == ["alert", "resolved"]


async def test_a_leak_from_a_device_in_no_list_is_told_at_once_and_only_once(home):
    await home.start(DEVICES + CHECKS)
    await home.advance("5m")
    await home.publish(AT_SINK, {"water_leak": True})
    assert told(home, "leak") == ["alert"]
    await home.publish("z/Freezer", {"temperature": -5})
    await pair(home, SINK, FREEZER)
    assert (told(home, "leak"), told(home, "warm")) == (["alert"], ["alert"])
    await home.publish(AT_SINK, {"water_leak": False})
    assert told(home, "leak") == ["alert", "resolved"]


async def test_a_leak_that_the_broker_queued_is_told_after_a_restart(home):
    await start(home)
    await home.stop()
    client = home.broker.client("none")
    for wet in (True, False):
        client.publish(f"/{AT_SINK}", json.dumps({"water_leak": wet}))
    await home.start()
    await home.until(lambda: told(home, "leak") == ["alert", "resolved"])


async def test_an_old_retained_value_does_not_end_an_alert(home):
    await start(home)
    await home.publish("z/Freezer", {"temperature": -4})
    await home.until(lambda: any(each.last_retained for each in home.features.checks.intake.values.readings.values()))
    await home.restart()
    await home.publish("z/other", {})
    assert (told(home, "warm"), status(home, "warm")) == (["alert"], "alert")


async def test_a_retained_state_does_not_overtake_the_brokers_queue(mosquitto, home, broker):
    await start(home)
    await home.stop()
    wet, dry = ((AT_SINK, json.dumps({"water_leak": state}), 1, True) for state in (True, False))
    others = [("z/Freezer", '{"temperature": -18}', 1, False)] * 500
    publish.multiple([wet, *others, wet, dry], hostname="127.0.0.1", port=broker.port)
    await home.start()
    await home.publish("z/other", {})
    assert told(home, "leak") == ["alert", "resolved"]


async def test_a_safety_sensor_that_was_never_heard_or_is_offline_is_told_of(home):
    await start(home, CHECKS + OFFLINE)
    await pair(home, SINK, FREEZER, device(3, "Cellar", LEAK))
    await home.publish(f"{AT_SINK}/availability", {"state": "offline"})
    assert [each["key"] for each in home.notifications(check="offline")] == [address(1)]
    await home.advance("61m")
    [failure] = home.problem_notices()
    assert ("the state of Cellar" in failure["message"], told(home, "leak"), status(home, "leak")) == (
        True,
        [],
        "unknown",
    )
    await home.publish(AT_SINK, {"water_leak": True})
    assert "alert" in told(home, "leak")


async def test_a_silent_device_goes_offline_and_a_resent_state_does_not_revive_it(home):
    await start(home, "heartbeat:\n  every: 12h\n  tasks:\n" + OFFLINE)
    await home.advance("24h")
    await home.publish("z/Freezer", {"temperature": -19})
    await home.advance("62m")
    assert [each["key"] for each in home.notifications(check="offline")] == [address(1)]
    await home.publish("z/bridge/state", {"state": "online"})
    await home.publish(AT_SINK, {"water_leak": False, "battery": 90})
    assert told(home, "offline") == ["alert"]
    await home.publish(AT_SINK, {"water_leak": False, "battery": 89})
    assert told(home, "offline") == ["alert", "resolved"]


async def test_a_silent_thermometer_on_mains_is_online_only_while_its_gateway_pings_it(home):
    await home.start(DEVICES + "heartbeat:\n  every: 12h\n  tasks:\n" + OFFLINE)
    await pair(
        home,
        *(device(n, name, TEMPERATURE, power_source="Mains (single phase)") for n, name in ((1, "Pinged"), (2, "Not"))),
    )
    await home.publish("z/Pinged/availability", {"state": "online"})
    await home.advance("26h")
    assert [each["key"] for each in home.notifications(check="offline")] == [address(2)]


async def test_devices_of_a_retained_list_are_online_from_the_first_start(home):
    home.broker.client("none").publish("/z/bridge/devices", json.dumps([SINK]), retain=True)
    await home.start(DEVICES + CHECKS + OFFLINE)
    await home.until(lambda: status(home, "offline") == "ok")


async def test_an_offline_gateway_is_one_problem(home):
    await start(home, CHECKS + OFFLINE)
    await home.publish("z/bridge/state", {"state": "offline"})
    await home.advance("2h")
    assert {status(home, check) for check in ("leak", "warm", "offline")} == {"unknown"}
    assert home.notifications() == []
    [failure] = home.problem_notices()
    assert "Zigbee2MQTT (z) is offline" in failure["message"]
    await home.publish("z/bridge/state", {"state": "online"})
    assert {status(home, check) for check in ("leak", "warm", "offline")} == {"ok"}


async def test_a_malformed_entry_costs_only_itself_and_a_broken_list_nothing(home):
    await start(home)
    broken = device(3, "Broken") | {"definition": {"exposes": 5}}
    left_out = [device(4, "Off", LEAK, disabled=True), device(5, "Coordinator", type="Coordinator")]
    await pair(home, 7, SINK, broken, FREEZER, *left_out, device(6, "a+b", binary("window")))
    assert "entry 1 has no ieee_address" in home.core.problems.get("devices:z/").message
    assert "Broken has a definition" in home.core.problems.get("devices:z/").message
    await home.publish("z/Off", {"water_leak": True})
    await home.publish("z/bridge/devices", '[{"ieee')
    listed = (await home.ask("device/list"))["devices"]
    assert [(each["name"], each["checks"], each["uncovered"], each["guessed_types"]) for each in listed] == [
        ("a+b", [], ["online"], ["open"]),
        ("Freezer", ["warm"], ["online"], []),
        (SINK["friendly_name"], ["leak"], ["battery", "battery_low", "online"], []),
    ]
    assert told(home, "leak") == []


async def test_a_check_by_topic_covers_a_device(home):
    check = "{name: c, watch: {b: {topic: 'z/#', field: battery}}, for_each: b, when: value < 9}"
    await start(
        home,
        f"heartbeat: {{tasks: [{check}]}}",
    )
    listed = (await home.ask("device/list"))["devices"]
    assert [(each["checks"], each["online"]) for each in listed] == [([], True), (["c"], True)]
    assert listed[1]["uncovered"] == ["leak", "online"]


async def test_a_check_that_comes_later_has_the_values_and_one_of_an_absent_device_says_so(home):
    await start(home, "")
    await home.publish("z/Freezer", {"temperature": -4})
    await home.reload(DEVICES + CHECKS + "    - {name: x, watch: {t: {type: co2, device: Attic}}, when: t > 9}")
    await home.advance("5s")
    assert status(home, "warm") == "alert"
    assert "there is no device 'Attic' with the type co2" in home.features.checks.state_of("x")["message"]


@pytest.mark.parametrize(
    ("config", "mistake"),
    [
        ("devices: {homeassistant: true}", "needs 'url' and 'token'"),
        ("devices: {zigbee2mqtt: true}", "base topic"),
        ("temperature_unit: K", "°C or °F"),
        (CHECKS.replace("type: leak", "type: leak, field: x"), "does not go with 'type'"),
        (CHECKS.replace("type: leak", "topic: 'z/#', area: x"), "goes only with 'type'"),
        (CHECKS.replace("type: leak", "type: leak, same_area: true"), "needs a `for_each` over another watch"),
        (CHECKS.replace("device: freezer", "device: freezer, same_area: true"), "not with 'device'"),
    ],
)
def test_mistakes_are_named(home, config, mistake):
    home.configure(config)
    with pytest.raises(ConfigError, match=mistake):
        load_config(home.config_path)
