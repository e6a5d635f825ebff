"""Format 1 kept a check as one JSON value. The home in 001-checks has each part of that in use, at 12:30."""

import shutil
from datetime import timedelta
from pathlib import Path


async def test_alerts_acknowledgements_snoozes_armed_conditions_and_timers_carry_on(home, broker, model, monkeypatch):
    monkeypatch.setenv("BROKER", broker.url)
    monkeypatch.setenv("MODEL", model.url)
    shutil.copytree(Path(__file__).with_name("001-checks"), home.folder)
    home.clock.jump(timedelta(minutes=31))
    await home.start()
    await home.advance("1m")

    states = home.features.checks.states()
    assert {check: state["status"] for check, state in states.items()} == {
        **dict.fromkeys(["leak", "disk"], "alert"),
        **dict.fromkeys(["washer", "freezer", "smoke", "cellar"], "ok"),
        **dict.fromkeys(["dead", "door"], "unknown"),  # the door is paused
    }
    assert {each["key"]: (each["acknowledged"], each["snoozed_until"]) for each in states["leak"]["alerts"]} == {
        "z/sink": (True, None),
        "z/bath": (False, "2027-01-11T13:30:00+01:00"),
        "z/attic": (False, None),
    }
    assert (states["leak"]["members"], [each["key"] for each in states["leak"]["unknown"]]) == (4, ["z/hall"])
    assert states["door"]["paused_until"] == "2027-01-11T15:00:00+01:00"

    await home.publish("washer", "1")
    await home.publish("smoke", "true")
    await home.publish("dead", "0")
    await home.publish("cellar", "72")
    await home.advance("88m")
    assert [(each["time"][11:16], each["kind"], each["message"]) for each in home.notifications()] == [
        ("12:32", "alert", "Done"),
        ("12:32", "recovery", "dead can be checked again."),
        (
            "12:40",
            "alert",
            "Warm. This may be out of date, because a message from the sensor may have been lost.",
        ),  # the stop fell into its `for`
        ("13:00", "reminder", "Water at attic!"),
        ("13:30", "reminder", "Water at bath!"),
        ("14:00", "reminder", "Water at attic!"),
        ("14:00", "reminder", "Smoke"),
    ]
    assert "stale" in home.features.checks.state_of("freezer")["message"]
    assert model.requests == []
