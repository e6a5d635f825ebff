"""An entity's past, from the real recorder."""

import json
import secrets
import time

from tests.e2e.homeassistant.hass import until


def test_a_new_rule_and_a_backtest_have_the_time_before_the_bridge_ran(hass, bridge, tmp_path):
    entity = f"sensor.tank_{secrets.token_hex(3)}"
    start = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - 60))
    question = {"entity_ids": [entity], "start_time": start, "significant_changes_only": False}
    for count, (state, pressure) in enumerate([("10", 1), ("90", 1), ("unavailable", 1), ("20", 7), ("20", 2)], 1):
        hass.set_state(entity, state, pressure=pressure)
        until(
            lambda count=count: len(hass.command("history/history_during_period", **question).get(entity, ())) == count
        )
    tasks = [
        {"name": "Level", "watch": {"x": entity}, "when": "highest(x, '3d') > 80"},
        {"name": "Pressure", "watch": {"x": {"entity": entity, "field": "pressure"}}, "when": "highest(x, '1h') > 5"},
    ]
    bridge.start(heartbeat={"tasks": tasks})
    for check in ("level", "pressure"):
        bridge.shows(f"binary_sensor.check_{check}_problem", "on")

    candidate = {"name": "Full", "watch": {"x": f"{entity}*"}, "for_each": "x", "when": "value > 80"}
    (tmp_path / "full.yaml").write_text(json.dumps(candidate))
    done = bridge.command("backtest", "--check", str(tmp_path / "full.yaml"), "--json")
    [alert] = json.loads(done.stdout)["checks"][0]["alerts"]
    assert alert["key"] == entity
    assert alert["resolved"]
