"""The channels `phones` and `speak`, people and drills."""

import base64
from types import SimpleNamespace

import pytest

from bridge.channels.phones import MAX_NEWS_SHOWN
from tests.e2e.homeassistant.hass import BROKER_PORT, URL, until
from tests.support.receivers import Receiver
from tests.support.zigbee2mqtt import Zigbee2MQTT

PHONES = {"default": {"phones": "all"}}
AWAY = "not connected to local push"


@pytest.fixture
def family(hass, new_phone):
    """Two phones on local push, and a tablet that is away."""
    hass.expected.append(AWAY)
    return new_phone("Pixel 9").connect(), new_phone("Sam’s iPhone", maker="Apple").connect(), new_phone("Tablet")


@pytest.fixture
def gadgets(hass):
    entry = hass.post("/api/config/config_entries/flow", {"handler": "gadgets"})["result"]["entry_id"]
    hass.remove_later(f"/api/config/config_entries/entry/{entry}")
    hass.shows("media_player.hall", "idle")


def titles(card):
    return [each["title"] for each in card["data"].get("actions", ())]


def problems(bridge):
    return {each["id"]: each["message"] for each in bridge.request("bridge/problems")["data"]["problems"]}


def say(bridge, *phones, text="That is all."):
    """Returns once each phone has a message that was sent after all others."""
    bridge.request("job/add", id="marker", schedule="manual", message=text)
    bridge.run("marker")
    for phone in phones:
        phone.card_with(text)
    bridge.request("job/remove", id="marker")


def test_from_init_to_a_tap_with_nothing_edited(hass, bridges, family, tmp_path):
    pixel, iphone, _ = family
    bridge, gateway = bridges("heartbeat2mqtt"), Zigbee2MQTT(tmp_path / "gateway", SimpleNamespace(port=BROKER_PORT))
    try:
        gateway.start({"Hall": "smoke"})
        flags = ["--broker", f"127.0.0.1:{BROKER_PORT}", "--zigbee2mqtt", "zigbee2mqtt", "--accept-essentials"]
        done = bridge.command("init", *flags, "--homeassistant", URL, "--token", hass.token, "--phones")
        assert done.returncode == 0, done.stdout + done.stderr
        bridge.launch()
        until(lambda: gateway.options("Hall").get("retain"))
        gateway.report("Hall", alarm=True)

        for phone in (pixel, iphone):
            card = phone.card_with("Smoke at Hall!")
            assert (card["data"]["priority"], card["data"]["push"]["interruption-level"]) == ("high", "critical")
            assert titles(card) == ["Acknowledge", "Snooze 4h"]
        pixel.tap(pixel.card_with("Smoke at Hall!"), "Acknowledge")
        answered = iphone.card_with("Acknowledged by Test (Pixel 9).")
        assert (titles(answered), answered["data"]["tag"]) == ([], card["data"]["tag"])
        assert bridge.alerts("smoke")[0]["acknowledged"]
        say(bridge, pixel, iphone)
        assert pixel.alarms() == iphone.alarms() == ["Smoke at Hall!"]
        assert "channel:default" not in problems(bridge)
    finally:
        gateway.stop()
    config = (bridge.folder / "config.yaml").read_text()
    assert all(line in config for line in ('timezone: "Europe/Berlin"', "latitude: 52.5", "person: person.test"))


def test_a_tablet_that_is_away_repeats_nothing_and_is_spared_what_is_over(hass, bridge, family):
    pixel, iphone, tablet = family
    bridge.start(channels=PHONES, notify={"blind_after": "1s"}, heartbeat=bridge.freezer(priority="urgent"))
    hass.use_blueprint(
        "automation/phone_notifications.yaml",
        phones=[pixel.device_id],
        notifications=bridge.entity("event.notification"),
    )
    bridge.set_freezer(-4)
    iphone.tap(iphone.card_with("-4"), "Snooze 4h")
    pixel.card_with("Snoozed by Test (Sam’s iPhone) until")
    bridge.request("check/unsnooze", id="freezer")
    until(lambda: [card for card in pixel.cards() if titles(card)])
    bridge.request("check/ack", id="freezer", by="Kim")
    pixel.card_with("Acknowledged by Kim.")
    until(lambda: sum(AWAY in line for line in hass.complaints()) >= 3)

    tablet.connect().card_with("Acknowledged by Kim.")
    assert (len(pixel.alarms()), tablet.alarms()) == (len(iphone.alarms()), [])
    assert len(pixel.alarms()) == len([each for each in bridge.said("notify/default") if each["check"]])
    assert problems(bridge) == {}
    assert not any(tablet.webhook_id.encode() in message.payload for message in bridge.heard)

    bridge.configure(channels=PHONES)
    until(lambda: not any(phone.cards() for phone in family))


