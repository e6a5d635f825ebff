import asyncio

import pytest

from bridge.homeassistant import link, registries
from heartbeat.kinds.device import channel_source
from tests.support.process import ROOT
from tests.support.zigbee import LEAK, address, binary, device, enum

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
    assert sorted((each["source"], each["types"], each["guessed_types"]) for each in listed) == [
        ("homeassistant", ["jammed", "unlocked"], []),
        ("homeassistant", ["on"], []),
        ("homeassistant", ["online"], ["leak"]),
        ("zigbee2mqtt", ["leak", "online"], []),
    ]


async def test_the_manuals_window_is_paired_with_the_heating_of_its_own_area(home, hass):
    [example] = [each for each in (ROOT / "docs/devices.md").read_text().split("```") if "same_area: true" in each]
    entities = {
        "binary_sensor.kitchen": ("k", hass.state("on", device_class="window")),
        "binary_sensor.study": ("s", hass.state("on", device_class="window")),
        "binary_sensor.cellar": ("c", hass.state("on", device_class="window")),
        "binary_sensor.nowhere": (None, hass.state("off", device_class="window")),
        "climate.kitchen": ("k", hass.state("heat", hvac_action="idle")),
    }
    hass.states |= {name: state for name, (_, state) in entities.items()}
    hass.registries["area"] += [{"area_id": "k", "name": "Kitchen"}, {"area_id": "s", "name": "Study"}]
    hass.registries["entity"] += [{"id": name, "entity_id": name, "area_id": a} for name, (a, _) in entities.items()]
    twin = {"id": "d2", "name": "Valve", "area_id": "s", "identifiers": [["mqtt", f"zigbee2mqtt_{address(1)}"]]}
    hass.registries["device"].append(twin)
    hass.registries["entity"].append({"id": "e2", "entity_id": "climate.valve", "device_id": "d2"})
    await home.start(hass.section + "devices: {zigbee2mqtt: z, homeassistant: true}" + example.removeprefix("yaml"))
    thermostat = {"type": "climate", "features": [enum("running_state", "idle", "heat")]}
    await home.publish("z/bridge/devices", [device(1, "valve", thermostat)])
    await home.publish("z/valve", {"running_state": "heat"})
    await home.until(lambda: home.features.checks.state_of("heating-outdoors")["members"] == 4)
    await home.advance("10m")
    assert [each["message"] for each in home.notifications()] == ["Study: a window is open and the heating is on."]

    hass.push({"c": {"climate.kitchen": {"+": {"a": {"hvac_action": "heating"}}}}})
    hass.push({"c": {"binary_sensor.nowhere": {"+": {"s": "on"}}}})
    await home.until(lambda: "is in no area" in str(home.features.checks.state_of("heating-outdoors")))
    await home.advance("10m")
    assert [each["message"].partition(":")[0] for each in home.notifications()] == ["Study", "Kitchen"]


async def test_a_number_and_its_unit_that_change_in_one_event_give_the_same_temperature(home, hass):
    hass.states["sensor.freezer"] = hass.state("-18", device_class="temperature", unit_of_measurement="°C")
    check = "{name: warm, watch: {all: {type: temperature}}, for_each: all, when: value > -12}"
    await home.start(f"{hass.section}devices: {{homeassistant: true}}\nheartbeat: {{tasks: [{check}]}}")
    await becomes(home, "warm", "ok")
    for number in ("-0.4", "32"):
        hass.push({"c": {"sensor.freezer": {"+": {"s": number, "a": {"unit_of_measurement": "°F"}}}}})
    await becomes(home, "warm", "alert")
    assert ["is 0.0 °C" in each["message"] for each in home.notifications(check="warm")] == [True]


async def test_a_dead_node_is_offline_though_its_entities_are_available(home, hass):
    status = {"id": "e2", "entity_id": "sensor.boiler_node_status", "device_id": "d1", "platform": "zwave_js"}
    hass.registries["entity"].append(status | {"translation_key": "node_status", "unique_id": "1.2.node_status"})
    hass.states[status["entity_id"]] = hass.state("asleep")
    await home.start(hass.section + CONFIG)
    await becomes(home, "leak", "ok")
    hass.push({"c": {status["entity_id"]: {"+": {"s": "dead"}}}})
    await becomes(home, "offline", "alert")
    await home.advance("3h")
    assert (home.features.checks.state_of("leak")["status"], len(home.notifications())) == ("unknown", 1)


@pytest.mark.parametrize(
    ("state", "status", "told"), [("on", "alert", "check"), ("off", "ok", ""), ("unknown", "unknown", "problem")]
)
async def test_home_assistant_says_what_a_zigbee_sensor_sent_during_a_restart(
    mosquitto, home, hass, state, status, told
):
    hass.registries["device"][0]["identifiers"] = [["mqtt", f"zigbee2mqtt_{address(1)}"]]
    config = CONFIG.replace("devices: {", "devices: {zigbee2mqtt: z, ").replace(
        "when: value,", "when: value, priority: urgent,"
    )
    await home.start(hass.section + config)
    await home.publish("z/bridge/devices", [device(1, "boiler", LEAK)], retain=True)
    await home.until(lambda: home.features.devices.inventory.get(address(1)).source == "zigbee2mqtt")
    home.broker.client("none").publish("/z/boiler", {"water_leak": False}, qos=0)
    readings = home.features.intake.values.readings
    await home.until(lambda: "checksum" in readings[channel_source(address(1))].data)
    await home.stop()
    hass.states[WET]["s"] = state
    await home.start()
    await home.until(lambda: not any(task.get_name().endswith("Zigbee devices") for task in asyncio.all_tasks()))
    await home.advance("1m")
    assert home.features.checks.state_of("leak")["status"] == status
    assert "".join(each["tag"].partition(".")[0] for each in home.on("notify/+")) == told


