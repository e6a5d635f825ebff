import json

import pytest

from bridge.homeassistant.devices import DiscoveryDevices

BINS = "jobs:\n  bins: {name: Bins, schedule: '0 19 * * sun', message: Bins go out tonight.}\n"
FREEZER = "heartbeat:\n  tasks: [{name: Freezer, watch: {temp: freezer}, when: temp > -12, message: Too warm}]\n"


def many_jobs(names, cap):
    jobs = "".join(f"  {name}: {{schedule: '@daily', message: Hello}}\n" for name in names)
    return f"homeassistant: {{max_jobs: {cap}}}\njobs:\n{jobs}"


async def retained(home):
    """What a Home Assistant that connects now would find on the broker."""
    await home.flush()
    client = home.broker.client("#")
    client.publish("/test/end", "end")
    client.wait("/test/end")
    return {each.topic: each.payload for each in client.heard if each.retained}


async def devices(home, prefix="homeassistant"):
    found = await retained(home)
    return {topic.split("/")[-2]: config for topic, config in found.items() if topic.startswith(f"{prefix}/device/")}


async def test_the_bridge_each_recurring_job_and_each_check_get_a_device_whose_topics_are_all_there(home):
    await home.start(BINS + "  tea: {schedule: '2027-02-01 09:00', message: Tea}\n" + FREEZER)
    found, topics = await devices(home), await retained(home)
    assert found.keys() == {"bridge", "job_bins", "job_heartbeat", "check_freezer"}
    entities = [entity for device in found.values() for entity in device["components"].values()]
    read = {entity[key] for entity in entities for key in ("state_topic", "json_attributes_topic") if key in entity}
    assert read - topics.keys() == {"heartbeat2mqtt/homeassistant/event"}
    assert len({entity["unique_id"] for entity in entities}) == len(entities)


async def test_a_deleted_job_is_cleared_live_or_after_a_stop_and_other_devices_are_untouched(home):
    home.broker.client("none").publish("/homeassistant/device/zigbee/lamp/config", {"mine": True}, retain=True)
    await home.start(many_jobs(["live", "stopped", "kept"], 100))
    await home.flush()
    await home.reload(many_jobs(["stopped", "kept"], 100))
    assert (await devices(home)).keys() == {"lamp", "bridge", "job_stopped", "job_kept"}
    await home.stop()
    await home.start(many_jobs(["kept"], 100))
    assert (await devices(home)).keys() == {"lamp", "bridge", "job_kept"}
    assert [topic for topic in await retained(home) if "live" in topic or "stopped" in topic] == []


async def test_a_job_deleted_while_home_assistant_restarts_keeps_its_device_until_it_can_hear_it_go(home):
    await home.start(BINS)
    await home.publish("homeassistant/status", "offline")
    await home.reload("jobs: {}")
    assert "job_bins" in await devices(home)
    await home.publish("homeassistant/status", "online")
    assert "job_bins" not in await devices(home)


async def test_the_birth_message_republishes_discovery_state_and_availability(home):
    await home.start(BINS + FREEZER)
    before = await retained(home)
    client = home.broker.client("#")
    await home.publish("homeassistant/status", "online")
    await home.until(lambda: {each.topic for each in client.heard if not each.retained} >= before.keys())
    assert client.on("bridge/state")[-1] == {"state": "online"}


async def test_a_broker_that_forgot_everything_gets_it_all_again_and_commands_work(home):
    await home.start(BINS)
    before = await retained(home)
    home.broker.stop()
    await home.until(lambda: not home.core.broker.client)
    home.broker.start()
    await home.until(lambda: home.core.broker.client)
    await home.until(lambda: not list(home.core.problems))
    assert await retained(home) == before
    button = before["homeassistant/device/heartbeat2mqtt/job_bins/config"]["components"]["run"]
    await home.publish(button["command_topic"], button["payload_press"])
    await home.until(lambda: home.results("bins", status="ok"))


async def test_a_retained_button_press_is_logged_and_ignored(home, caplog):
    button = DiscoveryDevices("heartbeat2mqtt", "homeassistant").job("bins", "Bins")["components"]["run"]
    home.broker.client("none").publish(f"/{button['command_topic']}", button["payload_press"], retain=True)
    await home.start(BINS)
    await home.until(lambda: "retained" in caplog.text)
    assert home.results() == []


