import json
from datetime import UTC, datetime, timedelta

import pytest

from tests.e2e.homeassistant.hass import URL, until
from tests.e2e.homeassistant.house import NEVER
from tests.support.model import call

LAMP, GARAGE = "input_boolean.lamp", "input_boolean.garage"


@pytest.fixture(autouse=True)
def all_off(hass):
    hass.call("input_boolean.turn_off", entity_id=[LAMP, GARAGE])


def action(name, target=None, **data):
    return {"schedule": NEVER, "action": {"action": name, "target": target or {}, "data": data}}


def tool_output(bridge, model, tool_call):
    """What the model is told when it makes this call."""
    model.reply(tool_call, "Done.")
    bridge.request("agent/ask", prompt="Go.")
    return model.requests[-1].messages[-1]["content"]


def test_checks_watch_states_attributes_and_globs(hass, bridge):
    hass.set_state("sensor.lock_battery", "80", friendly_name="Lock")
    hass.set_state("climate.attic", "heat", current_temperature=20)
    tasks = [
        {"name": "Garage", "watch": {"door": GARAGE}, "when": "door"},
        {
            "name": "Attic",
            "watch": {"t": {"entity": "climate.attic", "field": "current_temperature"}},
            "when": "t > 30",
        },
        {"name": "Low", "watch": {"cells": "sensor.*_battery"}, "for_each": "cells", "when": "value < 10"},
    ]
    bridge.start(heartbeat={"tasks": tasks})
    for check in ("garage", "attic", "low"):
        bridge.shows(f"binary_sensor.check_{check}_problem", "off")

    hass.call("input_boolean.turn_on", entity_id=GARAGE)
    hass.set_state("climate.attic", "heat", current_temperature=35)
    hass.set_state("sensor.doorbell_battery", "5")
    for check in ("garage", "attic", "low"):
        bridge.shows(f"binary_sensor.check_{check}_problem", "on")
    assert [alert["key"] for alert in bridge.alerts("low")] == ["sensor.doorbell_battery"]

    hass.set_state("climate.attic", "heat")
    until(
        lambda: (
            bridge.said("check/attic/state")[-1]["status"] == "unknown"
            or "no field" in str(bridge.said("check/attic/state")[-1])
        )
    )
    assert len(bridge.alerts("attic")) == 1


def test_a_watch_added_while_the_bridge_runs_is_followed(hass, bridge):
    bridge.start(allow={"entities": ["weather.*"]})
    watch = {"outside": {"entity": "weather.garden", "field": "temperature"}}
    bridge.request("job/add", id="cold", schedule=NEVER, watch=watch, message="It is {{ outside }} degrees.")
    until(lambda: (bridge.run("cold")["output"] or "").startswith("It is 7"))


def test_an_action_job_acts_and_returns_response_data(hass, bridge):
    hass.command("config/entity_registry/update", entity_id=GARAGE, area_id=area(hass, "Yard"))
    bridge.start(
        jobs={
            "lamp": action("input_boolean.turn_on", {"entity_id": LAMP}),
            "yard": action("input_boolean.turn_on", {"area_id": "yard"}),
            "all": action("input_boolean.turn_off", {"entity_id": "all"}),
            "forecast": action("weather.get_forecasts", {"entity_id": "weather.garden"}, type="daily"),
        }
    )
    assert bridge.run("lamp")["status"] == "ok"
    assert (hass.state(LAMP), hass.state(GARAGE)) == ("on", "off")
    assert bridge.run("yard")["status"] == "ok"
    assert hass.state(GARAGE) == "on"
    assert bridge.run("all")["status"] == "ok"
    assert (hass.state(LAMP), hass.state(GARAGE)) == ("off", "off")
    assert json.loads(bridge.run("forecast")["output"])["weather.garden"]["forecast"][0]["condition"] == "snowy"


def area(hass, name):
    known = [each for each in hass.command("config/area_registry/list") if each["name"] == name]
    return (known[0] if known else hass.command("config/area_registry/create", name=name))["area_id"]


def test_an_action_that_would_do_nothing_is_an_error(hass, bridge):
    hass.set_state("input_boolean.unplugged", "unavailable")
    causes = {
        "has no entity input_boolean.lamb": action(
            "input_boolean.turn_on", {"entity_id": [LAMP, "input_boolean.lamb"]}
        ),
        "is unavailable": action("input_boolean.turn_on", {"entity_id": "input_boolean.unplugged"}),
        "does not act on weather.garden": action("input_boolean.turn_on", {"entity_id": "weather.garden"}),
        "did you mean 'input_boolean.turn_on'": action("input_boolean.turn_onn", {"entity_id": LAMP}),
        "has no area 'moon'": action("input_boolean.turn_on", {"area_id": "moon"}),
        "brightness": action("input_boolean.turn_on", {"entity_id": LAMP}, brightness=3),
    }
    bridge.start(jobs={f"job{number}": job for number, job in enumerate(causes.values())})
    for number, cause in enumerate(causes):
        result = bridge.run(f"job{number}")
        assert result["status"] == "error"
        assert cause in result["error"]
    assert hass.state(LAMP) == "off"


