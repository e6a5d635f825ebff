"""The discovery payloads: one device for the bridge, and one for each recurring job and each check.

Home Assistant evaluates every `*_template` field, so these are constants. Names go only into fields that stay text.
"""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, get_args

from bridge import __version__
from bridge.util.text import one_line
from cron.decision import Kind
from cron.run import Status

Payload = dict[str, Any]

CHANNEL = "homeassistant"
EVENT_TOPIC = "homeassistant/event"
BY = "Home Assistant"
CONTROL_TOPIC = "homeassistant/set"
MAX_NAME_CHARS = 100
REMEMBERED_EVENTS = 50
SNOOZE = "4h"

# The entity lists the ids it has seen, and Home Assistant restores that list when it starts. So a
# notification can be sent again whenever it may have been lost, and still fire only once.
_EVENT_TEMPLATE = (
    "{% set seen = this.attributes.get('seen', '').split() %}"
    "{% if value_json is defined and value_json.id[-10:] not in seen %}"
    f"{{{{ dict(value_json, seen=(seen + [value_json.id[-10:]])[-{REMEMBERED_EVENTS}:] | join(' ')) | to_json }}}}"
    "{% endif %}"
)
_PROBLEMS_TEMPLATE = (
    "{% set found = namespace(problems=[]) %}"
    "{% for each in (value_json.get('problems', []) if value_json is defined else [])[:10] %}"
    "{% set found.problems = found.problems + [dict(each, message=each.message | truncate(300))] %}"
    "{% endfor %}"
    "{{ {'problems': found.problems} | to_json }}"
)


def _value(expression: str) -> str:
    """Makes a template that also takes the empty payload of a cleared topic, where a bare one would log an error."""
    return f"{{{{ ({expression}) if value_json is defined else None }}}}"


def _entity(platform: str, name: str, **options: object) -> Payload:
    return {"platform": platform, "name": name, **options}


def _sensor(name: str, topic: str, value: str, attributes: str = "", **options: object) -> Payload:
    """Makes an entity whose state and attributes are these expressions of the topic's JSON."""
    if attributes:
        template = f"{{{{ ({attributes} if value_json is defined else {{}}) | to_json }}}}"
        options |= {"json_attributes_topic": topic, "json_attributes_template": template}
    return _entity("sensor", name, state_topic=topic, value_template=_value(value)) | options


def _binary_sensor(name: str, topic: str, condition: str, attributes: str = "", **options: object) -> Payload:
    value = f"'ON' if {condition} else 'OFF'"
    return _sensor(name, topic, value, attributes, platform="binary_sensor") | options


def _switch(name: str, topic: str, condition: str, attributes: str = "", **options: object) -> Payload:
    # Without a category, "turn everything off" said to Assist would pause the freezer alarm.
    fixed = {"platform": "switch", "state_on": "ON", "state_off": "OFF", "entity_category": "config"}
    return _binary_sensor(name, topic, condition, attributes, **fixed, **options)


def _pause_switch(state_topic: str, command_topic: str, running: str, signature: str = "") -> Payload:
    words = {"payload_on": f"resume{signature}", "payload_off": f"pause{signature}"}
    return _switch("Active", state_topic, running, command_topic=command_topic, **words, icon="mdi:play-pause")


def _button(name: str, topic: str, press: str, icon: str) -> Payload:
    return _entity("button", name, command_topic=topic, payload_press=press, icon=icon)


def _slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "_", text.lower()).strip("_")


