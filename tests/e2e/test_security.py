"""The documented ACL, and oversized input under a memory cap."""

import re
import subprocess
import sys

import pytest

from tests.support.oversized import start_and_overload
from tests.support.process import ROOT


def test_the_documented_acl_lets_each_do_its_part_and_no_more(mosquitto, installation, idle_broker):
    acl = re.search(r"```text acl\n(.*?)```", (ROOT / "docs/security.md").read_text(), re.DOTALL)[1]
    users = re.findall(r"^user (.*)", acl, re.MULTILINE)
    passwords = installation.write("passwords", "".join(f"{user}:{user}-password\n" for user in users))
    subprocess.run(["mosquitto_passwd", "-U", passwords], check=True)
    idle_broker.start(f"allow_anonymous false\npassword_file {passwords}\nacl_file {installation.write('acl', acl)}")
    home, telegram, zigbee = (idle_broker.client(login=(user, f"{user}-password")) for user in users[1:])
    installation.start(f"""
        mqtt: {{url: '{idle_broker.url}', version: 5, username: heartbeat2mqtt, password: heartbeat2mqtt-password}}
        jobs:
          bins: {{schedule: '@yearly', message: Bins, deliver: [default, telegram]}}
          fan: {{schedule: '@yearly', publish: {{topic: zigbee2mqtt/fan/set, payload: OFF}}}}
          door: {{schedule: '@yearly', publish: {{topic: zigbee2mqtt/door/set, payload: UNLOCK}}}}
    """)
    home.wait("bridge/state", state="online")
    for outsider in (telegram, zigbee):
        outsider.publish("bridge/request/job/add", {"schedule": "1h", "message": "x"})
    for job in ("door", "fan", "bins"):
        home.request("job/run", id=job)
    assert "Not authorized" in home.wait("job/door/result")["error"]
    assert zigbee.wait("/zigbee2mqtt/fan/set") == "OFF"
    assert telegram.wait("notify/telegram")["message"] == "Bins"
    assert {each.topic for each in telegram.heard} == {"heartbeat2mqtt/notify/telegram"}
    assert zigbee.on("#") == zigbee.on("/zigbee2mqtt/door/set") == []
    assert home.request("job/list")["data"]["total"] == 3


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the memory cap")
def test_oversized_input_is_refused_under_a_memory_cap_while_reminders_go_on(mosquitto, installation, broker):
    client = start_and_overload(installation)
    client.wait("job/tick/result", len(client.on("job/tick/result", status="ok")) + 1, status="ok")
    assert "MemoryError" not in installation.log
    assert installation.stop() == 0
