import pytest

from bridge.config.load import load_config
from bridge.config.mistakes import ConfigError
from bridge.homeassistant import connection, entity_adapter, link
from bridge.homeassistant.connection import socket_url
from bridge.homeassistant.diagnose import diagnose
from bridge.homeassistant.entity_adapter import EntityAdapter
from heartbeat.kinds.entity import EntityWatch
from heartbeat.values.payload import typed
from heartbeat.values.reading import Source
from tests.bridge.homeassistant.conftest import UPDATED

BELL = EntityWatch(entity="sensor.*"), "sensor.bell"
DOOR = "heartbeat:\n  tasks: [{name: door, watch: {door: lock.door}, when: door != 'locked'}]\n"
CELLS = "heartbeat:\n  tasks: [{name: low, watch: {cells: 'sensor.*'}, for_each: cells, when: value < 10}]\n"


@pytest.fixture(autouse=True)
def quick_reconnects(monkeypatch):
    monkeypatch.setattr(link, "FIRST_RETRY_SECONDS", 0.01)
    monkeypatch.setattr(link, "MAX_RETRY_SECONDS", 0.01)
    monkeypatch.setattr(entity_adapter, "IDLE_SECONDS_WHILE_STARTING", 0.01)


async def becomes(home, check, status):
    await home.until(lambda: home.features.checks.state_of(check)["status"] == status)
    return home.features.checks.state_of(check)


async def test_while_disconnected_a_value_is_missing_and_a_change_in_between_is_seen_afterwards(home, hass, caplog):
    await home.start(hass.section + DOOR)
    await becomes(home, "door", "ok")
    hass.stop()
    assert "Home Assistant is not connected" in (await becomes(home, "door", "unknown"))["message"]
    hass.states["lock.door"] = hass.state("unlocked")
    hass.start()
    await becomes(home, "door", "alert")
    assert caplog.text.count("Watched entities are missing") == 1


async def test_a_value_from_before_a_restart_is_not_believed_until_home_assistant_confirms_it(home, hass):
    await home.start(hass.section + DOOR)
    await becomes(home, "door", "ok")
    await home.stop()
    hass.stop()
    await home.start()
    await home.advance("1m")
    assert home.features.checks.state_of("door")["status"] == "unknown"


async def test_an_entity_that_has_not_loaded_yet_keeps_its_alert_and_one_that_is_deleted_is_forgotten(home, hass):
    hass.states |= {"sensor.lock": hass.state("5"), "sensor.bell": hass.state("90")}
    await home.start(hass.section + CELLS)
    await becomes(home, "low", "alert")
    del hass.states["sensor.lock"]
    await restart(home, hass)
    assert known_entities(home) == ["sensor.bell", "sensor.lock"]
    await home.advance("5m")
    assert home.notifications(kind="resolved") == []
    await finish_starting(home, hass)
    await home.advance("61s")
    assert known_entities(home) == ["sensor.bell"]
    assert len(home.notifications(kind="resolved")) == 1


def known_entities(home):
    return sorted(source.name for source, each in home.features.intake.values.readings.items() if not each.cleared)


async def restart(home, hass):
    hass.stop()
    await home.until(lambda: home.core.problems.get("homeassistant"))
    hass.run_state = "STARTING"
    hass.start()
    await home.until(lambda: not home.core.problems.get("homeassistant"))


async def finish_starting(home, hass):
    hass.run_state = "RUNNING"
    await home.until(lambda: home.features.adapters[EntityAdapter]._settle_timer.is_running)


async def change(home, hass, entity, state):
    hass.push({"c": {entity: {"+": {"s": state, "lc": UPDATED - 86400}}}})
    readings = home.features.checks.intake.values.readings
    await home.until(lambda: readings[Source("entity", entity)].data == typed(state))
    await home.settle()


DEAD_OR_WET = """
heartbeat:
  tasks:
    - {name: dead, watch: {all: 'sensor.*'}, for_each: all, when: value is undefined}
    - {name: leak, watch: {all: 'sensor.*'}, for_each: all, when: value == 'on'}
"""


