"""When a device counts as offline, and how often that is told."""

import pytest

from tests.support import zigbee_models as models

OFFLINE_ALERT = "alert check.offline"


async def keep_alive(house, hours, *names):
    for _ in range(hours // 6):
        for name in names:
            house.gateway.report(name, battery=87)
        await house.wait("6h")


@pytest.mark.parametrize("availability", [False, True])
async def test_a_lamp_and_a_button_that_nobody_touches_are_online(house, availability):
    await house.start(availability=availability)
    await keep_alive(house, 54, "Sink", "Hall")
    assert (house.told, set((await house.listed()).values())) == ([], {"online"})


async def test_a_device_on_dc_is_online_for_as_long_as_it_answers_the_pings(house):
    await house.start({"Air": models.CLIMATE._replace(power_source="DC Source")}, availability=True)
    await house.wait("26h")
    assert (house.told, await house.listed()) == ([], {"Air": "online"})


@pytest.mark.parametrize(
    "resend", ["restart", "crash", "restart during a stop", "cache twice", "home assistant", "rename"]
)
async def test_a_dead_smoke_alarm_is_one_message_and_no_cache_revives_it(home, house, resend):
    await house.start(homeassistant=True)
    await keep_alive(house, 30, "Sink")
    heard = (await house.listed("heard"))["Hall"]
    for number in range(2):
        if resend == "home assistant":
            await house.zigbee.hear_home_assistant_start()
        elif resend == "rename":
            house.gateway.rename(house.gateway.device(f"0x{2:016x}").name, ["Stairs", "Hall"][number])
        elif resend == "cache twice":  # as it does after a retained birth message
            house.gateway.start()
            house.gateway._publish_cache()
        elif resend == "restart during a stop":
            await home.stop()
            house.gateway.start()
            await home.start()
        else:
            house.gateway.kill() if resend == "crash" else house.gateway.stop()
            house.gateway.start()
        await house.wait("2h")
    told = [OFFLINE_ALERT, *["failure problem.gap"] * 2 * (resend == "crash")]
    assert (house.told, house.status("smoke")) == (told, "unknown")
    assert ((await house.listed())["Hall"], (await house.listed("heard"))["Hall"]) == ("offline", heard)
    await house.report("Hall", battery=87)
    await house.wait("11m")
    assert (house.told[len(told) :], house.status("smoke")) == (["resolved check.offline"], "ok")


async def test_without_the_offline_check_the_most_urgent_check_tells_and_not_as_urgent(house):
    await house.start(accepted=["batteries", "leak", "smoke"])
    await keep_alive(house, 30, "Sink")
    assert (house.told, house.last["priority"]) == (["failure unknown.smoke"], "normal")
    await house.report("Hall", battery=87)
    assert (house.told[1:], house.last["priority"]) == (["recovery unknown.smoke"], "normal")


async def test_one_dead_topic_is_one_message_for_each_set_of_recipients(home):
    check = "{{name: {}, watch: {{x: {{topic: attic, field: {}, stale_after: 1h}}}}, when: x > 90, deliver: {}}}"
    checks = [check.format(*each) for each in (("a", "t", "me"), ("b", "h", "me"), ("c", "t", "partner"))]
    await home.start(f"heartbeat: {{tasks: [{', '.join(checks)}]}}")
    await home.publish("attic", {"t": 20, "h": 50})
    await home.advance("5h")
    await home.restart()
    await home.advance("5h")
    assert [each["channel"] for each in home.notifications()] == ["me", "partner"]


async def test_all_safety_sensors_that_have_not_reported_are_one_message_and_their_reports_none(home, house):
    silent = {"Sink": models.LEAK_SENSOR, "Hall": models.SMOKE_ALARM}
    await house.start({"Lamp": models.LAMP} | silent, silent=silent)
    await house.wait("2h")
    await home.restart()
    await house.wait("2h")
    assert (house.told, "Hall and Sink" in house.last["message"]) == (["failure problem.unheard"], True)
    assert (await house.listed(), house.status("leak")) == (
        {"Lamp": "online"} | dict.fromkeys(silent, "unheard"),
        "unknown",
    )
    assert (await house.listed("heard"))["Lamp"]
    for name, model in silent.items():
        await house.report(name, **model.state)
    assert (len(house.told), house.status("leak"), house.status("smoke")) == (1, "ok", "ok")


async def test_a_gateway_that_is_up_only_for_moments_is_one_problem(house):
    await house.start()
    for _ in range(12):
        house.gateway.stop()
        await house.wait("100s")
        status = house.status("batteries")
        house.gateway.start()
        await house.wait("5s")
    assert (house.told, status) == (["failure problem.zigbee2mqtt:zigbee2mqtt"], "unknown")
    await house.wait("11m")
    assert house.told[1:] == ["recovery problem.zigbee2mqtt:zigbee2mqtt"]


async def test_restarts_that_lie_apart_do_not_add_up(house):
    await house.start()
    for _ in range(3):
        house.gateway.stop()
        await house.wait("100s")
        house.gateway.start()
        await house.wait("11m")
    assert house.told == []


async def test_a_gateway_that_died_with_a_broker_that_forgets_is_a_problem(house):
    await house.start()
    await house.restart_broker(persistent=False, meanwhile=house.gateway.kill)
    await house.wait("3m")
    assert ("failure problem.zigbee2mqtt:zigbee2mqtt" in house.told, house.status("offline")) == (True, "unknown")
