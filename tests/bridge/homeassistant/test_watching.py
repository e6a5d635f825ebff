import pytest

from bridge.config.load import load_config
from bridge.config.mistakes import ConfigError
from bridge.homeassistant import entity_source
from bridge.homeassistant.connection import socket_url
from bridge.homeassistant.diagnose import diagnose
from heartbeat.values.watch import Watch

BELL = Watch(entity="sensor.*"), "sensor.bell"
DOOR = "heartbeat:\n  tasks: [{name: door, watch: {door: lock.door}, when: door != 'locked'}]\n"
CELLS = "heartbeat:\n  tasks: [{name: low, watch: {cells: 'sensor.*'}, for_each: cells, when: value < 10}]\n"


@pytest.fixture(autouse=True)
def quick_reconnects(monkeypatch):
    monkeypatch.setattr(entity_source, "FIRST_RETRY_SECONDS", 0.01)
    monkeypatch.setattr(entity_source, "LONGEST_RETRY_SECONDS", 0.01)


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
    values = home.features.checks.values
    for run_state, known in (("STARTING", ["sensor.bell", "sensor.lock"]), ("RUNNING", ["sensor.bell"])):
        hass.stop()
        await home.until(lambda: values.sample(*BELL).problem)
        hass.states.pop("sensor.lock", None)
        hass.run_state = run_state
        hass.start()
        await home.until(lambda: not values.sample(*BELL).problem)
        assert sorted(values.known_entities()) == known
        if run_state == "STARTING":
            assert home.notifications(kind="resolved") == []


async def test_a_refused_token_is_tried_once_and_again_when_it_is_mended(home, hass):
    await home.start(hass.section.replace(hass.token, "wrong-token") + DOOR)
    await home.until(lambda: "refused the token" in (home.features.checks.state_of("door")["message"] or ""))
    await home.reload(hass.section + DOOR)
    await becomes(home, "door", "ok")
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
    door = Watch(entity="lock.door")
    await home.until(lambda: not home.features.checks.values.sample(door).problem)
    await home.advance("6m")
    await home.restart()
    await home.until(lambda: not home.features.checks.values.sample(door).problem)
    await home.advance("4m1s")
    assert len(home.notifications(kind="alert")) == 1


async def test_a_job_that_catches_up_at_the_start_has_its_entities(home, hass):
    job = "jobs: {door: {schedule: '10 12 * * *', watch: {door: lock.door}, message: 'It is {{ door }}.'}}"
    await home.start(hass.section + job)
    await home.restart(down_for="15m")
    [result] = await home.until(home.results)
    assert (result["late"], result["output"]) == (True, "It is locked.")