async def test_a_restart_makes_no_entity_look_dead_but_a_leak_in_it_is_told_at_once(home, hass):
    names = [f"sensor.s{number}" for number in range(30)]
    hass.states = {name: hass.state("off") for name in names}
    await home.start(hass.section + DEAD_OR_WET)
    await becomes(home, "dead", "ok")
    hass.run_state = "STOPPING"
    await change(home, hass, names[0], "unavailable")
    hass.states = {name: hass.state("unavailable") for name in names[:20]}
    await restart(home, hass)
    await change(home, hass, names[0], "on")
    assert [(each["check"], each["kind"]) for each in home.notifications()] == [("leak", "alert")]
    await finish_starting(home, hass)
    await home.advance("30s")
    hass.push({"a": {name: hass.state("off") for name in names[2:]}})
    await change(home, hass, names[2], "idle")
    assert home.notifications(check="dead") == []
    await home.advance("31s")
    assert [each["key"] for each in home.notifications(check="dead")] == [names[1]]


async def test_a_check_that_is_added_is_not_judged_before_its_entity_arrives(home, hass):
    await home.start(hass.section + DOOR)
    await becomes(home, "door", "ok")
    await home.reload(
        hass.section + DOOR.replace("}]", "}, {name: new, watch: {s: light.porch}, when: s is undefined}]")
    )
    await becomes(home, "new", "ok")
    assert home.notifications() == []


async def test_a_restored_state_keeps_its_age_and_a_live_change_is_new_whatever_its_time(home, hass):
    await home.start(hass.section + DOOR)
    await becomes(home, "door", "ok")
    door, values = EntityWatch(entity="lock.door"), home.features.checks.intake
    heard = values.sample(door).heard
    await home.advance("20m")
    hass.states["lock.door"]["lc"] = UPDATED + 1200
    await restart(home, hass)
    assert values.sample(door).heard == heard
    await change(home, hass, "lock.door", "unavailable")
    await change(home, hass, "lock.door", "locked")
    assert values.sample(door).heard == heard
    await change(home, hass, "lock.door", "unlocked")
    assert values.sample(door).heard == home.clock.now()


async def test_an_entity_that_a_reload_removes_and_adds_again_keeps_its_alert(home, hass):
    hass.states |= {"sensor.lock": hass.state("5"), "sensor.bell": hass.state("90")}
    await home.start(hass.section + CELLS)
    await becomes(home, "low", "alert")
    hass.push({"r": ["sensor.lock"]})
    hass.push({"a": {"sensor.lock": hass.state("5")}})
    await change(home, hass, "sensor.bell", "89")
    await home.advance("10s")
    assert home.notifications(kind="resolved") == []
    hass.push({"r": ["sensor.lock"]})
    await change(home, hass, "sensor.bell", "88")
    await home.advance("10s")
    assert len(home.notifications(kind="resolved")) == 1


async def test_the_bridges_own_entities_match_only_a_glob_that_names_them(home, hass):
    own = ["sensor.heartbeat2mqtt_open_alerts", "sensor.renamed"]
    hass.states |= {name: hass.state("50") for name in (*own, "sensor.bell")}
    hass.registries["entity"] = [
        {"entity_id": name, "platform": "mqtt", "unique_id": f"heartbeat2mqtt:bridge:{name}"} for name in own
    ]
    await home.start(hass.section + CELLS)
    assert (await becomes(home, "low", "ok"))["members"] == 1
    await home.reload(hass.section + CELLS.replace("sensor.*", "sensor.heartbeat2mqtt_*"))
    await home.until(lambda: known_entities(home) == own[:1])


async def test_a_home_assistant_that_hangs_behind_an_open_connection_is_a_problem(home, hass, monkeypatch):
    monkeypatch.setattr(entity_adapter, "IDLE_SECONDS", 0.02)
    await home.start(hass.section + DOOR)
    await becomes(home, "door", "ok")
    monkeypatch.setattr(connection, "ANSWER_SECONDS", 0.3)
    hass.hangs = True
    problem = await home.until(lambda: home.core.problems.get("homeassistant"))
    assert "did not answer" in problem.message
    assert problem.grace
    await becomes(home, "door", "unknown")
    await home.reload(hass.section)
    assert not home.core.problems.get("homeassistant")


async def test_a_refused_token_is_tried_once_and_again_when_it_is_mended(home, hass):
    await home.start(hass.section.replace(hass.token, "wrong-token") + DOOR)
    await home.until(lambda: "refused the token" in (home.features.checks.state_of("door")["message"] or ""))
    assert "refused the token" in home.core.problems.get("homeassistant").message
    await home.reload(hass.section + DOOR)
    await becomes(home, "door", "ok")
    assert not home.core.problems.get("homeassistant")
    assert len(hass.paths) == 2


