"""`values`, `why` and `alert history`."""

import json
import subprocess

import pytest

from bridge.store import alert_history
from tests.support.brokers import eventually

CONFIG = """
notify: {quiet_hours: "11:00-13:00"}
heartbeat:
  tasks:
    - name: Freezer
      watch: {t: {topic: z/freezer, field: t}, door: z/door}
      when: t > -10 and not door
      for: 10m
    - name: Batteries
      watch: {cells: {topic: z/+, field: battery, exclude: spare}}
      for_each: cells
      when: value < 10
      priority: low
      deliver: none
"""


async def warm_freezer(home):
    await home.start(CONFIG)
    await home.publish("z/door", "off")
    await home.publish("z/freezer", {"t": -5})
    await home.advance("4m")


def holds(explanation):
    return [hold["kind"] for each in (explanation, *explanation["keys"]) for hold in each["holds"]]


async def test_values_name_what_is_missing_and_what_is_left_out(home):
    await home.start(CONFIG)
    for topic, payload in [("z/freezer", {"t": -18}), ("z/lock", {"battery": 80}), ("z/spare", {"battery": 1})]:
        await home.publish(topic, payload)
    await home.advance("1m")
    data = await home.ask("value/list")
    assert [
        tuple(map(each.get, ("check", "name", "source", "value", "age", "problem"))) for each in data["values"]
    ] == [
        ("freezer", "t", "z/freezer", -18, 60, None),
        ("freezer", "door", "z/door", None, None, "nothing has been heard from z/door"),
        ("batteries", "cells", "z/lock", 80, 60, None),
    ]
    assert {each["source"]: each["reason"] for each in data["left_out"]} == {
        "z/freezer": "it has not sent the field 'battery'",
        "z/door": "it has not sent the field 'battery'",
        "z/spare": "`exclude` has spare",
    }
    assert "did you mean 'freezer'" in await home.refusal("value/list", id="frezer")


async def test_why_shows_the_parts_the_timer_and_what_holds_back(home):
    await warm_freezer(home)
    [key] = (await home.ask("check/explain", id="freezer"))["keys"]
    assert [(part["source"], part["holds"]) for part in key["parts"]] == [("t > -10", True), ("not door", True)]
    assert key["timers"] == [
        {"kind": "for", "since": "2027-01-11T12:00:00+01:00", "until": "2027-01-11T12:10:00+01:00"}
    ]
    await home.advance("10m")
    await home.ask("check/snooze", id="freezer", **{"for": "1h"})
    await home.ask("check/ack", id="freezer")
    await home.ask("check/pause", id="freezer")
    await home.ask("heartbeat/mute", **{"for": "1h"})
    assert holds(await home.ask("check/explain", id="freezer")) == ["muted", "paused", "snoozed", "acknowledged"]


async def test_why_puts_the_member_in_alert_first(home):
    await home.start(CONFIG)
    await home.publish("z/bell", {"battery": 80})
    await home.publish("z/lock", {"battery": 5})
    data = await home.ask("check/explain", id="batteries")
    assert [(each["key"], each["parts"][0]["holds"]) for each in data["keys"]] == [("z/lock", True), ("z/bell", False)]
    assert holds(data) == ["deliver_none", "quiet_hours"]
    assert [each["source"] for each in (await home.ask("check/explain", id="batteries", key="bell"))["values"]] == [
        "z/bell"
    ]


@pytest.mark.parametrize("at", ["2027-01-11 12:12", "12:12", "yesterday 12:12", "23h48m ago"])
async def test_why_at_a_past_time_stands_beside_what_happened(home, at):
    await warm_freezer(home)
    await home.advance("16m")
    await home.publish("z/freezer", {"t": -20})
    await home.advance("23h40m")
    data = await home.ask("check/explain", id="freezer", at=at)
    assert (data["at"], data["status"], data["replayed"]) == ("2027-01-11T12:12:00+01:00", "alert", True)
    assert (data["values"][0]["value"], data["values"][0]["age"]) == (-5, 720)
    assert [(each["event"], each["time"]) for each in data["events"]] == [("opened", data["keys"][0]["alert_since"])]


async def test_why_refuses_a_time_that_it_knows_nothing_of(home):
    await warm_freezer(home)
    for at, error in [("3d", "nothing is known of"), ("2030-01-01 00:00", "in the future"), ("soon", "not a time")]:
        assert error in await home.refusal("check/explain", id="freezer", at=at)


