"""What takes too long with a real Home Assistant, or cannot be asked of one."""

import json
from datetime import timedelta

import pytest

from bridge.config.load import load_config
from bridge.config.mistakes import ConfigError
from bridge.homeassistant import link
from bridge.homeassistant.feeds import adapter
from bridge.homeassistant.feeds.lists import in_home_units
from tests.bridge.homeassistant.conftest import StandIn

ENTRY = {"entry_id": "e", "domain": "hue", "title": "Hue", "source": "user", "disabled_by": None, "reason": None}


class WithFeeds(StandIn):
    def __init__(self):
        super().__init__()
        self.results = {"manifest/list": [], "repairs/list_issues": {"issues": []}}
        self.first_events = {}

    def _answer(self, socket, command):
        result = {"state": self.run_state} if command["type"] == "get_config" else self.results.get(command["type"])
        socket.send(json.dumps({"id": command["id"], "success": True, "result": result}))
        if command["type"] in self.first_events:
            socket.send(json.dumps({"id": command["id"], "event": self.first_events[command["type"]]}))


@pytest.fixture
def hass(monkeypatch):
    monkeypatch.setattr(link, "FIRST_RETRY_SECONDS", 0.01)
    monkeypatch.setattr(adapter, "IDLE_SECONDS", 0.05)
    monkeypatch.setattr(adapter, "IDLE_SECONDS_WHILE_STARTING", 0.01)
    stand_in = WithFeeds()
    stand_in.start()
    yield stand_in
    stand_in.stop()


def config(hass, *checks):
    return hass.section + json.dumps({"heartbeat": {"tasks": checks}})[1:-1]


def health(subject):
    rule = {"for_each": "all", "when": "value", "message": "{{ reason }}"}
    return {"name": subject, "watch": {"all": {"homeassistant": subject}}} | rule


async def becomes(home, check, status):
    await home.until(lambda: home.features.checks.state_of(check)["status"] == status)
    await home.settle()


async def test_integrations_that_are_still_loading_after_a_restart_cause_no_alert(home, hass):
    def show(state):
        hass.first_events["config_entries/subscribe"] = [{"type": None, "entry": ENTRY | {"state": state}}]

    show("loaded")
    await home.start(config(hass, health("integrations")))
    await becomes(home, "integrations", "ok")
    hass.stop()
    await home.until(lambda: home.core.problems.get(adapter.PROBLEM))
    show("setup_retry")
    hass.start()
    await home.until(lambda: not home.core.problems.get(adapter.PROBLEM))
    await home.advance("50s")
    await becomes(home, "integrations", "unknown")
    show("loaded")
    await home.advance("20s")
    await becomes(home, "integrations", "ok")
    assert not home.notifications()


async def test_a_scheduled_backup_is_overdue_after_eight_days(home, hass):
    last = (home.clock.now() - timedelta(days=7, hours=18)).isoformat()
    times = {"last_completed_automatic_backup": last, "next_automatic_backup": "2030-01-01T00:00:00+00:00"}
    hass.results["backup/info"] = {"backups": []} | times
    await home.start(config(hass, health("backup")))
    await becomes(home, "backup", "ok")
    await home.advance("12h")
    await becomes(home, "backup", "alert")
    assert [each["message"] for each in home.notifications()] == [f"The last one is from {last[:10]}."]


async def test_an_event_comes_into_the_window_as_time_passes_and_an_odd_answer_harms_no_other_feed(home, hass):
    start = home.clock.now() + timedelta(hours=1)
    event = {"summary": "Dentist", "start": start.isoformat(), "end": (start + timedelta(hours=1)).isoformat()}
    hass.first_events["subscribe_entities"] = {"a": {"calendar.family": hass.state("off")}}
    hass.first_events["calendar/event/subscribe"] = {"events": [event]}
    hass.results["repairs/list_issues"] = {"issues": [{}]}
    soon = {"name": "soon", "watch": {"x": {"calendar": "calendar.family", "within": "30m"}}, "when": "x"}
    await home.start(config(hass, soon, health("repairs")))
    await becomes(home, "soon", "ok")
    await home.advance("29m")
    assert "in a form that the bridge cannot read" in home.features.checks.state_of("repairs")["message"]
    await becomes(home, "soon", "ok")
    await home.advance("1m")
    await becomes(home, "soon", "alert")


@pytest.mark.parametrize(
    ("watch", "key"),
    [
        ({"calendar": "calendar.bins"}, "entities"),
        ({"event": "call_service"}, "events"),
        ({"homeassistant": "notifications"}, "homeassistant"),
    ],
)
async def test_a_check_that_comes_over_mqtt_is_held_to_allow(home, hass, watch, key):
    await home.start(hass.section)
    error = await home.refusal("check/add", name="spy", watch={"x": watch}, when="x")
    assert f"is not in allow.{key}" in error


@pytest.mark.parametrize(
    ("watch", "mistake"),
    [
        ({"forecast": "sensor.rain"}, "such as weather.home"),
        ({"calendar": "calendar.*"}, "one entity"),
        ({"calendar": "calendar.a", "within": "400d"}, "at most 366d"),
        ({"calendar": "calendar.a", "within": "never"}, "within"),
        ({"todo": "todo.a", "within": "1h"}, "does not go with 'todo'"),
        ({"event": "*"}, "one type of event"),
        ({"event": "homeassistant_stop"}, "hangs up"),
        ({"homeassistant": "repair"}, "repairs"),
    ],
)
def test_a_mistake_is_named(home, hass, watch, mistake):
    home.configure(config(hass, {"name": "a", "watch": {"x": watch}, "when": "x"}))
    with pytest.raises(ConfigError, match=mistake):
        load_config(home.config_path)


def test_a_forecast_is_in_the_homes_units():
    units = {"temperature_unit": "°F", "wind_speed_unit": "m/s"}
    forecast = {"temperature": 32, "templow": None, "wind_speed": 10, "wind_gust_speed": 20}
    assert in_home_units(forecast, units, "°C") == forecast | {"temperature": 0, "templow": 0, "wind_kmh": 72}


async def test_a_start_is_told_though_its_event_was_missed_but_a_lost_connection_is_not(home, hass):
    async def return_with(*hours):
        hass.stop()
        await becomes(home, "started", "unknown")
        hass.results["get_states"] = [{"last_changed": f"2027-01-04T{hour}:00:00+00:00"} for hour in hours]
        hass.start()
        await becomes(home, "started", "ok")

    hass.results["get_states"] = [{"last_changed": "2027-01-04T10:00:00+00:00"}]
    started = {"name": "started", "watch": {"x": {"event": "homeassistant_started"}}, "when": "x == {}", "tell": "each"}
    await home.start(config(hass, started))
    await becomes(home, "started", "ok")
    await return_with(10, 11)
    assert not home.notifications()
    await return_with(12, 12)
    assert len(home.notifications()) == 1
