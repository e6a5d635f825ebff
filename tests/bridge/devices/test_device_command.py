import pytest

from tests.support.process import Installation
from tests.support.zigbee import LEAK, TEMPERATURE, address, binary, device


@pytest.fixture
async def stopped(home, broker):
    """The folder of a bridge that knew two devices, of which one has left, and does not run."""
    await home.start("devices: {zigbee2mqtt: z}")
    await home.publish("z/bridge/devices", [device(1, "Box", binary("alarm_1")), device(2, "Sink", LEAK, TEMPERATURE)])
    await home.until(lambda: len(list(home.features.devices.inventory)) == 2)
    await home.publish("z/bridge/devices", [device(2, "Sink", LEAK, TEMPERATURE)])
    await home.until(lambda: home.features.devices.inventory.get(address(1)).left)
    await home.settle()
    await home.stop()
    return Installation(home.folder, broker)


async def test_an_alarm_that_is_not_covered_is_plain_to_see_and_can_be_given_its_type(stopped):
    listing = stopped.run("device", "list").stdout
    assert "Devices with a type that is not covered: 2 of 2." in listing
    assert "Alarms that no check covers: leak (1), alarm (1)." in listing
    assert stopped.run("device", "set", "Box", "--type", "smoke").stdout.split("\n")[1].split()[:2] == [
        "alarm_1",
        "smoke",
    ]
    assert stopped.json("device", "list")["devices"][0]["types"] == ["online", "smoke"]
    assert stopped.json("device", "set", address(1), "--type", "auto")["sensors"][0]["type"] == "alarm"


async def test_a_sensor_must_be_named_if_several_could_be_meant(stopped):
    error = stopped.run("device", "set", "Sink", "--type", "none", status=1).stderr
    assert "Its sensors are temperature (temperature), water_leak (leak)" in error
    stopped.run("device", "set", "Sink", "--sensor", "io", "--type", "gas", "--on", "true", "--off", "0")
    assert "io: {type: gas, on: [true], off: [0]}" in (stopped.folder / "devices.yaml").read_text()


async def test_check_names_a_mistake_and_warns_of_a_correction_that_has_no_effect(stopped):
    stopped.write("devices.yaml", "Sink:\n  leak: none\n")
    [warning] = stopped.json("check")["warnings"]
    assert warning.startswith("devices.yaml:2: has no effect: Sink has no sensor 'leak'")
    stopped.write("devices.yaml", "Sink:\n  water_leak: nothing\n")
    assert stopped.json("check", status=1)["errors"][0].startswith("devices.yaml:2:")


async def test_only_a_device_that_has_left_can_be_forgotten(stopped):
    assert "left" in stopped.run("device", "list").stdout.split("\n")[1].split()
    assert "still lists Sink" in stopped.run("device", "forget", "Sink", status=1).stderr
    assert stopped.run("device", "forget", "Box").stdout == f"Forgot Box ({address(1)}).\n"
    assert [each["name"] for each in stopped.json("device", "list")["devices"]] == ["Sink"]
