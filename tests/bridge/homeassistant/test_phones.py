"""What phones, speech and people do over hours and days. tests/e2e/homeassistant has them in the real one."""

import pytest

from bridge.channels import phones
from tests.support.receivers import Receiver, deliveries_settle, delivery, pass_time, say

PHONES = "channels: {default: {phones: all}}\n"
SMOKE = "heartbeat: {tasks: [{name: Smoke, watch: {x: z/x}, when: x, message: Smoke!, priority: urgent}]}\n"


async def test_urgent_pushes_keep_a_reserve_of_the_days_limit(home, hass, monkeypatch):
    monkeypatch.setattr(phones, "MAX_PUSHES_A_DAY", 2)
    await home.start(hass.section + PHONES + SMOKE)
    for text in ("One", "Two"):
        await say(home, text, "default")
    await home.restart()
    await say(home, "Three", "default")
    await home.publish("z/x", 1)
    await deliveries_settle(home)
    assert hass.pushes == ["One", "Two", "Smoke!"]
    await pass_time(home, "13h5m")
    assert "Three" in hass.pushes


async def test_an_alarm_while_home_assistant_is_down_arrives_later_and_its_outage_is_told_once(home, hass):
    await home.start(hass.section + PHONES + SMOKE.replace("{x: z/x}", "{x: z/x, lamp: light.porch}"))
    await say(home, "Hello", "default")
    hass.stop()
    await home.until(lambda: home.core.problems.get("homeassistant"))
    await home.publish("z/x", 1)
    await pass_time(home, "10m")
    assert home.core.problems.get("channel:default")
    hass.start()
    await home.until(lambda: len(hass.sockets) == 2 and not home.core.problems.get("homeassistant"))
    await home.until(lambda: home.features.channels.transports.get("default")._connection)
    await pass_time(home, "10m")
    assert hass.pushes.count("Smoke!") == 1
    assert list(home.core.problems) == []
    assert {each["tag"] for each in home.problem_notices()} == {"problem.homeassistant"}


async def test_only_what_is_urgent_is_said_in_the_quiet_hours(home, hass):
    hass.services["assist_satellite"] = {"announce": {}}
    hass.states["assist_satellite.hall"] = hass.state("idle")
    voice = "channels: {default: {speak: assist_satellite.hall}}\nnotify: {quiet_hours: 11:00-13:00}\n"
    await home.start(hass.section + voice + SMOKE)
    job = await say(home, "Bins", "default")
    await home.publish("z/x", 1)
    await deliveries_settle(home)
    assert [call["service_data"]["message"] for call in hass.calls] == ["Smoke!"]
    assert (await delivery(home, job))[0] == "skipped"


@pytest.mark.parametrize(
    ("kim", "sam", "which", "told"),
    [
        ("home", "Work", "home", ["kim"]),
        ("home", "Work", "away", ["sam"]),
        ("home", "home", "away", ["kim", "sam"]),
        ("unknown", "unavailable", "home", ["kim", "sam"]),
        ("home", "Work", "sam", ["sam"]),
        ("home", "Work", "all", ["kim", "sam"]),
        ("home", "Work", "nobody", ["kim", "sam"]),
    ],
)
async def test_people_are_told_by_their_place_and_everybody_is_if_that_would_be_nobody(
    home, hass, kim, sam, which, told
):
    hass.states |= {"person.kim": hass.state(kim), "person.sam": hass.state(sam)}
    people = ", ".join(f"{name}: {{person: person.{name}, deliver: 'default:{name}'}}" for name in ("kim", "sam"))
    await home.start(f"{hass.section}people: {{{people}}}")
    await say(home, "Bins", f"people:{which}")
    assert [each["to"] for each in home.notifications()] == told


async def test_a_channel_that_stands_in_for_a_hung_push_hears_an_end_that_came_meanwhile(home, hass):
    with Receiver() as mail:
        await home.start(
            f"{hass.section}channels: {{default: {{phones: all}}, mail: {{webhook: '{mail.url}'}}}}\n{SMOKE}"
        )
        await say(home, "Hello", "default")
        hass.hangs = True
        for value in (1, 0):
            await home.publish("z/x", value)
        await pass_time(home, "30s", hung=1)
        await home.until(lambda: len(mail.requests) == 2)
        assert mail.taken("kind") == ["alert", "resolved"]


@pytest.mark.parametrize("pager", ["", "pager: {webhook: 'http://127.0.0.1:1'}"], ids=["missing", "failing"])
async def test_an_end_that_clears_the_card_of_a_stand_in_goes_no_further(home, hass, pager):
    with Receiver() as mail:
        channels = f"channels: {{default: {{phones: all}}, mail: {{webhook: '{mail.url}'}}, {pager}}}\n"
        await home.start(hass.section + channels + SMOKE.replace("urgent", "urgent, deliver: pager"))
        await say(home, "Hello", "default")
        for value in (1, 0):
            await home.publish("z/x", value)
            await pass_time(home, "1m")
        assert {"Smoke!", "clear_notification"} <= set(hass.pushes)
        assert [each.json["kind"] for each in mail.requests if each.json["check"]] == []


async def test_an_alarm_whose_check_is_removed_is_not_called_over(home, hass):
    await home.start(hass.section + PHONES + SMOKE)
    await home.publish("z/x", 1)
    await deliveries_settle(home)
    await home.reload(hass.section + PHONES)
    await home.until(lambda: len(hass.pushes) == 3)
    assert hass.pushes[2] == "Its check is no longer in service, so the problem may still be there. It was: Smoke!"
