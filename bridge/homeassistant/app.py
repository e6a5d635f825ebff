"""Starts the bridge as a Home Assistant app, and sets it up from what the Supervisor hands out."""

import json
import os
import socket
import sys
import urllib.request
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlsplit

import yaml

from bridge.config.channels import phones_url
from bridge.config.web import SUPERVISOR_VARIABLE
from bridge.util.files import write_atomically

TIMEOUT_SECONDS = 10
NO_BROKER = (
    "The Supervisor knows of no MQTT broker. Install and start the Mosquitto broker app, "
    "or name your own broker under mqtt: in this app's config.yaml."
)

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
STARTER = """\
# A saved change takes effect within two seconds. A mistake shows on the bridge's Configuration entity.
# The checks that you accept on the page are in checks.d.

temperature_unit: {temperature_unit}

devices:
  homeassistant: true

# Messages go to every phone that has Home Assistant's app.
channels:
  default:
    phones: all

jobs:
  # The test message. It is sent once.
  hello:
    name: Hello
    schedule: every 3s
    repeat: 1
    message: heartbeat2mqtt is running. Open it in Home Assistant's sidebar to accept the essential checks.
"""


def _get(url: str, token: str) -> Any:
    request = urllib.request.Request(url, headers={"Authorization": f"Bearer {token}"})
    with urllib.request.urlopen(request, timeout=TIMEOUT_SECONDS) as response:
        return json.load(response)


def ask_for_temperature_unit(supervisor: str, token: str) -> str:
    try:
        return "F" if _get(f"{supervisor}/core/api/config", token)["unit_system"]["temperature"] == "°F" else "C"
    except (OSError, ValueError, KeyError) as error:
        print(f"Home Assistant did not name its unit of temperature ({error}), so config.yaml has C.", file=sys.stderr)
        return "C"


def ask_for_broker(supervisor: str, token: str) -> dict[str, Any] | None:
    try:
        broker: dict[str, Any] = _get(f"{supervisor}/services/mqtt", token)["data"]
    except HTTPError as error:
        if error.code == 400:  # Its answer while no app provides the service.
            return None
        raise
    return broker


def broker_variables(broker: dict[str, Any]) -> dict[str, str]:
    return {
        "SUPERVISOR_MQTT_URL": f"{'mqtts' if broker.get('ssl') else 'mqtt'}://{broker['host']}:{broker['port']}",
        # A broker with no login takes any, and config.yaml takes no empty one.
        "SUPERVISOR_MQTT_USERNAME": broker.get("username") or "heartbeat2mqtt",
        "SUPERVISOR_MQTT_PASSWORD": broker.get("password") or "anonymous-login",
    }


def read_options() -> dict[str, Any]:
    """Returns what the owner has set on the app's Configuration tab."""
    path = Path(os.environ.get("HEARTBEAT2MQTT_OPTIONS", "/data/options.json"))
    return dict(json.loads(path.read_bytes())) if path.exists() else {}


def complete_config(path: Path, temperature_unit: str = "C", *, checkins: bool = False) -> str:
    """Appends the sections that the file lacks, so that a config.yaml from elsewhere works as it is."""
    text = path.read_text(encoding="utf-8-sig") if path.exists() else STARTER.format(temperature_unit=temperature_unit)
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


def main() -> None:
    supervisor = os.environ.get("SUPERVISOR_URL", "http://supervisor")
    path = Path(os.environ.get("HEARTBEAT2MQTT_CONFIG", "/config/config.yaml"))
    if not (token := os.environ.get("SUPERVISOR_TOKEN")):
        sys.exit(
            "SUPERVISOR_TOKEN is not set. Outside a Home Assistant app, start the bridge with 'heartbeat2mqtt run'."
        )
    try:
        checkin_key = read_options().get("checkin_key")
        unit = "C" if path.exists() else ask_for_temperature_unit(supervisor, token)
        text = complete_config(path, unit, checkins=bool(checkin_key))
    except (OSError, ValueError) as error:
        sys.exit(f"Cannot use {path}: {error}")
    try:
        broker = ask_for_broker(supervisor, token)
        address = socket.gethostbyname(urlsplit(supervisor).hostname or "")
    except (OSError, ValueError) as error:
        sys.exit(f"Cannot ask the Supervisor for the MQTT broker: {error}")
    if broker is None and "!env_var SUPERVISOR_MQTT_URL" in text:
        sys.exit(NO_BROKER)
    variables = {
        "SUPERVISOR_CORE_URL": f"{supervisor}/core",
        "SUPERVISOR_PHONES_URL": phones_url(f"{supervisor}/core", token),  # a config.yaml from version 0.2 names it
        SUPERVISOR_VARIABLE: address,
        **(broker_variables(broker) if broker else {}),
        **({"CHECKIN_KEY": checkin_key} if checkin_key else {}),
    }
    os.execve(sys.executable, [sys.executable, "-m", "bridge", "--config", str(path), "run"], os.environ | variables)


if __name__ == "__main__":
    main()
