"""What the Supervisor hands out to the app."""

import json
import os
import sys
import urllib.request
from pathlib import Path
from typing import Any
from urllib.error import HTTPError

from bridge.config.settings import Mqtt
from bridge.util.files import write_atomically

TIMEOUT_SECONDS = 10


def config_path() -> Path:
    return Path(os.environ.get("HEARTBEAT2MQTT_CONFIG", "/config/config.yaml"))


def read_options() -> dict[str, Any]:
    """Returns what the owner has set on the app's Configuration tab."""
    path = Path(os.environ.get("HEARTBEAT2MQTT_OPTIONS", "/data/options.json"))
    return dict(json.loads(path.read_bytes())) if path.exists() else {}


class Supervisor:
    def __init__(self) -> None:
        self.url = os.environ.get("SUPERVISOR_URL", "http://supervisor")
        self.token = os.environ.get("SUPERVISOR_TOKEN") or sys.exit(
            "SUPERVISOR_TOKEN is not set. Outside a Home Assistant app, start the bridge with 'heartbeat2mqtt run'."
        )
        self._last_broker = config_path().with_name(".broker.json")

    def offered_broker(self) -> Mqtt | None:
        """Returns None while no app provides one, as while Mosquitto's is stopped. Raises OSError or ValueError."""
        request = urllib.request.Request(f"{self.url}/services/mqtt", headers={"Authorization": f"Bearer {self.token}"})
        try:
            with urllib.request.urlopen(request, timeout=TIMEOUT_SECONDS) as response:
                service = json.load(response)["data"]
        except HTTPError as error:
            if error.code == 400:
                return None
            raise
        write_atomically(self._last_broker, json.dumps(service), mode=0o600)
        return _broker(service)

    def last_broker(self) -> Mqtt:
        """Returns the one that was offered last, or else the embedded one."""
        return _broker(json.loads(self._last_broker.read_bytes())) if self._last_broker.exists() else Mqtt()


def _broker(service: dict[str, Any]) -> Mqtt:
    url = f"{'mqtts' if service.get('ssl') else 'mqtt'}://{service['host']}:{service['port']}"
    return Mqtt(url=url, username=service.get("username"), password=service.get("password"))