async def test_there_is_a_connection_only_while_an_entity_is_watched(home, hass):
    await home.start(hass.section)
    await home.reload(hass.section + DOOR)
    await becomes(home, "door", "ok")
    hass.push({"c": {"lock.door": {"+": {"s": "open"}}}})
    await becomes(home, "door", "alert")
    await home.reload(hass.section)
    await home.until(lambda: not hass.sockets)
    assert len(hass.paths) == 1


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("http://ha.example:8123/", "ws://ha.example:8123/api/websocket"),
        ("https://ha.example/api", "wss://ha.example/api/websocket"),
        ("ws://ha.example/api/websocket", "ws://ha.example/api/websocket"),
        ("http://ha.example/core", "ws://ha.example/core/api/websocket"),
    ],
)
def test_the_url_may_be_written_as_other_tools_want_it(typed, meant):
    assert socket_url(typed) == meant


async def findings(home, config):
    home.configure(config)
    return [(each.status, each.message) for each in await diagnose(load_config(home.config_path))]


async def test_doctor_says_what_is_wrong(home, hass, model):
    assert await findings(home, "") == []
    assert (await findings(home, "allow: {actions: [light.turn_on]}"))[0][0] == "error"
    assert await findings(home, hass.section + "allow: {entities: ['light.*']}\n" + DOOR.replace(".door", ".dor")) == [
        ("ok", "version 2026.12.2 took the token"),
        ("warning", "it has no MQTT integration, so the bridge's devices will not appear"),
        ("warning", "no entity fits lock.dor"),
    ]
    [(status, message)] = await findings(home, hass.section.replace(str(hass.port), str(model.port)))
    assert status == "error"
    assert "HTTP 501" in message or "did not receive a valid HTTP response" in message
    hass.stop()
    assert f"cannot reach Home Assistant at 127.0.0.1:{hass.port}" in (await findings(home, hass.section))[0][1]


def test_a_url_without_a_token_is_a_config_error(home):
    home.configure("homeassistant: {url: 'http://127.0.0.1:8123'}")
    with pytest.raises(ConfigError, match="needs 'token' beside it"):
        load_config(home.config_path)


async def test_a_running_for_timer_survives_the_moment_without_home_assistant_after_a_restart(home, hass):
    hass.states["lock.door"] = hass.state("unlocked")
    await home.start(hass.section + DOOR.replace("when:", "for: 10m, when:"))
    door = EntityWatch(entity="lock.door")
    await home.until(lambda: not home.features.checks.intake.sample(door).problem)
    await home.advance("6m")
    await home.restart()
    await home.until(lambda: not home.features.checks.intake.sample(door).problem)
    await home.advance("4m1s")
    assert len(home.notifications(kind="alert")) == 1


async def test_a_job_that_catches_up_at_the_start_has_its_entities(home, hass):
    job = "jobs: {door: {schedule: '10 12 * * *', watch: {door: lock.door}, message: 'It is {{ door }}.'}}"
    await home.start(hass.section + job)
    await home.restart(down_for="15m")
    [result] = await home.until(home.results)
    assert (result["late"], result["output"]) == (True, "It is locked.")


async def test_an_entity_that_is_renamed_keeps_its_alert_and_says_what_to_do(home, hass):
    hass.states["lock.door"]["s"] = "unlocked"
    await home.start(hass.section + DOOR)
    await becomes(home, "door", "alert")
    hass.states["lock.front"] = hass.states.pop("lock.door")
    hass.push({"r": ["lock.door"]})
    await home.until(lambda: home.features.adapters[EntityAdapter]._removals)
    await home.advance("2h")
    _, failure = home.notifications()
    assert "lock.door is gone from Home Assistant, or has been renamed; write its new id" in failure["message"]
    hass.states["lock.front"]["s"] = "locked"
    await home.reload(hass.section + DOOR.replace("lock.door", "lock.front"))
    await becomes(home, "door", "ok")
    await home.until(lambda: home.notifications(kind="resolved"))


async def test_a_rule_can_ask_for_the_unavailable_entities_and_leave_out_the_unknown_ones(home, hass):
    hass.states |= {"sensor.button": hass.state("unknown"), "sensor.plug": hass.state("3")}
    await home.start(hass.section + CELLS.replace("value < 10", "value is unavailable"))
    await becomes(home, "low", "ok")
    hass.push({"c": {"sensor.plug": {"+": {"s": "unavailable"}}}})
    await becomes(home, "low", "alert")
    hass.push({"c": {"sensor.plug": {"+": {"s": "unknown"}}}})
    await becomes(home, "low", "ok")
    hass.stop()
    await becomes(home, "low", "unknown")
    assert [(each["kind"], each["key"]) for each in home.notifications()] == [
        ("alert", "sensor.plug"),
        ("resolved", "sensor.plug"),
    ]
