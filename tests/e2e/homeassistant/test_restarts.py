from tests.e2e.homeassistant.hass import rig, show_card, until
from tests.e2e.homeassistant.house import NEVER

JOBS = {word: {"schedule": NEVER, "message": word} for word in ("before", "during", "starting", "after", "gone")}


def test_a_restart_of_home_assistant_loses_nothing_and_repeats_nothing(hass, bridge):
    garage = {"name": "Garage", "watch": {"door": "input_boolean.garage"}, "when": "door", "deliver": "none"}
    heartbeat = {"tasks": [*bridge.freezer()["tasks"], garage]}
    hass.call("input_boolean.turn_off", entity_id="input_boolean.garage")
    bridge.start(jobs=JOBS, heartbeat=heartbeat, notify={"failure_after": 100})
    bridge.shows("binary_sensor.check_garage_problem", "off")
    hass.card_for_each_event(bridge.entity("event.notification"))
    problem = bridge.entity("binary_sensor.check_freezer_problem")
    hass.use_blueprint("automation/on_check_alert.yaml", problem=problem, opened=show_card("acted"))
    bridge.set_freezer(-5)
    bridge.run("before")
    until(lambda: sorted(hass.card_texts()) == ["The freezer is at -5 °C.", "acted", "before"])

    rig("stop-hass")
    until(lambda: bridge.said("check/garage/state")[-1]["status"] == "unknown")
    assert "Home Assistant is not connected" in bridge.said("check/garage/state")[-1]["message"]
    bridge.run("during")
    kept = {key: job for key, job in JOBS.items() if key != "gone"}
    bridge.configure(jobs=kept, heartbeat=heartbeat, notify={"failure_after": 100})
    bridge.request("config/reload")
    rig("start-hass")
    bridge.run("starting")

    until(lambda: len(hass.cards()) >= 2)
    bridge.run("after")
    until(lambda: "after" in hass.card_texts())
    assert hass.card_texts() == ["during", "starting", "after"]
    bridge.shows("binary_sensor.check_freezer_problem", "on")
    bridge.shows("sensor.job_before_last_output", "before")
    bridge.shows("switch.job_gone_active", None)
    bridge.shows("binary_sensor.check_garage_problem", "off")
    hass.call("input_boolean.turn_on", entity_id="input_boolean.garage")
    bridge.shows("binary_sensor.check_garage_problem", "on")


def test_what_was_raised_while_home_assistant_was_down_arrives_though_the_bridge_never_saw_it_go(hass, bridge):
    bridge.start(jobs=JOBS, heartbeat=bridge.freezer(deliver="none"))
    bridge.shows("binary_sensor.check_freezer_problem", "off")
    hass.card_for_each_event(bridge.entity("event.notification"))
    problem = bridge.entity("binary_sensor.check_freezer_problem")
    hass.use_blueprint("automation/on_check_alert.yaml", problem=problem, opened=show_card("acted"))
    bridge.run("before")
    until(lambda: hass.card_texts() == ["before"])

    bridge.stop()
    rig("stop-hass")
    bridge.launch()
    bridge.run("during")
    bridge.set_freezer(-5)
    until(bridge.alerts)
    bridge.stop(kill=True)
    bridge.launch()
    rig("start-hass")

    until(lambda: len(hass.cards()) >= 2)
    bridge.run("after")
    until(lambda: "after" in hass.card_texts())
    assert sorted(hass.card_texts()) == ["acted", "after", "during"]


def test_a_restart_of_the_bridge_brings_the_state_back_and_fires_nothing_again(hass, bridge):
    bridge.start(jobs=JOBS, heartbeat=bridge.freezer())
    bridge.shows("binary_sensor.check_freezer_problem", "off")
    hass.card_for_each_event(bridge.entity("event.notification"))
    problem = bridge.entity("binary_sensor.check_freezer_problem")
    hass.use_blueprint("automation/on_check_alert.yaml", problem=problem, opened=show_card("acted"))
    bridge.set_freezer(-5)
    bridge.run("before")
    until(lambda: len(hass.cards()) == 3)

    bridge.stop(kill=True)
    bridge.shows("binary_sensor.check_freezer_problem", "unavailable")
    bridge.start()
    bridge.shows("binary_sensor.check_freezer_problem", "on")
    bridge.shows("sensor.job_before_last_output", "before")
    bridge.run("after")
    until(lambda: "after" in hass.card_texts())
    assert sorted(hass.card_texts()) == ["The freezer is at -5 °C.", "acted", "after", "before"]


def test_all_comes_back_after_the_broker_forgets_everything(hass, bridge):
    hass.expected += ["[homeassistant.components.mqtt.client]", "[paho.mqtt.client]"]  # about the lost connection
    bridge.start(jobs=JOBS)
    hass.card_for_each_event(bridge.entity("event.notification"))
    bridge.run("before")
    until(lambda: hass.card_texts() == ["before"])

    rig("restart-broker")
    bridge.shows("switch.job_before_active", "unavailable")
    assert bridge.command("job", "run", "during").returncode == 0
    bridge.shows("switch.job_before_active", "on")
    bridge.shows("sensor.job_during_last_output", "during")
    until(lambda: "during" in hass.card_texts())
    bridge.press("button.job_after_run")
    until(lambda: "after" in hass.card_texts())
    assert hass.card_texts() == ["before", "during", "after"]
