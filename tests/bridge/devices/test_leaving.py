"""Only the owner makes a device go away."""

import pytest

from tests.support import zigbee_models as models
from tests.support.zigbee import device

LEAK_ALERT, OFFLINE_ALERT = "alert check.leak", "alert check.offline"


async def test_a_wet_sensor_that_drops_off_keeps_its_alert_and_is_told_of_once(home, house):
    await house.start()
    await house.report("Sink", water_leak=True)
    await home.ask("check/ack", id="leak")
    house.gateway.leave("Sink")
    await house.wait("3h")
    await home.restart()
    await house.wait("3h")
    assert (house.told, (await house.listed())["Sink"]) == ([LEAK_ALERT, OFFLINE_ALERT], "left")
    assert home.features.checks.state_of("leak")["open_alerts"] == 1

    house.gateway.join("Sink")
    await house.report("Sink", water_leak=False)
    await house.wait("11m")
    assert house.told[2:] == ["resolved check.leak", "resolved check.offline"]


@pytest.mark.parametrize("loss", ["no definition", "only the coordinator", "missing"])
async def test_what_a_device_still_sends_counts_after_it_has_left(home, house, loss):
    await house.start({"Hall": models.SMOKE_ALARM})
    lists = {
        "no definition": [device(1, "Hall", definition=None)],
        "only the coordinator": [device(9, "Coordinator", type="Coordinator")],
        "missing": [models.LAMP.entry(2, "Lamp")],
    }
    await home.publish("zigbee2mqtt/bridge/devices", lists[loss], retain=True)
    await house.wait("2h")
    assert (house.told, house.status("smoke")) == ([OFFLINE_ALERT], "unknown")
    await house.report("Hall", smoke=True)
    assert (house.told[1:], house.last["priority"]) == (["alert check.smoke"], "urgent")


async def test_a_typo_in_the_base_topic_is_one_problem_and_ends_no_alert(home, house):
    await house.start()
    await house.report("Sink", water_leak=True)
    await home.ask("check/ack", id="leak")
    await home.reload("devices: {zigbee2mqtt: zigbe2mqtt}")
    await house.wait("2h")
    assert (house.told[1:], house.status("smoke")) == (["failure problem.zigbee2mqtt:zigbe2mqtt"], "unknown")
    await home.reload("devices: {zigbee2mqtt: zigbee2mqtt}")
    await house.wait("1h")
    assert set((await house.listed()).values()) == {"online"}
    assert ({each.split()[0] for each in house.told[2:]}, house.status("leak")) == ({"recovery"}, "alert")


async def test_without_any_gateway_only_the_safety_devices_stay(home, house):
    await house.start()
    await house.report("Sink", water_leak=True)
    await home.reload("")
    await home.advance("2m")
    assert (await house.listed(), house.told) == ({"Sink": "left", "Hall": "left"}, [LEAK_ALERT])
    assert house.status("smoke") == "unknown"


@pytest.mark.parametrize("how", ["removed", "removed during a stop", "forgotten"])
async def test_a_device_goes_with_its_alert_when_its_owner_says_so(home, house, how):
    await house.start()
    await house.report("Sink", water_leak=True)
    if how == "removed":
        house.gateway.remove("Sink")
    elif how == "forgotten":
        assert "still lists Sink" in await home.refusal("device/forget", id="sink")
        house.gateway.leave("Sink")
        await house.settle()
        assert (await home.ask("device/forget", id="sink"))["name"] == "Sink"
    else:
        await home.stop()
        house.gateway.remove("Sink")
        house.gateway.start()
        await home.start()
    await house.wait("20m")
    assert (house.told, "Sink" in await house.listed()) == ([LEAK_ALERT, "resolved check.leak"], False)
    assert "is gone" in house.last["message"]


async def test_a_gateway_that_has_lost_all_its_settings_has_removed_nothing(home, house):
    await house.start()
    await home.publish("zigbee2mqtt/bridge/devices", [], retain=True)
    await home.publish("zigbee2mqtt/bridge/info", {"config": {"devices": {}}}, retain=True)
    await house.settle()
    assert list((await house.listed()).values()) == ["left"] * 4


async def test_a_leak_from_a_device_that_was_renamed_during_a_stop_is_one_alert_under_its_id(home, house):
    await house.start()
    await home.stop()
    house.gateway.rename("Sink", "Kitchen/sink")
    house.gateway.report("Kitchen/sink", water_leak=True)
    house.gateway.sync()
    await home.start()
    await house.wait("1m")
    assert (house.told, house.last["key"]) == ([LEAK_ALERT], house.gateway.device("Kitchen/sink").address)
    assert len(await house.listed()) == 4


async def test_an_edit_of_a_check_by_type_leaves_its_alert_and_its_steps_alone(home, house):
    check = "{{name: c, watch: {{all: {{type: leak}}}}, for_each: all, when: {}, escalate: [{{run: valve}}]}}"
    config = (
        "devices: {{zigbee2mqtt: zigbee2mqtt}}\njobs: {{valve: {{schedule: manual, message: Shut, notify: never}}}}"
    )
    config += "\nheartbeat: {{tasks: [" + check + "]}}"
    await house.start(accepted=["smoke"])
    await home.reload(config.format("value"))
    await house.report("Sink", water_leak=True)
    await home.reload(config.format("value == true"))
    house.gateway.leave("Sink")
    await house.settle()
    await home.reload(config.format("value != false"))
    await house.wait("1m")
    assert (house.told, len(home.results("valve"))) == (["alert check.c"], 1)
    assert home.features.checks.state_of("c")["open_alerts"] == 1
