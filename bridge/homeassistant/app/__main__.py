"""Starts the bridge, and sets it up from what the Supervisor hands out."""

import asyncio
import json
import os
import signal
import socket
import subprocess
import sys
import threading
import urllib.request
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlsplit

from bridge.config.channels import phones_url
from bridge.config.homeassistant import HomeAssistantSettings
from bridge.config.settings import SUPERVISOR_VARIABLE, Mqtt
from bridge.homeassistant.app.backup import use_restored_copies
from bridge.homeassistant.app.config_file import DEVICES, add_gateways, complete_config, config_path, starter_config
from bridge.homeassistant.home_facts import learn_home
from bridge.mqtt.client import Client
from bridge.mqtt.message import Disconnected
from bridge.util.files import write_atomically
from cron.run import RunError, new_id

TIMEOUT_SECONDS = 10
_ASK_EVERY_SECONDS = 3
_NO_BROKER = (
    "The Supervisor offers no MQTT broker, so the bridge runs without Mosquitto until that app is started. "
    "To use another broker, name it under mqtt: in this app's config.yaml."
)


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


def read_options() -> dict[str, Any]:
    """Returns what the owner has set on the app's Configuration tab."""
    path = Path(os.environ.get("HEARTBEAT2MQTT_OPTIONS", "/data/options.json"))
    return dict(json.loads(path.read_bytes())) if path.exists() else {}


def main() -> None:
    supervisor = Supervisor()
    try:
        offered = supervisor.offered_broker()
        broker = offered or supervisor.last_broker()
        variables = {SUPERVISOR_VARIABLE: socket.gethostbyname(urlsplit(supervisor.url).hostname or "")}
    except (OSError, ValueError) as error:
        sys.exit(f"Cannot ask the Supervisor for the MQTT broker: {error}")
    try:
        use_restored_copies()
        checkin_key = read_options().get("checkin_key")
        text = asyncio.run(_prepare_config(supervisor, offered, checkins=bool(checkin_key)))
    except (OSError, ValueError) as error:
        sys.exit(f"Cannot use {config_path()}: {error}")
    variables |= {
        "SUPERVISOR_CORE_URL": f"{supervisor.url}/core",
        "SUPERVISOR_PHONES_URL": phones_url(f"{supervisor.url}/core", supervisor.token),  # for a config of version 0.2
        "SUPERVISOR_MQTT_URL": broker.url,
        # A broker with no login takes any, and config.yaml takes no empty one.
        "SUPERVISOR_MQTT_USERNAME": broker.username or "heartbeat2mqtt",
        "SUPERVISOR_MQTT_PASSWORD": broker.password or "anonymous-login",
        "CHECKIN_KEY": checkin_key or "",
    }
    command, environment = (
        [sys.executable, "-m", "bridge", "--config", str(config_path()), "run"],
        os.environ | variables,
    )
    if offered or "!env_var SUPERVISOR_MQTT_URL" not in text:
        os.execve(sys.executable, command, environment)
    print(_NO_BROKER, file=sys.stderr, flush=True)
    _run_until_another_broker(subprocess.Popen(command, env=environment), supervisor, broker)
    os.execv(sys.executable, sys.orig_argv)


async def _prepare_config(supervisor: Supervisor, broker: Mqtt | None, *, checkins: bool) -> str:
    if not (path := config_path()).exists():
        try:
            home = await learn_home(HomeAssistantSettings(url=f"{supervisor.url}/core", token=supervisor.token))
        except (RunError, LookupError) as error:
            print(f"Home Assistant did not describe the home ({error}), so config.yaml has °C.", file=sys.stderr)
            home = None
        write_atomically(path, starter_config(home))
    text = complete_config(path, checkins=checkins)
    if broker and DEVICES in text and "!env_var SUPERVISOR_MQTT_URL" in text:
        add_gateways(path, await _find_gateways(broker))
    return text


async def _find_gateways(broker: Mqtt) -> list[str]:
    """Lists the base topics under which the broker keeps a list of Zigbee2MQTT's devices."""
    topics: list[str] = []
    with suppress(Disconnected):
        async with Client(broker, lambda message: topics.append(message.topic), client_id=new_id()) as client:
            await client.subscribe({"+/bridge/devices": 0, "+/+/bridge/devices": 0})
            await client.ping()  # what is retained comes before the answer
    return sorted({topic.removesuffix("/bridge/devices") for topic in topics})


def _run_until_another_broker(bridge: subprocess.Popen[bytes], supervisor: Supervisor, broker: Mqtt) -> None:
    """Stops the bridge once the Supervisor offers another broker than it has. Exits if the bridge does."""
    stopping = threading.Event()

    def stop(*_: object) -> None:
        stopping.set()
        bridge.terminate()

    signal.signal(signal.SIGTERM, stop)
    is_broker_back = False
    while bridge.poll() is None:
        with suppress(OSError, ValueError):
            if not is_broker_back and (offered := supervisor.offered_broker()):
                if offered != broker:
                    bridge.terminate()
                    bridge.wait()
                    if not stopping.is_set():
                        return
                is_broker_back = True
        with suppress(subprocess.TimeoutExpired):
            bridge.wait(None if is_broker_back else _ASK_EVERY_SECONDS)
    sys.exit(bridge.returncode)


main()
