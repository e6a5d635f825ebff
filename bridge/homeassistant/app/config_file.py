"""The app's config.yaml: what the first start writes, and what each start adds to it."""

import json
import os
from pathlib import Path

import yaml

from bridge.homeassistant.home_facts import HomeFacts
from bridge.util.catalogues import ENGLISH, use_language
from bridge.util.files import write_atomically
from cron.language import _

# The Supervisor can change these between starts, so the file names them and does not hold them.
SECTIONS = {
    "mqtt": """
# The broker of Home Assistant. To use another, replace these three values.
mqtt:
  url: !env_var SUPERVISOR_MQTT_URL
  username: !env_var SUPERVISOR_MQTT_USERNAME
  password: !env_var SUPERVISOR_MQTT_PASSWORD
""",
    "homeassistant": """
homeassistant:
  url: !env_var SUPERVISOR_CORE_URL
  token: !env_var SUPERVISOR_TOKEN
""",
    "web": """
# The page in Home Assistant's sidebar. Ingress looks for it on this port.
web:
  port: 8099
""",
}
CHECKINS = """
# It comes and goes with checkin_key on the app's Configuration tab, which also has the port that jobs call.
checkins:
  key: !env_var CHECKIN_KEY
  host: 0.0.0.0
"""
DEVICES = "devices:\n  homeassistant: true\n\n"
"""As long as the section stands like this, each start looks for Zigbee2MQTT."""
_STARTER = """\
# A saved change takes effect within two seconds. A mistake shows on the bridge's Configuration entity.
# The checks that you accept on the page are in checks.d.

{place}temperature_unit: {unit}

{devices}# Messages go to every phone that has Home Assistant's app.
channels:
  default:
    phones: all

{people}jobs:
  # This is sent once.
  hello:
    name: heartbeat2mqtt
    schedule: every 3s
    repeat: 1
    message: {hello}
    buttons:
      - {{title: {button}, run: test-alarm}}
  test-alarm:
    schedule: manual
    drill: 10m
"""


def config_path() -> Path:
    return Path(os.environ.get("HEARTBEAT2MQTT_CONFIG", "/config/config.yaml"))


def starter_config(home: HomeFacts | None) -> str:
    use_language(home.language if home else ENGLISH)
    hello = _("heartbeat2mqtt is running. Open it in Home Assistant's sidebar to accept the essential checks.")
    return _STARTER.format(
        place=home.place_lines() if home else "",
        unit=home.temperature_unit if home else "C",
        devices=DEVICES,
        people=f"{home.people_section()}\n".lstrip() if home else "",
        hello=json.dumps(hello, ensure_ascii=False),
        button=json.dumps(_("Test alarm"), ensure_ascii=False),
    )


def add_gateways(path: Path, base_topics: list[str]) -> None:
    """Makes Zigbee2MQTT a source too, since only it shows a sensor that has gone silent."""
    if base_topics:
        line = f"  zigbee2mqtt: {json.dumps(base_topics, ensure_ascii=False)}\n"
        write_atomically(path, path.read_text(encoding="utf-8-sig").replace(DEVICES, f"{DEVICES[:-1]}{line}\n"))


def complete_config(path: Path, *, checkins: bool = False) -> str:
    """Appends the sections that the file lacks, so that a config.yaml from elsewhere works as it is."""
    text = path.read_text(encoding="utf-8-sig")
    if not checkins and CHECKINS in text:
        text = text.replace(CHECKINS, "")
        write_atomically(path, text)
    present, wanted = _sections_of(text), SECTIONS | ({"checkins": CHECKINS} if checkins else {})
    missing = [section for name, section in wanted.items() if present is not None and name not in present]
    completed = text.rstrip("\n") + "\n" + "".join(missing)
    if not missing or _sections_of(completed) is None:
        return text  # If there is a mistake in it, the bridge explains that, with its line.
    write_atomically(path, completed)
    return completed


def _sections_of(text: str) -> list[str] | None:
    try:
        root = yaml.compose(text, yaml.SafeLoader)
    except yaml.YAMLError:
        return None
    if root is None:
        return []
    return [key.value for key, _ in root.value] if isinstance(root, yaml.MappingNode) else None
