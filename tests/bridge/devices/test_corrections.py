import pytest

from tests.support.process import ROOT
from tests.support.zigbee import BATTERY, LEAK, address, binary, device

CONFIG = """
devices: {zigbee2mqtt: z}
heartbeat:
  tasks:
    - {name: leak, watch: {all: {type: leak}}, for_each: all, when: value, message: 'Water at {{ label }}'}
"""
CELLAR = device(1, "Cellar", binary("contact", on=False, off=True), BATTERY)
SINK = device(2, "Sink", LEAK)


async def types(home):
    return {each["name"]: each["types"] for each in (await home.ask("device/list"))["devices"]}


async def start(home, *entries):
    await home.start(CONFIG)
    await home.publish("z/bridge/devices", list(entries or (CELLAR, SINK)), retain=True)
    await home.until(lambda: len(list(home.features.devices.inventory)) == len(entries or (CELLAR, SINK)))
    await home.settle()


async def test_a_correction_is_in_force_at_once_outlasts_a_restart_and_can_be_taken_back(home):
    await start(home)
    answer = await home.ask("device/update", id="cellar", type="leak")
    assert answer["sensors"][1] == {"sensor": "contact", "type": "leak", "guessed": False, "corrected": True}
    assert f"{address(1)}:  # Cellar\n  contact: leak\n" in (home.folder / "devices.yaml").read_text()
    await home.publish("z/Cellar", {"contact": False})
    await home.restart()
    assert [each["message"] for each in home.notifications(check="leak")] == ["Water at Cellar"]
    assert home.features.checks.state_of("leak")["status"] == "alert"
    await home.ask("device/update", id=address(1), type="auto")
    assert (await types(home))["Cellar"] == ["battery", "battery_low", "online", "open"]


async def test_the_alert_of_an_ignored_sensor_ends_and_no_other_begins(home):
    await start(home)
    await home.publish("z/Sink", {"water_leak": True})
    await home.ask("device/update", id="Sink", type="none")
    await home.publish("z/Sink", {"water_leak": True, "linkquality": 9})
    await home.advance("10m")
    assert (await types(home))["Sink"] == ["online"]
    assert [each["kind"] for each in home.notifications(check="leak")] == ["alert", "resolved"]


async def test_a_message_that_repeats_the_last_gives_the_new_type_its_value(home):
    await start(home)
    await home.publish("z/Cellar", {"contact": False})
    await home.ask("device/update", id="Cellar", type="leak")
    await home.publish("z/Cellar", {"contact": False})
    assert [each["message"] for each in home.notifications(check="leak")] == ["Water at Cellar"]


async def test_an_edit_is_followed_without_a_request(home):
    await start(home)
    home.write("devices.yaml", "Cellar:\n  contact: leak\n")
    await home.until(lambda: "leak" in home.features.devices.inventory.get(address(1)).types)


@pytest.mark.parametrize("broken", ["Cellar:\n  contact: leek\n", ""])
async def test_a_mistake_is_a_problem_and_the_last_good_file_stays_in_use_also_after_a_restart(home, broken):
    await start(home)
    await home.ask("device/update", id="Cellar", type="leak")
    home.write("devices.yaml", broken)
    assert "devices.yaml" in await home.refusal("device/update", id="Sink", type="none")
    await home.restart()
    assert "devices.yaml" in home.core.problems.get("file-devices").message
    assert "leak" in (await types(home))["Cellar"]
    assert (home.folder / "devices.yaml").read_text() == broken
    (home.folder / "devices.yaml").unlink()
    await home.reload()
    assert "open" in (await types(home))["Cellar"]
    assert not home.core.problems.get("file-devices")


async def test_the_manuals_file_works_and_a_change_goes_into_the_entry_that_it_has(home):
    [example] = [each for each in (ROOT / "docs/device-types.md").read_text().split("```") if "Pump house" in each]
    home.write("devices.yaml", example.removeprefix("yaml devices.yaml\n"))
    await start(home, device(3, "Pump house", binary("water_leak_alarm_1"), binary("water_leak_alarm_2")))
    assert await types(home) == {"Pump house": ["alarm", "leak", "online"]}
    await home.ask("device/update", id="Pump house", sensor="input", type="leak", on="ON", off="OFF")
    await home.publish("z/Pump house", {"input": "ON", "water_leak_alarm_1": False, "water_leak_alarm_2": True})
    assert len(home.notifications(check="leak")) == 1
    assert [(each["line"], each["unused"]) for each in (await home.ask("device/corrections"))["corrections"]] == [
        (2, "there is no device '0x00158d0001a2b3c4'"),
        (4, None),
        (5, None),
    ]


@pytest.mark.parametrize(
    ("body", "error"),
    [
        ({"id": "Sinc", "type": "leak"}, "did you mean 'Sink'"),
        ({"id": "Sink", "type": "online"}, "is not one of"),
        ({"id": "Sink"}, "type: is required"),
        ({"id": "Sink", "type": "gas", "sensor": "leak"}, "Its sensors are water_leak (leak)"),
        ({"id": "Sink", "type": "auto", "sensor": "leak"}, "no sensor 'leak'"),
        ({"id": "Sink", "type": "gas", "on": True}, "go together"),
    ],
)
async def test_a_bad_request_says_why_and_writes_nothing(home, body, error):
    await start(home)
    assert error in await home.refusal("device/update", **body)
    assert not (home.folder / "devices.yaml").exists()


async def test_over_mqtt_it_needs_what_removing_a_check_needs(home):
    await start(home)
    levels = []
    await home.core.operations.respond("device/update", {"id": "Sink", "type": "none"}, levels.append)
    await home.core.operations.respond("check/remove", {"id": "leak"}, levels.append)
    assert levels == ["edit", "edit"]
