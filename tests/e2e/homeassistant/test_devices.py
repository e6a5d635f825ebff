from datetime import datetime

import yaml

from tests.e2e.homeassistant.hass import ROOT, until
from tests.e2e.homeassistant.house import NEVER

BINS = {"name": "Bins", "schedule": NEVER, "message": "Bins go out tonight."}


def test_a_job_can_be_run_and_paused_from_its_device(hass, bridge):
    bridge.start(jobs={"bins": BINS})
    bridge.shows("switch.job_bins_active", "on")
    next_run = until(lambda: bridge.said("job/bins/state"))[-1]["next_run"]
    until(lambda: hass.state(bridge.entity("sensor.job_bins_next_run")).startswith("20"))
    shown = hass.state(bridge.entity("sensor.job_bins_next_run"))
    assert datetime.fromisoformat(shown) == datetime.fromisoformat(next_run)

    bridge.press("button.job_bins_run")
    bridge.shows("sensor.job_bins_last_status", "ok")
    bridge.shows("sensor.job_bins_last_output", "Bins go out tonight.")
    bridge.shows("binary_sensor.job_bins_problem", "off")
    assert hass.state(bridge.entity("sensor.job_bins_last_run")).startswith("20")

    hass.call("switch.turn_off", entity_id=bridge.entity("switch.job_bins_active"))
    bridge.shows("switch.job_bins_active", "off")
    assert bridge.request("job/get", id="bins")["data"]["state"] == "paused"
    hass.call("switch.turn_on", entity_id=bridge.entity("switch.job_bins_active"))
    bridge.shows("switch.job_bins_active", "on")

    devices = hass.devices(bridge.base_topic)
    assert devices["job_bins"]["via_device_id"] == devices["bridge"]["id"]


def test_a_chore_is_done_from_its_device(bridge):
    bridge.start(jobs={"bins": BINS | {"schedule": "90d after done"}})
    bridge.shows("switch.job_bins_active", "on")
    bridge.press("button.job_bins_done")
    until(lambda: bridge.request("job/get", id="bins")["data"]["last_done"])


def test_a_failed_job_is_a_problem_with_its_cause(bridge):
    script = bridge.folder / "scripts/backup.sh"
    script.parent.mkdir()
    script.write_text("#!/bin/sh\necho 'disk is full' >&2\nexit 3\n")
    script.chmod(0o755)
    bridge.start(jobs={"backup": {"schedule": NEVER, "script": "backup.sh"}})
    bridge.run("backup")
    bridge.shows("binary_sensor.job_backup_problem", "on")
    assert "disk is full" in bridge.attributes("binary_sensor.job_backup_problem")["error"]


def test_a_check_can_be_acknowledged_snoozed_and_paused_from_its_device(hass, bridge):
    bridge.start(heartbeat=bridge.freezer())
    bridge.shows("binary_sensor.check_freezer_problem", "off")
    bridge.set_freezer(-5)
    bridge.shows("binary_sensor.check_freezer_problem", "on")
    bridge.shows("sensor.check_freezer_message", "The freezer is at -5 °C.")
    bridge.shows("sensor.open_alerts", "1")

    bridge.press("button.check_freezer_snooze")
    until(lambda: bridge.alerts()[0]["snoozed_until"])
    bridge.press("button.check_freezer_acknowledge")
    until(lambda: bridge.attributes("binary_sensor.check_freezer_problem")["alerts"][0]["acknowledged"])
    assert bridge.request("alert/history", id="freezer")["data"]["events"][0]["by"] == "Home Assistant"

    bridge.set_freezer(-18)
    bridge.shows("binary_sensor.check_freezer_problem", "off")
    bridge.shows("sensor.open_alerts", "0")
    hass.call("switch.turn_off", entity_id=bridge.entity("switch.check_freezer_active"))
    bridge.shows("switch.check_freezer_active", "off")


def test_a_one_shot_is_upcoming_and_makes_no_device(hass, bridge):
    bridge.start(jobs={})
    bridge.shows("sensor.upcoming", "0")
    bridge.request("job/add", id="tea", name="Tea", schedule="2h", message="Tea is ready.")
    bridge.shows("sensor.upcoming", "1")
    assert [job["name"] for job in bridge.attributes("sensor.upcoming")["jobs"]] == ["Tea"]
    assert list(hass.devices(bridge.base_topic)) == ["bridge"]
    bridge.request("job/remove", id="tea")
    bridge.shows("sensor.upcoming", "0")


def test_a_bad_edit_is_a_config_problem_until_it_is_mended(bridge):
    bridge.start(jobs={"bins": BINS})
    bridge.configure(jobs={"bins": BINS | {"schedule": "whenever"}})
    bridge.shows("binary_sensor.config_problem", "on")
    assert "whenever" in bridge.attributes("binary_sensor.config_problem")["errors"][0]
    bridge.configure(jobs={"bins": BINS})
    bridge.shows("binary_sensor.config_problem", "off")


def test_the_notify_entity_talks_to_the_agent_and_the_tokens_count_against_the_budget(hass, bridge, model):
    model.reply("It is in the shed.")
    bridge.start(models={"main": model.config()}, budget={"tokens_per_day": 100})
    bridge.shows("binary_sensor.budget_reached", "off")
    question = 'Where is the "ladder"? {{ 6 * 7 }}'
    hass.call("notify.send_message", entity_id=bridge.entity("notify.agent"), message=question)
    until(lambda: bridge.attributes("event.notification").get("message") == "It is in the shed.")
    assert question in model.requests[0].text
    bridge.shows("sensor.tokens_today", "110")
    bridge.shows("binary_sensor.budget_reached", "on")