@dataclass(frozen=True, slots=True)
class DiscoveryDevices:
    base_topic: str
    prefix: str

    @property
    def node(self) -> str:
        """The base topic in the letters that a discovery topic takes. The hash keeps `a/b` apart from `a_b`."""
        if re.fullmatch(r"[a-zA-Z0-9_-]+", self.base_topic):
            return self.base_topic
        return f"{_slug(self.base_topic)}_{hashlib.sha256(self.base_topic.encode()).hexdigest()[:8]}"

    @property
    def entity_stem(self) -> str:
        """What each entity id has after its dot, until the user changes it."""
        return _slug(self.base_topic)

    def has_entity(self, entry: Mapping[str, Any]) -> bool:
        """Says whether this entry of Home Assistant's entity registry is one of the bridge's."""
        return entry.get("platform") == "mqtt" and str(entry.get("unique_id")).startswith(f"{self.node}:")

    def config_topic(self, device: str) -> str:
        return f"{self.prefix}/device/{self.node}/{device}/config"

    def own_topic(self, name: str) -> str:
        """Names a topic that exists only to feed an entity."""
        return f"{self.base_topic}/homeassistant/{name}"

    def bridge(self) -> Payload:
        health, info = f"{self.base_topic}/bridge/health", f"{self.base_topic}/bridge/info"
        upcoming, control = self.own_topic("upcoming"), f"{self.base_topic}/{CONTROL_TOPIC}"
        always_available = {
            "connection": _binary_sensor(
                "Connection",
                f"{self.base_topic}/bridge/state",
                "value_json.state == 'online'",
                device_class="connectivity",
                entity_category="diagnostic",
            ),
            # An event that ends `unavailable` triggers nothing, so this entity never is.
            "notification": _entity(
                "event",
                "Notification",
                state_topic=f"{self.base_topic}/{EVENT_TOPIC}",
                value_template=_EVENT_TEMPLATE,
                event_types=list(get_args(Kind)),
                icon="mdi:bell-ring-outline",
            ),
        }
        entities = {
            "open_alerts": _sensor(
                "Open alerts",
                health,
                "value_json.get('open_alerts', 0)",
                state_class="measurement",
                suggested_display_precision=0,
                icon="mdi:alert-outline",
            ),
            "tokens_today": _sensor(
                "Tokens today",
                health,
                "value_json.get('tokens_today', 0)",
                state_class="total_increasing",
                suggested_display_precision=0,
                icon="mdi:counter",
            ),
            "budget_reached": _binary_sensor(
                "Token budget", health, "value_json.get('budget_reached')", device_class="problem"
            ),
            "config_problem": _binary_sensor(
                "Configuration",
                info,
                "value_json.config_errors",
                "{'errors': value_json.config_errors[:10] | map('truncate', 300) | list}",
                device_class="problem",
                entity_category="diagnostic",
            ),
            "problem": _binary_sensor(
                "Health",
                health,
                "value_json.get('problems')",
                json_attributes_topic=health,
                json_attributes_template=_PROBLEMS_TEMPLATE,
                device_class="problem",
            ),
            "acknowledge": _button("Acknowledge all alerts", control, "ack", "mdi:check-all"),
            "mute": _switch(
                "Mute",
                health,
                "value_json.get('muted')",
                "{'muted_until': value_json.get('muted_until')}",
                command_topic=control,
                payload_on="mute",
                payload_off="unmute",
                icon="mdi:bell-off-outline",
            ),
            "upcoming": _sensor(
                "Upcoming one-time jobs",
                upcoming,
                "value_json.total",
                "{'jobs': value_json.jobs}",
                icon="mdi:calendar-clock",
            ),
            "agent": _entity(
                "notify",
                "Message the agent",
                command_topic=f"{self.base_topic}/chat/{CHANNEL}",
                command_template="{{ {'text': value} | to_json }}",
                icon="mdi:chat-outline",
            ),
        }
        device = {"name": self.base_topic, "model": "Bridge", "sw_version": __version__}
        return self._device("bridge", device, always_available | self._while_online(entities))

    def job(self, job_id: str, name: str, *, reminds: bool = False) -> Payload:
        state, command = f"{self.base_topic}/job/{job_id}/state", f"{self.base_topic}/job/{job_id}/set"
        output = self.own_topic(f"job/{job_id}")
        entities = {
            "active": _pause_switch(state, command, "value_json.enabled and not value_json.paused"),
            "run": _button("Run now", command, "run", "mdi:play"),
            "next_run": _sensor(
                "Next run", state, "value_json.next_run", "{'schedule': value_json.schedule}", device_class="timestamp"
            ),
            "last_run": _sensor("Last run", state, "value_json.last_run", device_class="timestamp"),
            "last_status": _sensor(
                "Last status",
                state,
                "value_json.last_status",
                device_class="enum",
                options=list(get_args(Status)),
                icon="mdi:list-status",
            ),
            "last_output": _sensor(
                "Last output", output, "value_json.summary", "{'output': value_json.output}", icon="mdi:text"
            ),
            "problem": _binary_sensor(
                "Health",
                state,
                "value_json.state == 'invalid' or value_json.last_status == 'error'",
                "{'error': (value_json.last_error or '')[:2000]}",
                device_class="problem",
            ),
        }
        if reminds:
            entities["done"] = _button("Done", command, f"done by {BY}", "mdi:check")
        return self._child(f"job_{job_id}", name, "Job", entities)

    def check(self, check_id: str, name: str) -> Payload:
        state, command = f"{self.base_topic}/check/{check_id}/state", f"{self.base_topic}/check/{check_id}/set"
        details = self.own_topic(f"check/{check_id}")
        entities = {
            "problem": _sensor(
                "Status",
                details,
                "value_json.problem",
                "value_json.attributes",
                platform="binary_sensor",
                device_class="problem",
            ),
            "message": _sensor("Message", details, "value_json.summary", icon="mdi:text"),
            "acknowledge": _button("Acknowledge", command, f"ack by {BY}", "mdi:check"),
            "snooze": _button(f"Snooze for {SNOOZE}", command, f"snooze {SNOOZE} by {BY}", "mdi:alarm-snooze"),
            "active": _pause_switch(state, command, "not value_json.paused", f" by {BY}"),
        }
        return self._child(f"check_{check_id}", name, "Check", entities)

    def _child(self, device: str, name: str, model: str, entities: dict[str, Payload]) -> Payload:
        facts = {"name": one_line(name, MAX_NAME_CHARS), "model": model, "via_device": f"{self.node}:bridge"}
        return self._device(device, facts, self._while_online(entities))

    def _while_online(self, entities: dict[str, Payload]) -> dict[str, Payload]:
        availability = {
            "availability_topic": f"{self.base_topic}/bridge/state",
            "availability_template": "{{ value_json.state if value_json is defined else 'offline' }}",
        }
        return {key: entity | availability for key, entity in entities.items()}

    def _device(self, device: str, facts: Payload, entities: dict[str, Payload]) -> Payload:
        stem = f"{self.entity_stem}_{'' if device == 'bridge' else device}"
        return {
            "device": {"identifiers": [f"{self.node}:{device}"], "manufacturer": "heartbeat2mqtt", **facts},
            "origin": {"name": "heartbeat2mqtt", "sw_version": __version__},
            "qos": 1,
            "components": {
                key: {
                    **entity,
                    "unique_id": f"{self.node}:{device}:{key}",
                    "default_entity_id": f"{entity['platform']}.{_slug(f'{stem}_{key}')}",
                }
                for key, entity in entities.items()
            },
        }
