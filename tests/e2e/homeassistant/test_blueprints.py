from datetime import UTC, datetime, timedelta

from tests.e2e.homeassistant.hass import show_card, until
from tests.e2e.homeassistant.house import NEVER


def send_to(hass, bridge, phone, **inputs):
    inputs |= {"phones": [phone.device_id], "notifications": bridge.entity("event.notification")}
    hass.use_blueprint("automation/phone_notifications.yaml", **inputs)


def test_an_urgent_alert_is_one_critical_card_on_the_phone_that_can_be_acknowledged_and_clears(hass, bridge, phone):
    bridge.start(heartbeat=bridge.freezer(priority="urgent", remind="1s"))
    send_to(hass, bridge, phone)
    bridge.set_freezer(-5)
    alert, *reminders = [phone.next_push() for _ in range(4)]
    assert (alert["title"], alert["message"]) == ("Freezer", "The freezer is at -5 °C.")
    assert alert["data"]["push"]["sound"]["critical"] == 1
    assert alert["data"]["channel"] == "alarm_stream"
    assert "ttl" not in alert["data"]
    assert {reminder["data"]["tag"] for reminder in reminders} == {alert["data"]["tag"]}

    phone.tap(alert, "Acknowledge")
    until(lambda: bridge.alerts()[0]["acknowledged"])
    bridge.set_freezer(-18)
    while (push := phone.next_push())["message"] != "clear_notification":
        pass
    assert push["data"]["tag"] == alert["data"]["tag"]


def test_snooze_on_the_phone_snoozes_only_the_alert_on_that_card(hass, bridge, phone):
    rooms = f"sensors/{bridge.base_topic}"
    check = {"name": "Damp", "watch": {"rooms": f"{rooms}/+"}, "for_each": "rooms", "when": "value > 70"}
    bridge.start(heartbeat={"tasks": [check | {"message": "{{ key }}"}]})
    send_to(hass, bridge, phone, snooze_hours=2)
    bridge.publish(f'{rooms}/Bob\'s "den" | {{{{ größe }}}} {"x" * 40}', 80)
    den = phone.next_push()
    bridge.publish(f"{rooms}/cellar", 80)
    cellar = phone.next_push()
    assert len(den["data"]["tag"].encode()) <= 64
    assert den["data"]["tag"] != cellar["data"]["tag"]
    assert "push" not in den["data"]

    phone.tap(den, "Snooze 2h")
    [snoozed] = until(lambda: [alert for alert in bridge.alerts("damp") if alert["snoozed_until"]])
    assert "den" in snoozed["key"]
    assert bridge.request("alert/history", id="damp")["data"]["events"][0]["by"] not in (None, "MQTT")
    assert round((datetime.fromisoformat(snoozed["snoozed_until"]) - datetime.now(UTC)) / timedelta(hours=1)) == 2


def test_a_reminding_job_is_done_from_the_phone_and_other_channels_stay_away(hass, bridge, phone):
    jobs = {
        "other": {"schedule": NEVER, "message": "Not for the phone.", "deliver": "nodered"},
        "price": {"schedule": NEVER, "message": "1.50"},
        "pills": {"schedule": NEVER, "message": "Take your pills.", "remind": "1h"},
    }
    bridge.start(jobs=jobs)
    send_to(hass, bridge, phone)
    for job in ("other", "price", "pills"):
        bridge.run(job)
    price, pills = phone.next_push(), phone.next_push()
    assert (price["message"], price["data"]["actions"]) == ("1.50", [])
    phone.tap(pills, "Done")
    [answer] = until(lambda: bridge.said("bridge/response/job/done"))
    assert (answer["status"], answer["data"]["id"]) == ("ok", "pills")


def test_a_removed_phone_keeps_nothing_from_the_next_and_a_push_waits_a_day(hass, bridge, phone, new_phone):
    removed = new_phone()
    texts = ["{{ 1 }} and {% raw %}", "None"]
    bridge.start(jobs={f"job{n}": {"schedule": NEVER, "message": text} for n, text in enumerate(texts)})
    inputs = {"phones": [removed.device_id, phone.device_id], "notifications": bridge.entity("event.notification")}
    hass.use_blueprint("automation/phone_notifications.yaml", **inputs)
    removed.remove()
    hass.expected.append("notify.mobile_app_none")
    bridge.run("job0")
    bridge.run("job1")
    pushes = [phone.next_push() for _ in texts]
    assert [push["message"] for push in pushes] == texts
    assert timedelta(milliseconds=pushes[0]["data"]["ttl"]) == timedelta(days=1)


def test_a_killed_bridge_is_told_once_and_so_is_its_return(hass, bridge):
    bridge.start(jobs={})
    hass.use_blueprint(
        "automation/bridge_offline.yaml",
        connection=bridge.entity("binary_sensor.connection"),
        after={"seconds": 1},
        offline=[*show_card("Mine: {{ message }}"), {"action": "notify.removed_phone"}],
        online=show_card("Back"),
    )
    hass.expected.append("notify.removed_phone")
    bridge.stop(kill=True)
    until(lambda: len(hass.cards()) == 2)
    card, mine = hass.card_texts()
    assert (card.startswith("heartbeat2mqtt is offline."), mine) == (True, f"Mine: {card}")
    bridge.start()
    until(lambda: "Back" in hass.card_texts())
    assert hass.card_texts() == [mine, "Back"]


