"""Format 2 added the history, the devices, the mute and more. Each home from 002-checks on uses them, at 12:30."""

import shutil
from datetime import timedelta
from pathlib import Path

import pytest

HOMES = sorted(Path(__file__).parent.glob("[0-9][0-9][0-9]-checks"))[1:]


@pytest.mark.parametrize("stored", HOMES, ids=lambda path: path.name)
async def test_history_devices_suggestions_the_mute_and_escalations_carry_on(stored, home, broker, monkeypatch):
    monkeypatch.setenv("BROKER", broker.url)
    shutil.copytree(stored, home.folder)
    home.clock.jump(timedelta(minutes=31))
    await home.start()
    await home.advance("1m")

    states = {check["id"]: check["status"] for check in (await home.ask("check/list"))["checks"]}
    assert states == {"air": "ok", "bell": "ok", "batteries": "ok", "door": "alert", "flood": "alert"}
    assert sorted(device["name"] for device in (await home.ask("device/list"))["devices"]) == ["Freezer", "Sink"]
    assert "dismissed" in await home.refusal("suggestion/accept", id="freezer")
    events = (await home.ask("alert/history", id="flood"))["events"]
    assert (events[-1]["time"][11:16], events[-1]["event"]) == ("12:00", "opened")
    definition = {"name": "co2", "watch": {"co2": "co2"}, "when": "co2 > 1200"}
    (replayed,) = (await home.ask("check/backtest", definition=definition, since="1h"))["checks"]
    assert [(each["opened"][11:16], each["resolved"][11:16]) for each in replayed["alerts"]] == [("12:00", "12:10")]

    await home.publish("bell", "Postman")
    await home.advance("39m")
    told = [(each["time"][11:16], each["message"]) for each in home.notifications()]
    assert told == [("12:40", "Shut"), ("13:10", "The mute has ended. Still open:\n- door: Open")]