def test_an_alarm_that_nobody_answered_leaves_a_note_and_its_buttons_say_that_it_is_over(bridge, phone):
    bridge.start(channels=PHONES, heartbeat=bridge.freezer(priority="urgent"))
    bridge.set_freezer(-4)
    old = phone.card_with("-4")
    bridge.set_freezer(-18)
    phone.card_with("This alert is over. It was: The freezer is at -4 °C.")
    assert len(phone.cards()) == len(phone.alarms()) == 1

    bridge.set_freezer(-3)
    phone.card_with("-3")
    phone.tap(old, "Acknowledge")
    until(lambda: "This alert is over." in [card["message"] for card in phone.cards()])
    assert not bridge.alerts()[0]["acknowledged"]


def test_a_button_runs_its_job_once_for_all_phones_and_the_picture_goes_along(hass, bridge, family, gadgets):
    pixel, iphone, _ = family
    hass.call("input_boolean.turn_on", entity_id="input_boolean.garage")
    toggle = {"schedule": "manual", "action": {"action": "input_boolean.toggle", "target": "input_boolean.garage"}}
    heartbeat = bridge.freezer(buttons=[{"title": "Close it", "run": "toggle"}], image="image.porch")
    bridge.start(channels=PHONES, heartbeat=heartbeat, jobs={"toggle": toggle})
    bridge.set_freezer(-4)
    card, other = pixel.card_with("-4"), iphone.card_with("-4")
    assert hass.web.get(card["data"]["image"]).content == b"a picture of the porch"
    picture = bridge.request("notification/image", id=bridge.said("notify/default")[0]["id"])["data"]
    assert base64.b64decode(picture["base64"]) == b"a picture of the porch"

    pixel.tap(card, "Close it")
    hass.shows("input_boolean.garage", "off")
    iphone.tap(other, "Close it")
    iphone.card_with("Test (Pixel 9) has pressed that already.")
    assert len(until(lambda: bridge.said("job/toggle/result"))) == 1


@pytest.mark.parametrize("relay", [None, "http://127.0.0.1:9/push"], ids=["no phone", "no relay"])
def test_what_reaches_no_phone_is_not_called_delivered(hass, bridge, new_phone, relay):
    hass.expected.append("[homeassistant.components.mobile_app.notify] Error sending notification to Pixel 9")
    if relay:
        new_phone("Pixel 9", relay=relay)
    bridge.start(channels=PHONES, notify={"blind_after": "1s"}, jobs={"hi": {"schedule": "manual", "message": "Hi"}})
    bridge.run("hi")
    assert ("relay" if relay else "no phone") in until(lambda: problems(bridge).get("channel:default"))
    assert bridge.request("job/history", id="hi")["data"]["runs"][0]["delivery"] == "pending"


def test_a_phone_that_is_added_later_gets_the_next_message_and_text_stays_text(bridge, phone, new_phone):
    bridge.start(channels=PHONES)
    say(bridge, phone, text="{{ 1 + 1 }}")
    late = new_phone("Late").connect()
    until(lambda: say(bridge, phone, text="command_dnd") or late.received())
    assert late.pushes[0]["message"] == "\u200bcommand_dnd"


def test_people_are_told_by_where_they_are(hass, bridge, family):
    pixel, iphone, _ = family
    people = {
        "kim": {"person": "person.kim", "deliver": "default:pixel_9"},
        "sam": {"person": "person.sam", "deliver": "default:Sam's iPhone"},
    }
    jobs = {which: {"schedule": "manual", "message": which, "deliver": f"people:{which}"} for which in ("home", "away")}
    for name, place in {"kim": "home", "sam": "Work"}.items():
        hass.set_state(f"person.{name}", place)
        hass.remove_later(f"/api/states/person.{name}")
    bridge.start(channels=PHONES, people=people, jobs=jobs)
    bridge.run("home")
    bridge.run("away")
    assert (pixel.next_push()["message"], iphone.next_push()["message"]) == ("home", "away")