def test_a_restart_of_the_bridge_is_not_told(hass, bridge):
    bridge.start(jobs={})
    connection = bridge.entity("binary_sensor.connection")
    automation = hass.use_blueprint("automation/bridge_offline.yaml", connection=connection)
    bridge.stop()
    until(lambda: hass.attributes(automation)["current"] == 1)
    bridge.start()
    until(lambda: hass.attributes(automation)["current"] == 0)
    assert hass.cards() == []


def test_the_homeassistant_channel_is_one_persistent_notification_that_goes_on_resolve(hass, bridge):
    bridge.start(heartbeat=bridge.freezer(deliver="homeassistant", remind="1s"))
    hass.use_blueprint("automation/persistent_notifications.yaml", notifications=bridge.entity("event.notification"))
    bridge.set_freezer(-5)
    until(lambda: len(bridge.said("notify/homeassistant")) >= 4 and hass.cards())
    [card] = hass.cards()
    assert card["title"] == "Freezer"
    assert "The freezer is at -5 °C." in card["message"]
    bridge.set_freezer(-18)
    until(lambda: not hass.cards())


def test_a_persistent_notification_loads_no_image(hass, bridge):
    text = "1 < 2 ![a](/a.png) <IMG src=/b.png>"
    bridge.start(jobs={"news": {"schedule": NEVER, "message": text, "deliver": "homeassistant"}})
    hass.use_blueprint("automation/persistent_notifications.yaml", notifications=bridge.entity("event.notification"))
    bridge.run("news")
    assert until(hass.card_texts) == ["1 < 2 ! [a](/a.png) < IMG src=/b.png>"]


def test_actions_run_on_a_jobs_result(hass, bridge):
    bridge.start(jobs={word: {"schedule": NEVER, "message": f"{word} {{{{ 1 }}}}"} for word in ("bins", "other")})
    then = show_card("{{ result.status }}: {{ result.output }}")
    hass.use_blueprint("automation/on_job_result.yaml", job="bins", base_topic=bridge.base_topic, then=then)
    hass.subscribed(f"{bridge.base_topic}/job/bins/result")
    bridge.run("other")
    bridge.run("bins")
    assert until(hass.card_texts) == ["ok: bins {{ 1 }}"]


def test_actions_run_once_when_an_alert_opens_and_once_when_it_resolves(hass, bridge):
    bridge.start(heartbeat=bridge.freezer(deliver=["one", "two"]))
    bridge.shows("binary_sensor.check_freezer_problem", "off")
    hass.use_blueprint(
        "automation/on_check_alert.yaml",
        problem=bridge.entity("binary_sensor.check_freezer_problem"),
        opened=show_card("Opened: {{ alert.message }}"),
        resolved=show_card("Resolved"),
    )
    bridge.set_freezer(-5)
    until(hass.cards)
    bridge.press("button.check_freezer_acknowledge")
    until(lambda: bridge.attributes("binary_sensor.check_freezer_problem")["alerts"][0]["acknowledged"])
    bridge.set_freezer(-18)
    until(lambda: "Resolved" in hass.card_texts())
    assert hass.card_texts() == ["Opened: The freezer is at -5 °C.", "Resolved"]


def test_a_script_asks_the_agent_and_says_so_when_the_bridge_is_away(hass, bridge, model):
    model.reply("In the shed.")
    bridge.start(models={"main": model.config()})
    script = hass.use_blueprint("script/ask_agent.yaml", base_topic=bridge.base_topic)
    assert hass.ask(script, question='Where is the "ladder"?') == {"answer": "In the shed."}
    assert 'Where is the "ladder"?' in model.requests[0].text

    script = hass.use_blueprint("script/ask_agent.yaml", base_topic="nobody", patience=1)
    assert hass.ask(script, question="Hello?") == {"error": "The bridge did not answer."}


def test_a_script_sets_a_reminder_that_arrives_and_explains_a_bad_time(hass, bridge):
    bridge.start(jobs={})
    hass.use_blueprint("automation/persistent_notifications.yaml", notifications=bridge.entity("event.notification"))
    script = hass.use_blueprint("script/set_reminder.yaml", base_topic=bridge.base_topic, deliver="homeassistant")
    assert hass.ask(script, message="Tea is ready.", when="2s").keys() == {"id", "next_run"}
    assert until(hass.card_texts) == ["Tea is ready."]
    assert "past" in hass.ask(script, message="Too late.", when="2020-01-01 09:00")["error"]


def test_a_grouped_message_is_acknowledged_as_one_and_the_mute_is_a_switch(hass, bridge, phone):
    rooms = f"sensors/{bridge.base_topic}"
    check = {"name": "Damp", "watch": {"rooms": f"{rooms}/+"}, "for_each": "rooms", "when": "value > 70"}
    bridge.start(heartbeat={"tasks": [check | {"message": "{{ label }} is damp.", "group": "2s"}]})
    send_to(hass, bridge, phone)
    for room in ("attic", "bath", "cellar"):
        bridge.publish(f"{rooms}/{room}", 80)
    first, group = phone.next_push(), phone.next_push()
    assert first["message"] == "attic is damp."
    assert all(f"{room} is damp." in group["message"] for room in ("bath", "cellar"))
    assert group["data"]["tag"] != first["data"]["tag"]
    phone.tap(group, "Acknowledge")
    until(lambda: [alert["acknowledged"] for alert in bridge.alerts("damp")] == [False, True, True])

    for action, state in (("turn_on", "on"), ("turn_off", "off")):
        hass.call(f"switch.{action}", entity_id=bridge.entity("switch.mute"))
        bridge.shows("switch.mute", state)
        until(lambda state=state: bridge.attributes("binary_sensor.check_damp_problem")["muted"] == (state == "on"))