def test_renaming_on_either_side_keeps_the_entities(hass, bridge):
    bridge.start(jobs={"bins": BINS})
    bridge.shows("switch.job_bins_active", "on")
    mine = f"switch.my_{bridge.base_topic}"
    hass.command("config/entity_registry/update", entity_id=bridge.entity("switch.job_bins_active"), new_entity_id=mine)
    bridge.configure(jobs={"bins": BINS | {"name": "Recycling"}})
    until(lambda: hass.devices(bridge.base_topic)["job_bins"]["name"] == "Recycling")
    hass.call("switch.turn_off", entity_id=mine)
    hass.shows(mine, "off")


def test_what_is_removed_goes_also_if_the_bridge_was_stopped(hass, bridge):
    bridge.start(jobs=dict.fromkeys(("live", "stopped", "kept"), BINS), heartbeat=bridge.freezer())
    until(lambda: len(hass.devices(bridge.base_topic)) == 6)
    bridge.configure(jobs=dict.fromkeys(("stopped", "kept"), BINS), heartbeat=bridge.freezer())
    bridge.shows("switch.job_live_active", None)

    bridge.stop()
    bridge.shows("binary_sensor.connection", "off")
    bridge.shows("switch.job_kept_active", "unavailable")
    bridge.start(jobs={"kept": BINS})
    until(lambda: hass.devices(bridge.base_topic).keys() == {"bridge", "job_kept"})
    bridge.shows("switch.job_kept_active", "on")


def test_turning_discovery_off_removes_every_device(hass, bridge):
    bridge.start(jobs={"bins": BINS})
    bridge.shows("switch.job_bins_active", "on")
    bridge.configure(jobs={"bins": BINS}, homeassistant={"discovery": False})
    until(lambda: not hass.devices(bridge.base_topic))


def test_two_bridges_with_the_same_job_share_a_broker(hass, bridges):
    upstairs, garage = bridges("house/upstairs"), bridges("garage")
    for bridge in (upstairs, garage):
        bridge.start(jobs={"bins": BINS})
        bridge.shows("switch.job_bins_active", "on")
    garage.press("button.job_bins_run")
    garage.shows("sensor.job_bins_last_status", "ok")
    garage.stop()
    garage.shows("switch.job_bins_active", "unavailable")
    assert hass.state(upstairs.entity("switch.job_bins_active")) == "on"
    assert hass.state(upstairs.entity("sensor.job_bins_last_status")) == "unknown"


def test_long_output_and_templates_in_users_text_stay_text(hass, bridge):
    texts = {"long": "word " * 179 + "done.", "huge": '"🧊"\n' * 9000, "none": "None", "braces": "{{ 6 * 7 }} {% if"}
    jobs = {key: {"name": "{{ 6 * 7 }}", "schedule": NEVER, "message": text} for key, text in texts.items()}
    bridge.start(jobs=jobs)
    for key, text in texts.items():
        bridge.run(key)
        until(lambda: bridge.attributes("event.notification").get("job") == key)  # noqa: B023
        assert bridge.attributes("event.notification")["message"][:900] == text[:900]

    bridge.shows("sensor.job_long_last_output", texts["long"][:254] + "…")
    assert bridge.attributes("sensor.job_long_last_output")["output"] == texts["long"]
    assert bridge.attributes("sensor.job_huge_last_output")["output"].endswith("…")
    bridge.shows("sensor.job_none_last_output", '"None"')
    bridge.shows("sensor.job_braces_last_output", texts["braces"])
    assert bridge.attributes("sensor.job_braces_last_output")["friendly_name"] == "{{ 6 * 7 }} Last output"


def test_the_sample_dashboard_shows_checks_jobs_and_reminders_and_bears_a_stopped_bridge(hass, bridge):
    leak = {"name": "Water", "watch": {"wet": f"wet/{bridge.base_topic}"}, "when": "wet", "priority": "urgent"}
    bridge.start(jobs={"bins": BINS | {"name": "<Bins>"}}, heartbeat={"tasks": [*bridge.freezer()["tasks"], leak]})
    text = (ROOT / "docs/home-assistant-dashboard.yaml").read_text().replace("heartbeat2mqtt", bridge.base_topic)
    [view] = yaml.safe_load(text)["views"]
    templates = [card["content"] for section in view["sections"] for card in section["cards"] if "content" in card]

    def page():
        responses = [hass.web.post("/api/template", json={"template": template}) for template in templates]
        return "".join(response.raise_for_status().text for response in responses)

    assert "No reminders" in page()
    bridge.request("job/add", schedule="2h", message="Tea is ready.")
    bridge.run("bins")
    bridge.set_freezer(-5)
    expected = ("&lt;Bins&gt;", "Bins go out tonight.", "Acknowledge or snooze", "<b>Freezer</b>", "Tea is ready.")
    until(lambda: all(map(page().__contains__, expected)))
    assert all(hass.entity(badge["entity"]) for badge in view["badges"])
    bridge.publish(f"wet/{bridge.base_topic}", True)
    until(lambda: "Urgent:" in page())
    assert page().index("Urgent:") < page().index(">Water<") < page().index(">Freezer<")
    assert bridge.attributes("binary_sensor.check_water_problem")["members"] == 1
    bridge.press("button.acknowledge")
    until(lambda: page().count("Acknowledged") == 2)
    bridge.shows("binary_sensor.problem", "off")
    (bridge.folder / "config.yaml").write_text("jobs: [")
    bridge.shows("binary_sensor.problem", "on")
    until(lambda: "The bridge has a problem" in page())
    bridge.stop()
    until(lambda: page().count('alert-type="info"') == 2)
    assert page().index("The bridge is offline") < page().index(">Water<")
