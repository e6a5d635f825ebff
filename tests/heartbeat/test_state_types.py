import pytest

from heartbeat.devices.channels import channels_of
from heartbeat.devices.zigbee2mqtt import DeviceList
from tests.heartbeat.test_device_types import values
from tests.heartbeat.test_entity_types import built, entity, flag, level, read, types
from tests.support.zigbee import binary, device, enum, numeric


def percent(name, device_class=None, **entry):
    entry, attributes = entity(f"sensor.{name.lower().replace(' ', '_')}", device_class, name, **entry)
    return entry, attributes | {"unit_of_measurement": "%"}


@pytest.mark.parametrize(
    ("made", "state", "meant"),
    [
        (entity("person.ann"), "home", {"home": True}),
        (entity("person.ann"), "Work", {"home": False}),
        (entity("lock.door"), "locked", {"unlocked": False, "jammed": False}),
        (entity("lock.door"), "jammed", {"unlocked": True, "jammed": True}),
        (entity("alarm_control_panel.a"), "arming", {"armed": False, "triggered": False}),
        (entity("alarm_control_panel.a"), "triggered", {"armed": True, "triggered": True}),
        (entity("vacuum.robot"), "error", {"problem": True}),
        (entity("lawn_mower.robot"), "mowing", {"problem": False}),
        (entity("update.a", entity_category="config"), "on", {"update": True}),
        (entity("fan.attic"), "off", {"on": False}),
        (flag("problem", "Overheating"), "on", {"problem": True}),
        (flag("occupancy", "Doorbell", "unifiprotect"), "on", {"doorbell": True}),
        (entity("sensor.a", platform="nut", translation_key="ups_status"), "OB DISCHRG", {"mains": False}),
        (entity("sensor.a", platform="nut", translation_key="ups_status"), "ALARM OL", {"mains": True}),
        (flag("power", "Netz", "powerwall", translation_key="grid_status"), "off", {"mains": False}),
        (percent("Schwarz", platform="ipp", translation_key="marker"), 8, {"supply": 8}),
        (percent("Soil", "moisture"), 30, {"supply": 30}),
    ],
)
def test_an_entity_says_what_its_thing_is_doing(made, state, meant):
    [found] = read(built(made), {made[0]["entity_id"]: state})
    assert {key.rpartition(":")[2]: value for key, value in found.items()} == meant


@pytest.mark.parametrize(
    "made",
    [
        entity("switch.led", entity_category="config"),
        entity("lock.a", name="Child lock"),
        entity("event.button", "button"),
        flag("power", "Input 1", "shelly"),
        flag("power", "Grid services active", "powerwall"),
        percent("Filter usage"),
        percent("Waste toner"),
        percent("Signal"),
    ],
)
def test_settings_and_lookalikes_have_no_type(made):
    assert types(made) == []


def test_a_ring_that_two_entities_show_counts_once():
    sensors = built(entity("event.bell", "doorbell"), flag("occupancy", "Ding")).sensors
    assert [each.source for each in sensors if each.type == "doorbell"] == ["event.bell"]


def test_each_ink_is_named():
    channels = channels_of(built(percent("Black ink"), percent("Cyan ink"), name="Printer"), "°C").values()
    assert [each["supply"].label for each in channels if "supply" in each] == ["Printer Black ink", "Printer Cyan ink"]


def test_an_update_or_a_fault_flag_does_not_keep_a_dead_sensor_online():
    found = built(flag("smoke"), entity("update.firmware"), flag("problem"))
    assert [each.type for each in found.presence_sensors] == ["smoke"]
    assert not built(entity("update.core"), entity("sensor.version"), entry_type="service").can_be_offline


def test_battery_notes_names_the_battery():
    note = entity("sensor.type", platform="battery_notes")[0], {"battery_type": "AAA", "battery_quantity": 2}
    assert channels_of(built(level(), note), "°C")["d"]["battery_low"].battery_type == "2x AAA"


def switch(source, kind="switch"):
    return {"type": kind, "features": [binary("state", "ON", "OFF", access=7) | {"property": source}]}


LOCK = {"type": "lock", "features": [enum("lock_state", "not_fully_locked", "locked", "unlocked")]}


@pytest.mark.parametrize(
    ("exposes", "sent", "meant"),
    [
        ([switch("state", "light")], {"state": "ON"}, {"d:on": True}),
        ([switch("state_l1"), switch("state_l2")], {"state_l2": "OFF"}, {"d/l2:on": False}),
        ([switch("window_detection")], {"window_detection": "ON"}, {}),
        ([LOCK], {"lock_state": "not_fully_locked"}, {"d:unlocked": True, "d:jammed": True}),
        ([enum("action", "bell1", "bell2")], {"action": "bell2"}, {"d:doorbell": True}),
        ([enum("action", "pressed")], {"action": "pressed"}, {}),
        ([binary("ac_status")], {"ac_status": True}, {"d:mains": False}),
        ([binary("ac_connected")], {"ac_connected": True}, {"d:mains": True}),
        ([enum("fault", "clear", "surge_alarm")], {"fault": "surge_alarm"}, {"d:problem": True}),
        ([numeric("soil_moisture", "%")], {"soil_moisture": 12}, {"d:supply": 12}),
    ],
)
def test_a_zigbee_device_says_what_it_is_doing(exposes, sent, meant):
    assert values(exposes, sent) == [meant]


def test_a_zigbee_device_that_takes_updates_says_when_one_waits():
    entry, listed = device(1, "lamp"), DeviceList("z/")
    entry["definition"]["supports_ota"] = True
    listed.add(0, entry)
    [lamp] = listed.devices.values()
    sent = ({"update": {"state": state}} for state in ("available", "idle"))
    assert read(lamp, *sent) == [{f"{lamp.key}:update": True}, {f"{lamp.key}:update": False}]


def test_a_doorbell_knows_the_live_camera_of_its_device():
    cameras = entity("camera.a_last_recording"), entity("camera.b", disabled_by="user"), entity("camera.live")
    bell = built(entity("event.ding", "doorbell"), *cameras)
    assert channels_of(bell, "°C")["d"]["doorbell"].camera == "camera.live"