def test_the_model_reads_and_acts_only_within_allow(hass, bridge, model):
    allow = {"entities": [LAMP], "control": [LAMP], "actions": ["input_boolean.turn_on", "scene.apply"]}
    bridge.start(models={"main": model.config()}, allow=allow)
    listed = tool_output(bridge, model, call("ha_states"))
    assert LAMP in listed
    assert GARAGE not in listed
    for refused in (
        call("ha_states", entities=[GARAGE]),
        call("ha_history", entity=GARAGE),
        call("ha_action", action="input_boolean.turn_on", entities=[GARAGE]),
        call("ha_action", action="input_boolean.toggle", entities=[LAMP]),
        call("ha_action", action="input_boolean.turn_on", data={"entity_id": GARAGE}),
        call("ha_action", action="scene.apply", data={"entities": {GARAGE: "on"}}),
    ):
        assert "is not in allow." in tool_output(bridge, model, refused)
    assert (hass.state(LAMP), hass.state(GARAGE)) == ("off", "off")

    tool_output(bridge, model, call("ha_action", action="input_boolean.turn_on", entities=[LAMP]))
    assert hass.state(LAMP) == "on"


def test_the_model_reads_history_statistics_forecasts_and_calendars(hass, bridge, model):
    for reading in ("3", "9", "4"):
        hass.set_state("sensor.power", reading, unit_of_measurement="W")
    hour = datetime.now(UTC).replace(minute=0, second=0, microsecond=0) - timedelta(hours=3)
    metadata = {"statistic_id": "sensor.power", "source": "recorder", "name": None, "has_sum": False, "mean_type": 1}
    metadata |= {"unit_of_measurement": "W", "unit_class": "power"}
    stats = [{"start": hour.isoformat(), "mean": 41.5, "min": 40, "max": 43}]
    hass.command("recorder/import_statistics", metadata=metadata, stats=stats)
    if not hass.entity("calendar.family"):
        flow = hass.post("/api/config/config_entries/flow", {"handler": "local_calendar"})
        hass.post(f"/api/config/config_entries/flow/{flow['flow_id']}", {"calendar_name": "Family"})
        until(lambda: hass.entity("calendar.family"))
    hass.call("calendar.create_event", entity_id="calendar.family", summary="Dentist", **{"in": {"days": 1}})
    allow = {"entities": ["sensor.*"], "control": ["weather.*", "calendar.*"], "actions": ["*.get_*"]}
    bridge.start(models={"main": model.config()}, allow=allow)

    def answer(tool, **arguments):
        return tool_output(bridge, model, call(tool, arguments))

    history = json.loads(until(lambda: '"4"' in (text := answer("ha_history", entity="sensor.power")) and text))
    assert [state for _, state in history["changes"]][-3:] == ["3", "9", "4"]
    assert (history["min"], history["max"], history["unit"]) == (3, 9, "W")
    until(lambda: "41.5" in answer("ha_history", entity="sensor.power", statistics="hour"))
    assert "no entity sensor.nothing" in answer("ha_history", entity="sensor.nothing")
    assert "snowy" in answer(
        "ha_action", action="weather.get_forecasts", entities=["weather.garden"], data={"type": "daily"}
    )
    days = {"duration": {"days": 3}}
    assert "Dentist" in answer("ha_action", action="calendar.get_events", entities=["calendar.family"], data=days)


def test_doctor_checks_the_url_the_token_and_the_entities(hass, bridge):
    bridge.configure(jobs={"lamp": action("input_boolean.turn_on", {"entity_id": LAMP})})
    assert bridge.command("doctor").returncode == 0
    bridge.configure(jobs={"lamp": action("input_boolean.turn_on", {"entity_id": "input_boolean.lamb"})})
    assert "input_boolean.lamb" in bridge.command("doctor").stdout

    hass.expected.append("Login attempt or request with invalid authentication")
    bridge.configure(homeassistant={"url": URL, "token": "not-the-token"})
    report = bridge.command("doctor")
    assert report.returncode != 0
    assert "refused the token" in report.stdout
    assert "not-the-token" not in report.stdout + report.stderr
