"""The rig and its driver do what the other tests rely on."""


def test_a_device_is_paired_leaves_returns_and_is_removed(zigbee2mqtt, broker):
    heard = broker.client("zigbee2mqtt/#")

    def models():
        listed = heard.on("/zigbee2mqtt/bridge/devices")[-1]
        return {each["friendly_name"]: each["definition"]["model"] for each in listed if each["type"] != "Coordinator"}

    zigbee2mqtt.configure(availability={"enabled": True})
    zigbee2mqtt.start({"Sink": "leak"})
    heard.wait("/zigbee2mqtt/Sink/availability", state="online")

    zigbee2mqtt.pair("Hall", "smoke")
    zigbee2mqtt.report("Hall", alarm=True)
    heard.wait("/zigbee2mqtt/Hall", smoke=True)
    assert models() == {"Sink": "HS1WL/HS3WL", "Hall": "HS3SA/HS1SA"}

    zigbee2mqtt.leave("Sink")
    heard.wait("/zigbee2mqtt/bridge/event", type="device_leave")
    assert list(models()) == ["Hall"]

    zigbee2mqtt.kill()
    zigbee2mqtt.start()
    zigbee2mqtt.join("Sink")
    zigbee2mqtt.remove("Hall")
    zigbee2mqtt.restart()
    zigbee2mqtt.report("Sink", alarm=True)
    heard.wait("/zigbee2mqtt/Sink", water_leak=True)
    assert models() == {"Sink": "HS1WL/HS3WL"}