async def test_a_noisy_check_pushes_out_only_its_own_events(home, monkeypatch):
    monkeypatch.setattr(alert_history, "MAX_EVENTS_OF_CHECK", 4)
    await warm_freezer(home)
    await home.advance("10m")
    await home.ask("check/ack", id="freezer")
    for level in (5, 50) * 5:
        await home.publish("z/lock", {"battery": level})
        await home.advance("1s")
    await home.restart("300d")
    assert (await home.ask("alert/history"))["events"] == []
    events = (await home.ask("alert/history", since="365d"))["events"]
    assert [(each["check"], each["event"], bool(each["by"])) for each in events] == [
        *[("batteries", "resolved", False), ("batteries", "opened", False)] * 2,
        ("freezer", "acknowledged", True),
        ("freezer", "opened", False),
    ]


async def test_the_events_of_a_removed_check_go_after_a_year(home):
    await warm_freezer(home)
    await home.advance("10m")
    home.write("config.yaml", (home.folder / "config.yaml").read_text().replace("name: Freezer", "name: Icebox"))
    await home.restart("300d")
    assert len((await home.ask("alert/history", id="freezer", since="365d"))["events"]) == 1
    await home.restart("70d")
    assert "no check 'freezer'" in await home.refusal("alert/history", id="freezer")


@pytest.mark.parametrize(
    ("history", "keys", "mistake"),
    [
        ("{keep: 7d}", "when: \"avg(t, '8d') > 1\"", "when: it looks back 8d, but `history.keep` is 7d"),
        ("{keep: 3d}", "when: t > usual(t)", "when: it looks back 7d, but `history.keep` is 3d"),
        ("{keep: 1d}", "prompt: Fine?, history: 2d", "history: it looks back 2d, but `history.keep` is 1d"),
        ("false", "when: overdue(t)", "when: it looks at the past, but `history` is off"),
        ("{keep: 7d}", "when: \"avg(t, '7d') > 1\"", None),
    ],
)
async def test_a_span_longer_than_the_history_is_a_mistake(home, history, keys, mistake):
    await home.start(f"history: {history}\nheartbeat: {{tasks: [{{name: a, watch: {{t: z/t}}, {keys}}}]}}")
    assert [each.endswith(mistake) for each in home.core.current_config.mistakes] == ([True] if mistake else [])
    assert len((await home.ask("check/list"))["checks"]) == 1


async def test_a_secret_is_redacted_in_the_keys_of_a_value_but_not_in_the_names_of_fields(home):
    home.write("secrets.yaml", "code: in_doubt")
    await home.start(
        "heartbeat: {tasks: [{name: Lock, watch: {x: lock}, when: x.a}]}\n"
        "jobs: {a: {schedule: every 1d, message: !secret code}}"
    )
    await home.publish("lock", '{"a": 0, "in_doubt": 1}')
    [seen] = (await home.ask("value/list", id="lock"))["values"]
    assert (seen["value"], seen["in_doubt"]) == ({"a": 0, "[secret]": 1}, False)


async def test_secrets_are_redacted(home):
    home.write("secrets.yaml", "code: open-sesame")
    await home.start(
        "heartbeat: {tasks: [{name: Lock, watch: {x: lock}, when: x != 'a'}]}\n"
        "jobs: {a: {schedule: every 1d, message: !secret code}}"
    )
    await home.publish("lock", "open-sesame")
    for name in ("value/list", "check/explain", "alert/history"):
        text = json.dumps(await home.ask(name, id="lock"))
        assert "[secret]" in text
        assert "sesame" not in text


def test_the_commands_see_the_last_minutes_and_fit_a_terminal(installation, broker):
    installation.env["COLUMNS"] = "80"
    installation.start(CONFIG.replace("for: 10m", "for: 0s").replace("t > -10", "highest(t, '1h') > -10"))
    for topic, payload in [("z/door", "off"), ("z/freezer", '{"t": -5}'), ("z/lock", '{"battery": 50}')]:
        address = ["-h", "127.0.0.1", "-p", str(broker.port)]
        subprocess.run(["mosquitto_pub", *address, "-r", "-q", "1", "-t", topic, "-m", payload], check=True)
    eventually(lambda: installation.json("alert", "history")["events"])
    assert len(installation.json("backtest", "freezer")["checks"][0]["alerts"]) == 1
    for command, expected in [
        ("values", "t = -5, "),
        ("why freezer", "  true     highest(t, '1h') > -10\n           highest(t, '1h') is at least -5"),
        ("why freezer --at 0s", "by a replay, Freezer was in alert"),
        ("why batteries", "told to nobody"),
        ("alert history", "freezer opened\n    Freezer: "),
    ]:
        text = installation.run(*command.split()).stdout
        assert expected in text
        assert max(map(len, text.splitlines())) <= 80
    installation.stop()
    assert installation.run("values", "freezer").stdout.startswith("No bridge is running")
    assert installation.run("why", "batteries").stdout.startswith("Batteries is unknown.\nNo bridge is running")
