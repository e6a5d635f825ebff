from tests.support.zigbee import BATTERY, device, enum

CONFIG = """
devices: {zigbee2mqtt: z}
heartbeat:
  tasks:
    - {name: bell, watch: {all: {type: doorbell}}, for_each: all, when: value, tell: each}
"""


async def test_a_zigbee_doorbell_tells_of_each_press_and_of_no_other_message(home):
    await home.start(CONFIG)
    await home.publish("z/bridge/devices", [device(1, "bell", enum("action", "bell1"), BATTERY)])
    for message in ({"action": "bell1"}, {"action": "bell1"}, {"action": ""}, {}, {"action": "bell1"}, {}):
        await home.publish("z/bell", message | {"battery": 90, "linkquality": 80})
    assert len(home.notifications(check="bell")) == 3
