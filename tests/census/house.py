"""The census's home: things in the real Home Assistant, which come by MQTT discovery and so have devices."""

import json
import re
import threading
from datetime import datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from zoneinfo import ZoneInfo

from tests.e2e.homeassistant import integrations
from tests.e2e.homeassistant.hass import until

ZONE = ZoneInfo("Europe/Berlin")
PEOPLE = ("ann", "bob")
_WITH_COMMANDS = ("lock", "alarm_control_panel", "switch", "cover")


def now():
    return datetime.now(ZONE)


def hours_around_now():
    return f"{now() - timedelta(hours=1):%H:%M}-{now() + timedelta(hours=1):%H:%M}"


class Thing:
    def __init__(self, domain, name, state=None, **config):
        self.domain, self.name, self.state, self.config = domain, name, state, config
        self.id = re.sub(r"\W+", "_", f"{name} {config.get('part', '')}".strip().lower())
        self.entity = f"{domain}.{self.id}"
        self.topic = f"house/{self.id}"

    def announce(self, hass):
        config = {key: value for key, value in self.config.items() if key != "part"} | {
            "name": self.config.get("part"),
            "unique_id": self.id,
            "default_entity_id": self.entity,
            "device": {"name": self.name, "identifiers": [self.name]},
            "action_topic" if self.domain == "climate" else "state_topic": self.topic,
            "availability_topic": f"{self.topic}/availability",
        }
        config |= {"command_topic": self.topic} if self.domain in _WITH_COMMANDS else {}  # so it does as it is told
        self.becomes_reachable(True)(hass)
        if self.state is not None:
            self.shows(self.state)(hass)
        _publish(hass, f"homeassistant/{self.domain}/{self.id}/config", config)

    def shows(self, *states):
        """Returns a step, in which it sends these states one after the other."""

        def step(hass):
            for state in states:
                _publish(hass, self.topic, state, retain=self.domain != "event")

        return step

    def becomes_reachable(self, *states):
        def step(hass):
            for state in states:
                _publish(hass, f"{self.topic}/availability", "online" if state else "offline")

        return step


class Site(BaseHTTPRequestHandler):
    """A service in the home. It answers with each of `statuses` once, and then with the last for good."""

    url = "http://127.0.0.1:18096/health"
    statuses = (200,)

    @classmethod
    def answers(cls, *statuses):
        return lambda hass: setattr(cls, "statuses", statuses)

    def do_GET(self):
        status, Site.statuses = Site.statuses[0], Site.statuses[1:] or Site.statuses
        self.send_response_only(status)
        self.end_headers()


def flag(name, device_class=None, state="OFF", **config):
    return Thing("binary_sensor", name, state, device_class=device_class, **config)


def sensor(name, state, unit=None, device_class=None, **config):
    return Thing("sensor", name, state, unit_of_measurement=unit, device_class=device_class, **config)


def person(name, *places):
    """Returns a step, in which someone's phone shows up in these places."""

    def step(hass):
        for place in places:
            hass.set_state(f"device_tracker.{name}", place, source_type="router")

    return step


def furnish(hass, things):
    threading.Thread(target=HTTPServer(("127.0.0.1", 18096), Site).serve_forever, daemon=True).start()
    for name, place in zip(PEOPLE, ("not_home", "home"), strict=True):
        person(name, place)(hass)
        hass.command("person/create", name=name.title(), device_trackers=[f"device_tracker.{name}"])
    for name in ("bins", "family"):
        integrations.add_calendar(hass, name)
    integrations.set_forecast(hass, {})
    for thing in things:
        thing.announce(hass)
    for thing in things:
        until(lambda thing=thing: hass.state(thing.entity) not in (None, "unavailable"))


def _publish(hass, topic, payload, *, retain=True):
    text = json.dumps(payload) if isinstance(payload, dict) else str(payload)
    hass.call("mqtt.publish", topic=topic, payload=text, retain=retain)
