import json
import re

import pytest
from click.testing import CliRunner

from bridge.cli import main
from tests.support import zigbee
from tests.support.process import ROOT

PAGE = (ROOT / "docs/backtest.md").read_text()
HISTORY = """entity_id,state,last_changed
sensor.bathroom_humidity,50,2027-01-10T23:00:00.000Z
sensor.bathroom_humidity,78,2027-01-12T06:10:00.000Z
sensor.bathroom_humidity,60,2027-01-12T07:35:00.000Z
sensor.door,the-password,2027-01-17T23:00:00.000Z
"""
FILES = ("--check", "damp.yaml", "--readings", "history.csv")


def example(kind):
    return re.search(rf"^```{kind}\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)[1]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "config.yaml").write_text("timezone: Europe/Berlin\n")
    (tmp_path / "damp.yaml").write_text(example("yaml check"))
    (tmp_path / "history.csv").write_text(HISTORY)
    return tmp_path


def backtest(*arguments, status=0):
    result = CliRunner().invoke(main, ["backtest", *arguments], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def test_the_example_of_the_manual():
    assert backtest(*FILES) == example("text")
    printed, shown = json.loads(backtest(*FILES, "--json")), json.loads(example("json"))
    assert printed["checks"][0].items() >= shown.pop("checks")[0].items()
    assert printed.items() >= shown.items()
    assert all(f"`{field}`" in PAGE for field in printed["checks"][0])


def test_it_needs_no_config_and_writes_nothing(folder):
    (folder / "config.yaml").unlink()
    assert "damp: 1 alert" in backtest(*FILES)
    assert {path.name for path in folder.iterdir()} == {"damp.yaml", "history.csv"}


def test_checks_in_service_with_secrets_hidden(folder):
    (folder / "config.yaml").write_text("""
mqtt: {url: "mqtt://127.0.0.1:1", username: me, password: the-password}
heartbeat:
  tasks:
    - {name: door, watch: {code: sensor.door}, when: code != 'x'}
    - {name: odd, prompt: Is anything odd?}
""")
    text = backtest("--readings", "history.csv")
    assert 'code is "[secret]"' in text
    assert "odd: not replayable, because it needs the model." in text
    assert "the-password" not in text + backtest("--readings", "history.csv", "--json")
    assert backtest("door").endswith("\ndoor: not replayable, because there are no readings of sensor.door.\n")
    assert "there is no check 'dor'" in backtest("dor", status=1)
    assert not (folder / "data").exists()


def test_mistakes_name_their_place(folder):
    assert "there are no checks" in backtest(status=1)
    assert "needs a unit" in backtest(*FILES, "--since", "7", status=2)
    assert "gone.csv: cannot be read" in backtest(*FILES, "--readings", "gone.csv", status=1)
    (folder / "damp.yaml").write_text("- name: a\n  watch: {t: sensor.a}\n  when: u > 1\n")
    assert "damp.yaml:3: [0].when" in backtest(*FILES, status=1)


def test_a_check_is_held_by_one_that_was_not_chosen_and_its_escalation_is_listed(folder):
    (folder / "damp.yaml").write_text("""
- {name: wet, watch: {h: sensor.bathroom_humidity}, when: h > 75, escalate: {after: 5m, run: fan}}
- {name: damp, watch: {h: sensor.bathroom_humidity}, when: h > 70, unless: [wet, gone]}
""")
    text = backtest("damp", *FILES)
    assert "damp: 0 alerts" in text
    assert "as if gone, of its `unless`, had no alert, because there is no such check" in text
    assert "07:15:00  wet  run       The job fan would have been run." in backtest("wet", *FILES)
    (folder / "damp.yaml").write_text("{watch: {h: sensor.a}, when: h, unless: damp}")
    assert "circle" in backtest(*FILES, status=1)


def download(folder, check, *rows):
    (folder / "damp.yaml").write_text(check)
    lines = (f"sensor.{entity},{state},2027-01-11T{time}Z" for entity, state, time in rows)
    (folder / "history.csv").write_text("\n".join(["entity_id,state,last_changed", *lines]))
    return backtest(*FILES), json.loads(backtest(*FILES, "--json"))


def test_hourly_averages_are_named_with_their_end(folder):
    averages = [("flow", 0.4, f"{hour:02}:00:00.000") for hour in (*range(6), *range(7, 14))]
    states = [("flow", 0, "14:07:31.412"), ("flow", 3, "15:00:00.000"), ("other", 1, "00:00:00.000")]
    text, data = download(folder, "{watch: {flow: sensor.flow}, when: \"lowest(flow, '2h') > 0\"}", *averages, *states)
    (warning,) = data["warnings"]
    assert warning.startswith("Up to Mon 2027-01-11 14:00, the rows of sensor.flow look like")
    assert "hourly averages" in warning and warning in text


@pytest.mark.parametrize(
    "rows",
    [
        [("flow", 1, "00:00:00.000"), ("flow", 2, "01:00:00.000"), ("flow", 3, "02:00:00.120")],
        [("flow", 1, "00:00:00.000"), ("flow", 2, "06:00:00.000"), ("flow", 3, "12:00:00.000")],
        [("flow", state, f"0{hour}:00:00.000") for hour, state in enumerate(["on", "off"] * 3)],
        [("flow", 1, "00:12:00.000"), *(("flow", hour, f"0{hour}:00:00.000") for hour in range(1, 6))],
    ],
)
def test_readings_that_fall_on_the_hour_are_not_taken_for_averages(folder, rows):
    assert download(folder, "{watch: {flow: sensor.flow}, when: flow == 9}", *rows)[1]["warnings"] == []


def test_a_for_that_is_still_running_at_the_end_is_named(folder):
    check = "{watch: {all: 'sensor.*'}, for_each: all, when: value > 70, for: 30m}"
    text, data = download(folder, check, ("a", 50, "06:00:00"), ("a", 78, "06:10:00"), ("b", 50, "06:35:00"))
    assert "the rule for sensor.a had been true for 25m, and its `for` of 30m was still running." in text
    assert data["checks"][0]["pending"] == [{"key": "sensor.a", "since": "2027-01-11T07:10:00+01:00"}]


def test_an_alert_that_is_about_to_end_is_not_pending(folder):
    check = "{watch: {a: sensor.a}, when: a > 70, for: 30m}"
    text, data = download(folder, check, ("a", 78, "06:00:00"), ("a", 50, "07:00:00"), ("a", 51, "07:05:00"))
    assert ("Still open at the end: 1." in text, "`for`" in text, data["checks"][0]["pending"]) == (True, False, [])


def test_notifications_that_still_wait_for_their_group_are_named(folder):
    check = "{watch: {all: 'sensor.*'}, for_each: all, when: value > 70, group: 10m}"
    text, data = download(folder, check, ("a", 50, "06:00:00"), ("a", 78, "06:10:00"), ("b", 78, "06:11:00"))
    (result,) = data["checks"]
    assert (result["notifications"] + result["held"], "its `group` still held back" in text) == (2, True)


@pytest.mark.parametrize("list_comes_first", [True, False])
def test_a_check_by_type_is_replayed_from_a_capture_that_holds_the_list_of_devices(folder, list_comes_first):
    first = [
        ("00:00", "bridge/devices", [zigbee.device(1, "Kitchen/sink", zigbee.LEAK)], 1),
        ("00:00", "Kitchen/sink", {"water_leak": False}, 1),
    ]
    later = [("10:00", "Kitchen/sink", {"water_leak": True}, 0), ("20:00", "Kitchen/sink", {"water_leak": False}, 0)]
    lines = [
        json.dumps(
            {"tst": f"2027-01-11T12:{time}Z", "topic": f"z/{name}", "payload": json.dumps(data), "retain": retain}
        )
        for time, name, data, retain in [*(first if list_comes_first else first[::-1]), *later]
    ]
    (folder / "capture.jsonl").write_text("\n".join(lines))
    check = "{name: leak, watch: {all: {type: leak}}, for_each: all, when: value, message: 'Water at {{ label }}'}"
    (folder / "leak.yaml").write_text(check)
    [result] = json.loads(backtest("--check", "leak.yaml", "--readings", "capture.jsonl", "--json"))["checks"]
    [alert] = result["alerts"]
    assert (alert["message"], alert["opened"][11:16], alert["resolved"][11:16]) == (
        "Water at Kitchen/sink",
        "13:10",
        "13:20",
    )
    assert result["known"] == 1
