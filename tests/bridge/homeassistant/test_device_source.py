import pytest

from bridge.homeassistant import link, registries
from tests.support.zigbee import LEAK, address, device

CONFIG = """
devices: {homeassistant: true}
heartbeat:
  tasks:
    - {name: leak, watch: {all: {type: leak, area: cellar}}, for_each: all, when: value,
       message: '{{ label }}, {{ area }}'}
    - {name: offline, watch: {all: {type: online}}, for_each: all, when: not value}
"""
WET = "binary_sensor.boiler"


@pytest.fixture(autouse=True)
def house(hass, monkeypatch):
    monkeypatch.setattr(link, "FIRST_RETRY_SECONDS", 0.01)
    monkeypatch.setattr(registries, "GATHER_SECONDS", 0.01)
    hass.states |= {WET: hass.state("off", device_class="moisture"), "binary_sensor.flood_light": hass.state("on")}
    hass.registries |= {
        "area": [{"area_id": "c", "name": "Cellar"}],
        "device": [{"id": "d1", "name": "Boiler", "area_id": "c", "identifiers": []}],
        "entity": [{"id": "e1", "entity_id": WET, "device_id": "d1", "platform": "zha"}],
    }


async def becomes(home, check, status):
    await home.until(lambda: home.features.checks.state_of(check)["status"] == status)
    await home.settle()


async def test_a_device_alerts_by_its_area_and_a_restart_of_home_assistant_changes_nothing(home, hass):
    await home.start(hass.section + CONFIG)
    await becomes(home, "leak", "ok")
    hass.push({"c": {WET: {"+": {"s": "on"}}}})
    await becomes(home, "leak", "alert")
    hass.stop()
    await home.until(lambda: home.core.problems.get("homeassistant"))
    hass.run_state = "STARTING"
    del hass.states[WET]
    hass.start()
    await home.until(lambda: not list(home.core.problems))
    await home.advance("10s")
    assert [(each["key"], each["message"]) for each in home.notifications()] == [("d1", "Boiler, Cellar")]

    hass.registries["entity"] = []
    hass.push({"event_type": "entity_registry_updated"})
    await home.until(lambda: home.notifications(kind="resolved"))


async def test_a_device_whose_entities_are_unavailable_is_offline_but_not_one_that_is_unknown(home, hass):
    hass.states[WET]["s"] = "unknown"
    await home.start(hass.section + CONFIG)
    await becomes(home, "offline", "ok")
    hass.push({"c": {WET: {"+": {"s": "unavailable"}}}})
    await becomes(home, "offline", "alert")


async def test_a_device_that_both_sources_know_counts_once_and_has_its_area(home, hass):
    hass.registries["device"][0]["identifiers"] = [["mqtt", f"zigbee2mqtt_{address(1)}"]]
    await home.start(hass.section + CONFIG.replace("devices: {", "devices: {zigbee2mqtt: z, "))
    await home.publish("z/bridge/devices", [device(1, "boiler", LEAK)])
    await home.publish("z/boiler", {"water_leak": False})
    await becomes(home, "leak", "ok")
    await home.publish("z/boiler", {"water_leak": True})
    assert [(each["key"], each["message"]) for each in home.notifications()] == [(address(1), "boiler, Cellar")]
    listed = (await home.ask("device/list"))["devices"]
    assert [(each["source"], each["types"], each["guessed_types"]) for each in listed] == [
        ("homeassistant", ["online"], ["leak"]),
        ("zigbee2mqtt", ["leak", "online"], []),
    ]
