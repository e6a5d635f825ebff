"""Each kind of oversized input, for a bridge under a memory cap whose job `tick` is due each second."""

import resource
import subprocess

from tests.support.brokers import eventually

MEMORY_CAP = 400 * 1024 * 1024


def start_and_overload(installation):
    """Returns, once each was refused, a client that has heard all results."""
    broker = installation.broker
    config = "allow: {read: sensor}\njobs: {tick: {schedule: every 1s, message: Tick, deliver: tick}}\nheartbeat: {}\n"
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

    return client
