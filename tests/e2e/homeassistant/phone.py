"""A phone with the companion app."""

import json
import secrets
from contextlib import ExitStack, suppress

from tests.e2e.homeassistant.hass import until


class Phone:
    """Registers as the app does, and takes its pushes over the WebSocket. With a `relay`, it has cloud push too."""

    def __init__(self, hass, name=None, *, maker="Google", relay=None):
        self._hass = hass
        self._stack = ExitStack()
        self._socket = None
        self.pushes = []
        name = name or f"Sam's phone {secrets.token_hex(2)}"
        facts = dict.fromkeys(("app_id", "app_name", "app_version", "model", "os_name"), "test")
        facts |= {"device_id": secrets.token_hex(8), "device_name": name, "manufacturer": maker, "os_version": "1"}
        push = {"push_url": relay, "push_token": "token"} if relay else {"push_websocket_channel": True}
        registration = facts | {"supports_encryption": False, "app_data": push}
        self.webhook_id = hass.post("/api/mobile_app/registrations", registration)["webhook_id"]
        [device] = until(lambda: [each for each in hass.command("config/device_registry/list") if each["name"] == name])
        self.device_id = device["id"]
        [self._entry_id] = device["config_entries"]

    def connect(self):
        self._socket = self._stack.enter_context(self._hass.socket())
        channel = {"id": 1, "type": "mobile_app/push_notification_channel", "webhook_id": self.webhook_id}
        self._socket.send(json.dumps(channel))
        assert json.loads(self._socket.recv(30))["success"]
        return self

    def remove(self):
        self._stack.close()
        self._hass.web.delete(f"/api/config/config_entries/entry/{self._entry_id}")

    def next_push(self, seconds=30):
        self.pushes.append(json.loads(self._socket.recv(seconds))["event"])
        return self.pushes[-1]

    def received(self):
        """Returns all pushes so far."""
        with suppress(TimeoutError):
            while True:
                self.next_push(0)
        return self.pushes

    def cards(self):
        """Returns what the screen shows, where a push replaces or clears the one with its tag."""
        latest = {push["data"]["tag"]: push for push in self.received()}
        return [push for push in latest.values() if push["message"] != "clear_notification"]

    def card_with(self, words):
        return until(lambda: [card for card in self.cards() if words in card["message"]])[0]

    def alarms(self):
        return [push["message"] for push in self.received() if push["data"].get("channel") == "alarm_stream"]

    def tap(self, push, title):
        [button] = [each for each in push["data"]["actions"] if each["title"] == title]
        event = {"event_type": "mobile_app_notification_action", "event_data": {"action": button["action"]}}
        self._hass.post(f"/api/webhook/{self.webhook_id}", {"type": "fire_event", "data": event})
