"""The rig's Home Assistant, driven as its own front end drives it."""

import json
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import httpx2
from websockets.sync.client import connect

ROOT = Path(__file__).parents[3]
URL = "http://127.0.0.1:18123"
BROKER_PORT = 18831


def rig(*arguments):
    command = [ROOT / "tests/rigs/homeassistant/rig", *arguments]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def until(probe, seconds=40):
    """The first true value of `probe`."""
    deadline = time.monotonic() + seconds
    while not (value := probe()):
        assert time.monotonic() < deadline, f"still {value!r} after {seconds}s"
        time.sleep(0.1)
    return value


def show_card(template):
    return [{"action": "persistent_notification.create", "data": {"message": template}}]


class Hass:
    def __init__(self):
        self.token = rig("token")
        self.web = httpx2.Client(base_url=URL, headers={"Authorization": f"Bearer {self.token}"}, timeout=60)
        self.expected = []
        self._made = []

    def post(self, path, body):
        response = self.web.post(path, json=body)
        assert response.is_success, response.text
        return response.json()

    @contextmanager
    def socket(self):
        with connect(f"{URL.replace('http', 'ws')}/api/websocket", max_size=None, proxy=None) as socket:
            socket.recv()
            socket.send(json.dumps({"type": "auth", "access_token": self.token}))
            socket.recv()
            yield socket

    def command(self, kind, **fields):
        with self.socket() as socket:
            socket.send(json.dumps({"id": 1, "type": kind, **fields}))
            answer = json.loads(socket.recv(60))
        assert answer["success"], answer
        return answer["result"]

    def entity(self, entity_id):
        response = self.web.get(f"/api/states/{entity_id}")
        return response.json() if response.is_success else None

    def state(self, entity_id):
        return (self.entity(entity_id) or {}).get("state")

    def attributes(self, entity_id):
        return (self.entity(entity_id) or {}).get("attributes", {})

    def shows(self, entity_id, state):
        """Wait until the entity has this state; None is no entity."""
        try:
            until(lambda: self.state(entity_id) == state)
        except AssertionError:
            raise AssertionError(f"{entity_id} is {self.state(entity_id)!r}, not {state!r}") from None

    def set_state(self, entity_id, state, **attributes):
        self.post(f"/api/states/{entity_id}", {"state": state, "attributes": attributes})

    def call(self, action, **data):
        self.post(f"/api/services/{action.replace('.', '/')}", data)

    def ask(self, action, **data):
        return self.post(f"/api/services/{action.replace('.', '/')}?return_response", data)["service_response"]

    def devices(self, base_topic):
        found = self.command("config/device_registry/list")
        return {
            identifier.removeprefix(f"{base_topic}:"): device
            for device in found
            for _, identifier in device["identifiers"]
            if identifier.startswith(f"{base_topic}:")
        }

    def subscribed(self, topic):
        """Home Assistant subscribes a moment after a trigger asks, so wait until a message of its own comes back."""
        with self.socket() as socket:
            socket.send(json.dumps({"id": 1, "type": "mqtt/subscribe", "topic": f"probe/{topic}"}))
            self.call("mqtt.publish", topic=f"probe/{topic}", payload="back", retain=True)
            while json.loads(socket.recv(30))["type"] != "event":
                pass

    def cards(self):
        """The persistent notifications."""
        return self.command("persistent_notification/get")

    def card_texts(self):
        return [card["message"] for card in self.cards()]

    def card_for_each_event(self, entity_id):
        """Cards stack and do not survive a restart, so they count what has fired since the last one."""
        kinds = self.attributes(entity_id)["event_types"]
        trigger = {"trigger": "event.received", "target": {"entity_id": entity_id}, "options": {"event_type": kinds}}
        actions = show_card("{{ trigger.to_state.attributes.message }}")
        self.create("automation", {"mode": "queued", "triggers": [trigger], "actions": actions})

    def use_blueprint(self, path, **inputs):
        """Import a blueprint of the repository, make an automation or a script of it, and return its entity id."""
        domain, name = path.split("/")
        text = (ROOT / "blueprints" / path).read_text()
        self.command("blueprint/save", domain=domain, path=f"heartbeat2mqtt/{name}", yaml=text, allow_override=True)
        return self.create(domain, {"use_blueprint": {"path": f"heartbeat2mqtt/{name}", "input": inputs}})

    def create(self, domain, config):
        key = f"made_{time.time_ns()}"
        self.post(f"/api/config/{domain}/config/{key}", {"alias": key, **config})
        self._made.append(f"/api/config/{domain}/config/{key}")
        self.shows(f"{domain}.{key}", "on" if domain == "automation" else "off")
        return f"{domain}.{key}"

    def remove_later(self, path):
        self._made.append(path)

    def clean_up(self):
        for path in self._made:
            self.web.delete(path)
        self.call("persistent_notification.dismiss_all")
        self.web.close()

    def complaints(self):
        """The warnings and errors in the log since the rig started."""
        return [line for line in rig("log").splitlines() if " WARNING (" in line or " ERROR (" in line]
