import json
import threading
from contextlib import suppress
from fnmatch import fnmatchcase

import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from tests.support.brokers import free_port

UPDATED = 1799665200.0  # when the test clock starts
PLACE = {"time_zone": "America/Chicago", "latitude": 41.9, "longitude": -87.6, "unit_system": {"temperature": "°F"}}


class StandIn:
    """Home Assistant's WebSocket API, for the faults that a real one cannot be asked for."""

    token = "the-long-lived-token"

    def __init__(self):
        self.port = free_port()
        # With a language, the bridge makes no connection to ask for it.
        self.section = f"language: en\nhomeassistant: {{url: 'http://127.0.0.1:{self.port}', token: {self.token}}}\n"
        self.language = "en"
        self.states = {"light.porch": self.state("off"), "lock.door": self.state("locked")}
        self.run_state = "RUNNING"
        self.hangs_up_on_calls = False
        self.hangs = False
        self.registries = {"entity": [], "device": [], "area": [], "label": []}
        turn_on = {"target": {"entity": [{"domain": ["light"]}]}}
        self.services = {"light": {"turn_on": turn_on}, "notify": {"mobile_app_pixel": {}}}
        self.calls, self.paths, self.sockets = [], [], []
        self._server = None

    @staticmethod
    def state(value, **attributes):
        return {"s": value, "a": attributes, "lc": UPDATED}

    def start(self):
        self._server = serve(self._serve, "127.0.0.1", self.port)
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def stop(self):
        if self._server:
            self._server.shutdown()
            self._server = None
        for socket in list(self.sockets):
            socket.close_socket()

    @property
    def pushes(self):
        return [call["service_data"]["message"] for call in self.calls if call["domain"] == "notify"]

    def push(self, event):
        for socket in self.sockets:
            socket.send(json.dumps({"type": "event", "event": event}))

    def _serve(self, socket):
        self.paths.append(socket.request.path)
        self.sockets.append(socket)
        with suppress(ConnectionClosed):
            socket.send(json.dumps({"type": "auth_required", "ha_version": "2026.12.2"}))
            welcome = json.loads(socket.recv())["access_token"] == self.token
            socket.send(json.dumps({"type": "auth_ok" if welcome else "auth_invalid"}))
            for text in socket if welcome else ():
                self._answer(socket, json.loads(text))
        self.sockets.remove(socket)

    def _answer(self, socket, command):
        if self.hangs:
            return
        results = {
            **{f"config/{name}_registry/list": entries for name, entries in self.registries.items()},
            "config/entity_registry/get_entries": {each["entity_id"]: each for each in self.registries["entity"]},
            "get_config": {"state": self.run_state, "components": [], **PLACE, "language": self.language},
            "get_services": self.services,
            "auth/current_user": {"is_admin": False},
        }
        if command["type"] == "call_service":
            self.calls.append(command)
            if self.hangs_up_on_calls:
                socket.close_socket()
        socket.send(json.dumps({"id": command["id"], "success": True, "result": results.get(command["type"])}))
        if command["type"] == "render_template":
            socket.send(json.dumps({"id": command["id"], "type": "event", "event": {"result": "JSON [[], []]"}}))
        if command["type"] == "subscribe_entities":
            globs = command["include"]["entity_globs"]
            found = {name: state for name, state in self.states.items() if any(fnmatchcase(name, g) for g in globs)}
            socket.send(json.dumps({"id": command["id"], "type": "event", "event": {"a": found}}))


@pytest.fixture
def hass():
    stand_in = StandIn()
    stand_in.start()
    yield stand_in
    stand_in.stop()