def test_a_person_who_was_away_is_not_woken_by_what_another_has_answered(bridge, family):
    pixel, _, tablet = family
    people = {"kim": {"deliver": "default:pixel_9"}, "sam": {"deliver": "default:tablet"}}
    heartbeat = bridge.freezer(priority="urgent", deliver="people:all", remind="1s")
    bridge.start(channels=PHONES, people=people, heartbeat=heartbeat)
    bridge.set_freezer(-4)
    until(lambda: len(pixel.alarms()) >= 3)
    pixel.tap(pixel.card_with("-4"), "Acknowledge")
    pixel.card_with("Acknowledged by")
    tablet.connect().card_with("Acknowledged by")
    assert len(tablet.alarms()) <= 1  # the last reminder may have been on its way


def test_a_phone_that_is_meant_twice_is_told_once(bridge, family):
    pixel, iphone, _ = family
    deliver = ["default", "default:pixel_9", "default:Sam's iPhone"]
    bridge.start(channels=PHONES, heartbeat=bridge.freezer(priority="urgent", deliver=deliver))
    say(bridge, pixel, iphone, text="Connected.")
    bridge.set_freezer(-4)
    until(lambda: bridge.alerts() and pixel.alarms() and iphone.alarms())
    say(bridge, pixel, iphone)
    assert len(pixel.alarms()) == len(iphone.alarms()) == 1


def test_an_alarm_for_the_only_person_goes_another_way_if_the_phone_is_away(hass, bridge, new_phone):
    hass.expected.append(AWAY)
    new_phone("Tablet")
    with Receiver() as receiver:
        channels = PHONES | {"hook": {"webhook": receiver.url}}
        bridge.start(channels=channels, heartbeat=bridge.freezer(priority="urgent", deliver="default:tablet"))
        bridge.set_freezer(-4)
        assert until(receiver.taken) == ["The freezer is at -4 °C."]


def test_news_replaces_no_other_news_until_the_screen_is_full(bridge, phone):
    door = {"name": "Door", "watch": {"who": "door"}, "when": "who", "tell": "each", "message": "{{ who }}"}
    bridge.start(channels=PHONES, heartbeat={"tasks": [door]})
    visitors = [f"Visitor {number}." for number in range(MAX_NEWS_SHOWN + 1)]
    for visitor in visitors:
        bridge.publish("door", visitor)
    until(lambda: len(phone.received()) == len(visitors))
    assert phone.cards()[1:] == phone.pushes[1:-1]
    assert phone.cards()[0] == phone.pushes[-1]


def test_doctor_warns_of_a_person_whose_phone_is_gone(bridge, phone):
    bridge.configure(channels=PHONES, people={"kim": {"deliver": "default:old_phone"}})
    assert "Correct people.kim.deliver." in bridge.command("doctor").stdout


def test_doctor_warns_of_a_phone_that_misses_the_test(bridge, family):
    bridge.configure(channels=PHONES)
    assert "Check that each phone is on" in " ".join(bridge.command("doctor", "--send-test").stdout.split())


def test_a_satellite_and_a_media_player_speak(hass, bridge, gadgets):
    hass.expected.append("ID3 tag error")  # the rig's voice makes no real sound
    channels = {
        "kitchen": {"speak": "assist_satellite.kitchen"},
        "hall": {"speak": "media_player.hall", "tts": "tts.voice"},
    }
    jobs = {name: {"schedule": "manual", "message": f"Hello, {name}", "deliver": name} for name in channels}
    bridge.start(channels=channels, jobs=jobs)
    for name in channels:
        bridge.run(name)
        hass.shows("gadgets.said", f"Hello, {name}")


def test_a_home_with_no_broker_gets_its_test_alarm_and_its_drill(hass, bridge, phone):
    flags = ["--homeassistant", URL, "--token", hass.token, "--test-alarm", "--drill"]
    with bridge.spawn("init", *flags) as init:
        phone.tap(phone.card_with("This is a test alarm"), "Acknowledge")
        assert "Acknowledged by Test" in init.communicate(timeout=60)[0]
    assert init.returncode == 0
    assert (len(phone.alarms()), [card for card in phone.cards() if titles(card)]) == (1, [])
    assert "drill: 10m" in (bridge.folder / "jobs.d/drill.yaml").read_text()
