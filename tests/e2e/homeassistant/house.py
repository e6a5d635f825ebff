"""A bridge process beside Home Assistant."""

import json
import os
import re
import secrets
import subprocess
import sys

import paho.mqtt.client as mqtt
import yaml

from tests.e2e.homeassistant.hass import BROKER_PORT, ROOT, URL, until

COMMAND = [sys.executable, "-m", "bridge"]
ENVIRONMENT = os.environ | {"PYTHONPATH": str(ROOT)}
NEVER = "0 3 29 2 *"


class Bridge:
    """The real command, and an MQTT client that hears all it says."""

    def __init__(self, hass, folder, base_topic):
        self.base_topic = base_topic
        self.folder = folder
        self.heard = []
        self.flags = []
        self._hass = hass
        self._process = None
        folder.mkdir()
        self._client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
        self._client.on_connect = lambda client, *_: client.subscribe(f"{base_topic}/#", 1)
        self._client.on_message = lambda _client, _data, message: self.heard.append(message)
        self._client.connect("127.0.0.1", BROKER_PORT)
        self._client.loop_start()

    def entity(self, short):
        """`switch.job_bins_active`, under this bridge's base topic."""
        return short.replace(".", f".{re.sub('[^a-z0-9]', '_', self.base_topic)}_")

    def shows(self, short, state):
        self._hass.shows(self.entity(short), state)

    def attributes(self, short):
        return self._hass.attributes(self.entity(short))

    def press(self, short):
        self._hass.call("button.press", entity_id=self.entity(short))

    def configure(self, **sections):
        basics = {
            "timezone": "Europe/Berlin",
            "mqtt": {"url": f"mqtt://127.0.0.1:{BROKER_PORT}", "base_topic": self.base_topic},
            "homeassistant": {"url": URL, "token": self._hass.token},
        }
        draft = self.folder / "draft"
        draft.write_text(yaml.safe_dump(basics | sections))
        draft.replace(self.folder / "config.yaml")

    def launch(self):
        until(lambda: self.said("bridge/state")[-1:] != [{"state": "online"}])
        self._process = subprocess.Popen([*COMMAND, "run", *self.flags], cwd=self.folder, env=ENVIRONMENT)
        until(lambda: self.said("bridge/state")[-1:] == [{"state": "online"}])

    def start(self, **sections):
        if sections:
            self.configure(**sections)
        self.launch()
        self.shows("binary_sensor.connection", "on")
        self.shows("binary_sensor.config_problem", "off")

    def stop(self, *, kill=False):
        process, self._process = self._process, None
        if process:
            process.kill() if kill else process.terminate()
            process.wait(30)

    def close(self):
        self.stop()
        self._client.disconnect()
        self._client.loop_stop()

    def command(self, *arguments):
        return subprocess.run(
            [*COMMAND, *arguments], cwd=self.folder, env=ENVIRONMENT, capture_output=True, text=True, timeout=60
        )

    def spawn(self, *arguments):
        return subprocess.Popen(
            [*COMMAND, *arguments], cwd=self.folder, env=ENVIRONMENT, stdout=subprocess.PIPE, text=True
        )

    def publish(self, topic, payload, *, retain=False):
        self._client.publish(topic, json.dumps(payload), qos=1, retain=retain or topic.startswith("sensors/"))

    def said(self, topic):
        full = f"{self.base_topic}/{topic}"
        return [json.loads(message.payload) for message in self.heard if message.topic == full and message.payload]

    def request(self, name, /, **body):
        transaction = secrets.token_hex(8)
        self.publish(f"{self.base_topic}/bridge/request/{name}", body | {"transaction": transaction})
        [answer] = until(
            lambda: [each for each in self.said(f"bridge/response/{name}") if each.get("transaction") == transaction]
        )
        return answer

    def run(self, job):
        """Run a job by hand and return its result."""
        run_id = self.request("job/run", id=job)["data"]["run_id"]
        return until(lambda: [each for each in self.said(f"job/{job}/result") if each["run_id"] == run_id])[0]

    def freezer(self, **keys):
        """A heartbeat with one check, which `set_freezer` feeds."""
        self.set_freezer(-18)
        check = {"name": "Freezer", "watch": {"temp": f"sensors/{self.base_topic}"}, "when": "temp > -12"}
        return {"tasks": [check | {"message": "The freezer is at {{ temp }} °C."} | keys]}

    def set_freezer(self, temperature):
        self.publish(f"sensors/{self.base_topic}", temperature)

    def alerts(self, check="freezer"):
        return self.said(f"check/{check}/state")[-1]["alerts"]
