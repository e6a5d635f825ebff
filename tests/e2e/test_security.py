"""The documented ACL, and oversized input under a memory cap."""

import re
import resource
import subprocess
import sys

import pytest

from tests.support.brokers import eventually
from tests.support.process import ROOT

MEMORY_CAP = 400 * 1024 * 1024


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
    config = "allow: {read: sensor}\njobs: {tick: {schedule: every 1s, message: Tick}}\nheartbeat: {}\n"
    installation.start(config, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP)))
    client = broker.client("heartbeat2mqtt/bridge/info", "heartbeat2mqtt/bridge/response/#", "heartbeat2mqtt/job/#")

    bomb = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30))
    files = {
        "jobs.d/aliases.yaml": (bomb, "aliases"),
        "jobs.d/deep.yaml": ("a: " + "{a: " * 50, "32 levels"),
        "jobs.d/huge.yaml": ("#" * 30_000_000, "256 KiB"),
        "workspace/HEARTBEAT.md": ("word " * 6_000_000, "HEARTBEAT.md"),
        "config.yaml": (bomb, "config.yaml"),
    }
    for name, (content, cause) in files.items():
        installation.write(name, content.encode())
        eventually(lambda cause=cause: cause in str(client.on("bridge/info")[-1:]), cause)

    client.publish("bridge/request/job/add", b"[" * 20_000_000)
    assert "256 KiB" in client.wait("bridge/response/job/add")["error"]

    client.publish("/sensor", "1", retain=True)
    templates = ["{{ 9 ** (9 ** (9 ** v)) ** 9 }}", "{{ 'x' * 10 ** 10 }}", "{{ 'x' | center(10 ** 10) }}"]
    templates += ["{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}"]
    for number, template in enumerate(templates):
        job = {"id": f"t{number}", "schedule": "every 1s", "watch": {"v": "sensor"}, "message": template}
        if client.request("job/add", **job)["status"] == "ok":
            client.wait(f"job/t{number}/result", status="error")

    flood = ["mosquitto_pub", "-p", str(broker.port), "-t", "heartbeat2mqtt/bridge/request/job/get", "-l"]
    subprocess.run(flood, input=b'{"id": "tick"}\n' * 10_000, check=True)
    client.wait("bridge/response/job/get", 10_000)
    assert "too many requests" in client.wait("bridge/response/job/get", status="error")["error"]

    client.wait("job/tick/result", len(client.on("job/tick/result")) + 1)
    assert {result["status"] for result in client.on("job/tick/result")} == {"ok"}
    assert "MemoryError" not in installation.log