async def test_the_owner_wins_over_show_as_which_wins_over_the_gateway(home, hass):
    hass.registries["device"][0]["identifiers"] = [["mqtt", f"zigbee2mqtt_{address(1)}"]]
    hass.registries["entity"][0]["unique_id"] = f"{address(1)}_contact_z"
    await home.start(hass.section + CONFIG.replace("devices: {", "devices: {zigbee2mqtt: z, "))
    await home.until(lambda: home.features.devices.inventory.get(address(1)))  # or the report would be of a door
    await home.publish("z/bridge/devices", [device(1, "boiler", binary("contact", on=False, off=True))])
    await home.publish("z/boiler", {"contact": True})
    await becomes(home, "leak", "ok")
    await home.publish("z/boiler", {"contact": False})
    assert [each["message"] for each in home.notifications()] == ["boiler, Cellar"]
    await home.ask("device/update", id=address(1), type="rain")
    assert home.features.devices.inventory.get(address(1)).types == ["online", "rain"]


async def test_a_confirmed_guess_counts_with_the_state_that_it_already_has(home, hass):
    await home.start(hass.section + CONFIG.replace(", area: cellar", ""))
    await becomes(home, "leak", "ok")
    await home.ask("device/update", id="binary_sensor.flood_light", type="leak")
    await becomes(home, "leak", "alert")


async def test_a_corrected_entity_counts_with_the_state_that_it_already_has(home, hass):
    hass.states[WET] = hass.state("on", device_class="door")
    await home.start(hass.section + CONFIG)
    await becomes(home, "offline", "ok")
    await home.ask("device/update", id="Boiler", type="leak")
    await becomes(home, "leak", "alert")


async def test_home_assistant_is_not_asked_about_a_sensor_that_the_owner_reads_the_other_way_round(
    mosquitto, home, hass
):
    hass.registries["device"][0]["identifiers"] = [["mqtt", f"zigbee2mqtt_{address(1)}"]]
    config = CONFIG.replace("devices: {", "devices: {zigbee2mqtt: z, ")
    home.write("devices.yaml", "boiler:\n  water_leak: {type: leak, on: false, off: true}\n")
    await home.start(hass.section + config.replace("when: value,", "when: value, priority: urgent,"))
    await home.publish("z/bridge/devices", [device(1, "boiler", LEAK)], retain=True)
    await home.until(lambda: getattr(home.features.devices.inventory.get(address(1)), "gateway", "") == "z/")
    home.broker.client("none").publish("/z/boiler", {"water_leak": True}, qos=0)
    await home.until(lambda: "checksum" in home.features.intake.values.readings[channel_source(address(1))].data)
    await home.restart()
    await home.until(lambda: not any(task.get_name().endswith("Zigbee devices") for task in asyncio.all_tasks()))
    await home.advance("1m")
    assert home.features.checks.state_of("leak")["status"] == "unknown"


async def test_a_person_and_a_waiting_update_are_never_offline_and_cause_no_notice(home, hass):
    hass.states |= {"person.ann": hass.state("home"), "update.core": hass.state("off")}
    updates = "    - {name: updates, watch: {all: {type: update}}, for_each: all, when: value}"
    await home.start(hass.section + CONFIG + updates)
    await becomes(home, "updates", "ok")
    hass.push({"c": {name: {"+": {"s": "unavailable"}} for name in ("person.ann", "update.core")}})
    await becomes(home, "updates", "unknown")
    await home.advance("3h")
    assert home.features.checks.state_of("offline")["members"] == 2  # the boiler and the flood light
    assert not home.notifications()


async def test_a_doorbell_tells_of_each_ring_from_the_first_but_not_of_a_restored_one(home, hass):
    hass.states["event.door"] = hass.state("unknown", device_class="doorbell", event_types=["ring", "motion"])
    bell = "    - {name: bell, watch: {all: {type: doorbell}}, for_each: all, when: value, tell: each}"
    await home.start(hass.section + CONFIG + bell)
    await becomes(home, "bell", "ok")

    def show(state, kind="ring"):
        hass.push({"c": {"event.door": {"+": {"s": state, "a": {"event_type": kind}}}}})

    show("2027-01-04T12:00:00.000+00:00")
    show("2027-01-04T12:00:05.000+00:00")
    show("2027-01-04T12:00:09.000+00:00", "motion")
    show("unavailable")
    await becomes(home, "bell", "unknown")
    show("2027-01-04T12:00:05.000+00:00")
    await becomes(home, "bell", "ok")
    assert len(home.notifications(kind="notice")) == 2


async def test_a_message_can_name_the_type_of_a_low_battery(home, hass):
    hass.states["binary_sensor.low"] = hass.state("on", device_class="battery", battery_type="CR2032")
    check = "{name: low, watch: {all: {type: battery_low}}, for_each: all, when: value, message: '{{ battery_type }}'}"
    await home.start(f"{hass.section}{CONFIG}    - {check}")
    await becomes(home, "low", "alert")
    assert [each["message"] for each in home.notifications()] == ["CR2032"]
