"""The home as `init --accept-essentials` leaves it, with shorter waits."""

import yaml

from tests.faults.zigbee.evidence import BASE_TOPIC
from tests.support.brokers import free_port

BLIND_AFTER_SECONDS = 8  # a reboot fits into it also on a busy machine, as it does into the default
BEAT_SECONDS = 2
WAIT_SECONDS = 1
"""For `for`, `clear_for` and `group`."""

SENSORS = ("leak", "leak", "leak", "smoke", "smoke")
OTHER_DEVICES = {"Front door": "contact", "Lounge": "climate", "Desk lamp": "lamp", "Bedside": "button"}
OTHER_REPORTS = {
    "Front door": {"alarm": False, "battery": 90},
    "Lounge": {"temperature": 21, "humidity": 45, "battery": 90},
    "Desk lamp": {"on": True},
    "Bedside": {"press": True, "battery": 90},
}


def set_up(installation, broker_url, webhook_url):
    installation.run(
        "init", "--broker", broker_url, "--zigbee2mqtt", BASE_TOPIC, "--webhook", webhook_url, "--accept-essentials"
    )
    path = installation.folder / "config.yaml"
    text = _replace(path.read_text(), "every: 30m", f"every: {BEAT_SECONDS}s")
    text = _replace(text, "port: 8099", f"port: {free_port()}")  # homes run side by side
    path.write_text(f"{text}\nnotify:\n  blind_after: {BLIND_AFTER_SECONDS}s\n")
    for path in (installation.folder / "checks.d").glob("*.yaml"):
        check = yaml.safe_load(path.read_text())
        waits = dict.fromkeys(check.keys() & {"for", "clear_for", "group"}, f"{WAIT_SECONDS}s")
        path.write_text(yaml.safe_dump(check | waits))


def _replace(text, old, new):
    assert text.count(old) == 1, text
    return text.replace(old, new)