async def test_a_long_output_is_cut_in_the_state_and_whole_in_the_attribute_also_after_a_restart(home):
    await home.start(f"jobs:\n  long: {{schedule: '@daily', message: {'x' * 900}}}")
    await home.ask("job/run", id="long")
    await home.restart()
    assert (await retained(home))["heartbeat2mqtt/homeassistant/job/long"] == {
        "summary": "x" * 254 + "…",
        "output": "x" * 900,
    }


async def test_a_run_sends_no_discovery_and_an_unchanged_output_only_once(home):
    await home.start(BINS)
    await home.flush()
    client = home.broker.client("#")
    for _ in range(3):
        await home.ask("job/run", id="bins")
        await home.flush()
    client.wait("job/bins/state", run_count=3)
    assert [each.topic for each in client.heard if "homeassistant/" in each.topic and not each.retained] == [
        "heartbeat2mqtt/homeassistant/job/bins"
    ]


async def test_past_the_cap_jobs_wait_for_a_place_and_never_take_anothers(home, caplog):
    await home.start(many_jobs("bcd", 2))
    assert (await devices(home)).keys() == {"bridge", "job_b", "job_c"}
    assert caplog.text.count("homeassistant.max_jobs") == 1
    await home.stop()
    await home.start(many_jobs("abcd", 2))
    assert (await devices(home)).keys() == {"bridge", "job_b", "job_c"}
    await home.reload(many_jobs("acd", 2))
    assert (await devices(home)).keys() == {"bridge", "job_a", "job_c"}
    await home.reload(many_jobs("acd", 3))
    assert (await devices(home)).keys() == {"bridge", "job_a", "job_c", "job_d"}


async def test_a_job_whose_file_breaks_while_the_bridge_is_stopped_keeps_its_device(home):
    home.write("jobs.d/water.yaml", "{name: Water, schedule: '@daily', message: Water the plants}")
    await home.start("")
    await home.stop()
    home.write("jobs.d/water.yaml", "schedule: [")
    await home.start()
    assert (await devices(home))["job_water"]["device"]["name"] == "Water"


async def test_the_prefix_can_move_and_discovery_can_be_turned_off(home):
    await home.start(BINS)
    await home.flush()
    await home.reload(BINS + "homeassistant: {discovery_prefix: ha/}")
    assert (await devices(home), (await devices(home, "ha")).keys()) == ({}, {"bridge", "job_bins"})
    await home.reload(BINS + "homeassistant: {discovery: false}")
    await home.ask("job/run", id="bins")
    await home.advance("1m")
    assert [topic for topic in await retained(home) if topic.startswith("ha/") or "homeassistant" in topic] == []
    assert home.on("homeassistant/event") == []


async def test_upcoming_counts_all_one_shots_and_lists_the_soonest(home):
    await home.start("")
    for minutes in range(30, 0, -1):
        await home.ask("job/add", id=f"in{minutes}", schedule=f"{minutes}m", message=f"Tea {minutes}")
    await home.ask("job/pause", id="in2")
    await home.advance("70s")
    upcoming = (await retained(home))["heartbeat2mqtt/homeassistant/upcoming"]
    assert (upcoming["total"], len(upcoming["jobs"])) == (28, 20)
    assert upcoming["jobs"][0] == {"id": "in3", "name": "Tea 3", "next_run": "2027-01-11T12:03:00+01:00"}


async def test_a_secret_in_a_name_reaches_no_device(home):
    home.write("secrets.yaml", "name: a-secret-name")
    await home.start("jobs:\n  bins: {name: !secret name, schedule: '@daily', message: Hello}")
    assert "a-secret-name" not in json.dumps(await retained(home))


@pytest.mark.parametrize("kind", ["job", "check"])
def test_users_text_enters_no_template(kind):
    device = getattr(DiscoveryDevices("{{ base }}", "homeassistant"), kind)("my-id", "{{ name }}")
    templates = [value for each in device["components"].values() for key, value in each.items() if "template" in key]
    assert templates
    assert [each for each in templates if "base" in each or "my-id" in each or "name" in each] == []


def test_base_topics_that_look_alike_get_different_legal_discovery_topics():
    topics = {
        DiscoveryDevices(base, "homeassistant").config_topic("bridge") for base in ("a/b", "a_b", "a b", "家", "庭")
    }
    assert len(topics) == 5
    assert all(topic.isascii() and " " not in topic and topic.count("/") == 4 for topic in topics)
