"""Calendars, forecasts, lists, events and Home Assistant's own health."""

import secrets
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import httpx2

from tests.e2e.homeassistant import integrations
from tests.e2e.homeassistant.hass import URL, until

SUBJECTS = ("repairs", "integrations", "automations", "backup")


def health(subject):
    rule = {"for_each": "all", "when": "value", "message": "{{ label }}: {{ reason }}"}
    return {"name": subject, "watch": {"all": {"homeassistant": subject}}} | rule


def state(bridge, check):
    return (bridge.said(f"check/{check}/state") or [{}])[-1]


def becomes(bridge, check, status):
    until(lambda: state(bridge, check).get("status") == status)
    return state(bridge, check)


def told(bridge):
    return [each["message"] for each in bridge.said("notify/default")]


def test_lists_follow_home_assistant_also_after_a_reload_and_can_be_replayed(hass, bridge):
    entry = integrations.add_calendar(hass, "bins")
    integrations.add_integration(hass, "local_todo", todo_list_name="shop")
    integrations.set_forecast(hass, {20: {"temperature": -9}})
    tomorrow = datetime.now(ZoneInfo("Europe/Berlin")).date() + timedelta(days=1)
    names = {"when": "x | length > 1", "message": "{{ x | map(attribute='summary') | sort | join(', ') }}"}
    frost = {"when": "x | map(attribute='templow') | min < 0", "message": "Frost"}
    tasks = [
        {"name": "bins", "watch": {"x": {"calendar": "calendar.bins", "within": "26h"}}} | names,
        {"name": "shop", "watch": {"x": {"todo": "todo.shop"}}} | names,
        {"name": "frost", "watch": {"x": {"forecast": "weather.station", "within": "12h"}}} | frost,
        {"name": "typo", "watch": {"x": {"todo": "todo.shp"}}} | names,
    ]
    bridge.start(heartbeat={"tasks": tasks})
    for check in ("bins", "shop", "frost"):
        becomes(bridge, check, "ok")
    until(lambda: "todo.shp is not in Home Assistant" in str(state(bridge, "typo")))

    integrations.reload_integration(hass, entry)
    for summary, day in (("Glass", tomorrow + timedelta(days=7)), ("Paper", tomorrow), ("Organic", tomorrow)):
        integrations.add_day(hass, "calendar.bins", summary, day)
    hass.call("todo.add_item", entity_id="todo.shop", item="Tea")
    hass.call("todo.update_item", entity_id="todo.shop", item="Tea", status="completed")
    for item in ("Milk", "Eggs"):
        hass.call("todo.add_item", entity_id="todo.shop", item=item)
    integrations.set_forecast(hass, {5: {"temperature": -2}})
    until(lambda: len(told(bridge)) == 3)
    assert sorted(told(bridge)) == ["Eggs, Milk", "Frost", "Organic, Paper"]

    [replayed] = bridge.request("check/backtest", id="frost", since="1h")["data"]["checks"]
    assert len(replayed["alerts"]) == 1
    assert "Organic" in bridge.command("why", "bins").stdout


def test_each_event_is_told_and_none_is_needed_to_be_ok(hass, bridge):
    rule = {"when": "x.command == 'double'", "tell": "each", "message": "{{ x.command }}"}
    bridge.start(heartbeat={"tasks": [{"name": "button", "watch": {"x": {"event": "zha_event"}}} | rule]})
    becomes(bridge, "button", "ok")
    for command in ("double", "single", "double"):
        hass.post("/api/events/zha_event", {"command": command})
    until(lambda: told(bridge) == ["double", "double"])


def test_a_failed_integration_a_login_a_repair_and_a_failed_run_are_each_told_once(hass, bridge):
    hass.expected += ["flaky", "homeassistant.components.automation"]
    hass.set_state("flaky.cloud", "up")
    entry = integrations.add_integration(hass, "flaky")
    action = {"action": "input_boolean.{{ trigger.event.data.verb }}", "target": {"entity_id": "input_boolean.lamp"}}
    automation = hass.create(
        "automation", {"triggers": [{"trigger": "event", "event_type": "go"}], "actions": [action]}
    )
    bridge.start(heartbeat={"tasks": [*map(health, SUBJECTS)]})
    for subject in ("integrations", "automations", "backup"):
        becomes(bridge, subject, "ok")

    for cloud, reason in (("down", "The cloud does not answer"), ("signed out", "")):
        hass.set_state("flaky.cloud", cloud)
        integrations.reload_integration(hass, entry)
        assert f"Flaky Cloud (Account): {reason}" in becomes(bridge, "integrations", "alert")["message"]
        hass.set_state("flaky.cloud", "up")
        integrations.reload_integration(hass, entry)
        becomes(bridge, "integrations", "ok")

    hass.post("/api/events/go", {"verb": "explode"})
    assert "input_boolean.explode" in becomes(bridge, "automations", "alert")["message"]
    until(lambda: any(automation.partition(".")[2] in each["message"] for each in bridge.alerts("repairs")))
    hass.post("/api/events/go", {"verb": "turn_off"})
    becomes(bridge, "automations", "ok")
    for issue in hass.command("repairs/list_issues")["issues"]:
        hass.command("repairs/ignore_issue", domain=issue["domain"], issue_id=issue["issue_id"], ignore=True)
    becomes(bridge, "repairs", "ok")
    assert not any("flaky" in each["key"] for each in bridge.said("notify/default") if each["check"] == "repairs")


def token_of_a_plain_user(hass):
    login = {"username": secrets.token_hex(4), "password": "test-password"}
    user = hass.command("config/auth/create", name="Guest", group_ids=["system-users"])["user"]
    hass.command("config/auth_provider/homeassistant/create", user_id=user["id"], **login)
    client = {"client_id": f"{URL}/"}
    flow = hass.post("/auth/login_flow", client | {"handler": ["homeassistant", None], "redirect_uri": f"{URL}/"})
    code = hass.post(f"/auth/login_flow/{flow['flow_id']}", client | login)["result"]
    grant = client | {"grant_type": "authorization_code", "code": code}
    return httpx2.post(f"{URL}/auth/token", data=grant).json()["access_token"]


def test_a_token_that_may_not_read_one_makes_only_that_unknown_until_it_is_replaced(hass, bridge):
    hass.expected += ["Unauthorized", "Refusing to allow"]
    event = {"name": "event", "watch": {"x": {"event": "zha_event"}}, "when": "x", "tell": "each"}
    heartbeat = {"tasks": [event, *map(health, SUBJECTS)]}
    bridge.start(homeassistant={"url": URL, "token": token_of_a_plain_user(hass)}, heartbeat=heartbeat)
    becomes(bridge, "integrations", "ok")
    for check in ("event", "automations", "backup"):
        until(lambda check=check: "an administrator's token" in str(state(bridge, check)))
        assert state(bridge, check)["status"] == "unknown"

    bridge.configure(heartbeat=heartbeat)
    for check in ("event", "automations", "backup"):
        becomes(bridge, check, "ok")


def test_a_failed_login_is_told_by_its_suggestion(hass, bridge):
    hass.expected += ["homeassistant.components.http.ban"]
    bridge.start(notify={})
    assert bridge.command("suggestion", "accept", "failed-login").returncode == 0
    becomes(bridge, "failed-login", "ok")
    httpx2.get(f"{URL}/api/config", headers={"Authorization": "Bearer mistyped"})
    assert "127.0.0.1" in until(lambda: told(bridge))[0]
