import pytest

from bridge.homeassistant import feature
from bridge.homeassistant.devices import REMEMBERED_EVENTS

CONFIG = """
jobs:
  one: {schedule: '@yearly', message: one}
  two: {schedule: '@yearly', message: two, remind: 1h}
heartbeat:
  tasks: [{name: Freezer, watch: {temp: freezer}, when: temp > -12, message: Too warm, remind: 1h}]
"""


@pytest.fixture
async def house(home):
    await home.start(CONFIG)
    await home.publish("freezer", "-18")
    await home.advance("5s")
    return home


def sent(home):
    return [event["message"] for event in home.on("homeassistant/event")]


async def says(home, status, **options):
    await home.publish("homeassistant/status", status, **options)


async def test_the_very_first_event_waits_for_its_entity_to_be_discovered(home):
    await home.start(CONFIG)
    await home.ask("job/run", id="one")
    assert (sent(home), len(home.notifications())) == ([], 1)
    await home.advance("5s")
    await home.restart()
    await home.ask("job/run", id="two")
    assert sent(home) == ["one", "two"]


async def test_events_wait_from_offline_to_online_and_keep_their_order(house):
    await says(house, "offline")
    for job in ("two", "one"):
        await house.ask("job/run", id=job)
    assert sent(house) == []
    await says(house, "online")
    assert sent(house) == ["two", "one"]
    assert [event["awaits_ack"] for event in house.on("homeassistant/event")] == [True, False]


async def test_a_waiting_event_survives_a_restart_of_the_bridge(house):
    await says(house, "offline")
    await house.ask("job/run", id="one")
    await house.restart()
    assert sent(house) == ["one"]


async def test_an_offline_that_no_online_follows_does_not_hold_events_for_ever(house):
    await says(house, "offline")
    await house.ask("job/run", id="one")
    await house.advance("10m")
    await house.ask("job/run", id="two")
    assert sent(house) == ["one", "two"]


async def test_a_retained_offline_holds_nothing(house):
    await says(house, "offline", retain=True)
    await house.restart()
    await house.ask("job/run", id="one")
    assert sent(house) == ["one"]


async def test_neither_sides_restart_replays_an_alert_that_has_arrived(house):
    await house.publish("freezer", "-5")
    await house.advance("2m")
    await house.restart()
    await says(house, "offline")
    await house.restart()
    await says(house, "online")
    assert sent(house) == ["Too warm"]


async def test_what_may_have_been_missed_is_sent_once_more_with_the_same_id(house):
    await house.ask("job/run", id="one")
    await house.advance("2m")
    await house.ask("job/run", id="two")
    for status in ("offline", "online", "offline", "online"):
        await says(house, status)
    _, first, again = house.on("homeassistant/event")
    assert (first["message"], again) == ("two", first)


async def test_no_more_are_sent_again_than_the_entity_remembers_and_none_older_than_a_day(house):
    for _ in range(REMEMBERED_EVENTS + 10):
        await house.ask("job/run", id="one")
    await house.restart()
    before = house.on("homeassistant/event")
    await says(house, "online")
    assert house.on("homeassistant/event")[len(before) :] == before[-REMEMBERED_EVENTS:]

    await house.ask("job/run", id="one")
    await house.restart(down_for="25h")
    await says(house, "online")
    assert sent(house).count("one") == 2 * REMEMBERED_EVENTS + 11


async def test_past_the_cap_the_oldest_waiting_event_is_sent_and_not_dropped(house, monkeypatch):
    monkeypatch.setattr(feature, "MAX_HELD", 2)
    await says(house, "offline")
    for job in ("two", "one", "one"):
        await house.ask("job/run", id=job)
    assert sent(house) == ["two"]


async def test_an_alert_and_its_three_reminders_share_one_tag(house):
    await house.publish("freezer", "-5")
    await house.advance("3h")
    told = house.on("homeassistant/event", check="freezer")
    assert [event["event_type"] for event in told] == ["alert", "reminder", "reminder", "reminder"]
    assert len({event["tag"] for event in told}) == 1
