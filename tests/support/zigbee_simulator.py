"""Sends what Zigbee2MQTT 2.14.1 sends, on a connection of its own and by the test's clock.

tests/rigs/zigbee2mqtt/test_simulator.py plays the same scripts on it and on the real one.
These habits are easily missed:

| When | What it does |
|---|---|
| A device reports | It sends the whole cached state with a new `linkquality`, after a line on `bridge/logging` |
| It starts | It sends its cache, which has no `linkquality` |
| Home Assistant starts | After 30 s it says `online` and sends its cache, with each device's last `linkquality` |
| Its Home Assistant integration is on | Each field that a device has never sent is null, also `linkquality` |
| It has no broker | It drops what it would send, whatever the QoS |
| The broker is back | It says `online`, and nothing else. A broker without persistence then has no list of devices |
| It stops | It says `offline` of itself, and leaves each device's availability as it was |
| It is killed | The broker sends its will, and its cache is up to five minutes old at the next start |

`announce`, `bridge/health` and the saving of the cache follow its source, and are not compared. Left out are groups,
`set` and `get`, Home Assistant's discovery, the other lines of its log, and the longer waits between failed pings.
"""

import json
import random
import socket
import time
from dataclasses import dataclass, field
from datetime import timedelta

import paho.mqtt.client as paho

from tests.support.brokers import PATIENCE

COORDINATOR = {
    "ieee_address": "0x00124b0000000000",
    "friendly_name": "Coordinator",
    "type": "Coordinator",
    "supported": True,
}
ONLINE, OFFLINE = {"state": "online"}, {"state": "offline"}
BIRTH_TOPIC = "homeassistant/status"
AFTER_BIRTH = timedelta(seconds=30)
SAVE_EVERY = timedelta(minutes=5)
HEALTH_EVERY = timedelta(minutes=10)
PINGED_TIMEOUT_MINUTES, SLEEPING_TIMEOUT_MINUTES = 10, 1500
_LEARNT_BY_INTERVIEW = ("definition", "power_source", "manufacturer", "model_id")


class Refusal(Exception):
    """A request is answered with this error."""


@dataclass
class Device:
    entry: dict
    """As in `bridge/devices`."""
    last_seen: timedelta
    options: dict = field(default_factory=dict)
    joined: bool = True
    known: bool = True
    """Its model is known without an interview. That is forgotten if it is away at a start."""
    dead: bool = False
    """It answers no ping."""
    linkquality: int | None = None
    available: bool | None = None

    @property
    def name(self):
        return self.entry["friendly_name"]

    @property
    def address(self):
        return self.entry["ieee_address"]

    @property
    def identity(self):
        return {"friendly_name": self.name, "ieee_address": self.address}

    @property
    def is_pinged(self):
        power = self.entry.get("power_source", "Unknown")
        return power != "Battery" and (power != "Unknown" or self.entry["type"] == "Router")

    @property
    def timeout(self):
        default = PINGED_TIMEOUT_MINUTES if self.is_pinged else SLEEPING_TIMEOUT_MINUTES
        return timedelta(minutes=self.options.get("availability", {}).get("timeout", default))

    @property
    def blanks(self):
        """What the Home Assistant integration puts in place of the fields that the cache lacks."""
        definition = self.entry.get("definition") or {}
        names = {expose.get("property", "state") for expose in definition.get("exposes", ()) if _has_blank(expose)}
        update = {"update": {"installed_version": -1, "latest_version": -1, "state": None}}
        return dict.fromkeys(names | {"linkquality"}) | (update if definition.get("supports_ota") else {})


def _has_blank(expose):
    return expose["type"] in ("light", "switch") or expose.get("property", "action") != "action"


class SimulatedZigbee2Mqtt:
    """One gateway through all its lives. A device is named by its present name or its address.

    It has no thread: it reads requests and connects again only in `sync`.
    """

    def __init__(self, broker, clock, entries=(), *, states=None, base_topic="zigbee2mqtt", **settings):
        """`entries` were paired long ago, and `states` holds the cache of those that have reported, by name."""
        self._port, self._clock, self.base_topic = broker.port, clock, base_topic
        self.configure(**settings)
        self._devices = {entry["ieee_address"]: Device(entry, clock.elapsed()) for entry in entries}
        self._addresses = {device.name: address for address, device in self._devices.items()}
        self._saved = {self.device(name).address: state for name, state in (states or {}).items()}
        self._cache = {}
        self._chance = random.Random(1)
        self._timers = {}
        self._link = None
        self._started = None
        self.sent = 0
        """How many messages it has given to the broker."""

    def configure(self, *, availability=False, homeassistant=False, log_level="info"):
        """Changes its settings, whose defaults are its own. Only `log_level` may change while it runs."""
        self._availability, self._homeassistant, self._log_level = availability, homeassistant, log_level

    @property
    def running(self):
        return self._started is not None

    def device(self, name):
        return self._devices[self._addresses.get(name, name)]

    def start(self):
        """Starts or restarts it. Like the real one, it fails if there is no broker."""
        self.stop()
        self._connect()
        self._started, self._cache = self._clock.elapsed(), dict(self._saved)
        self._publish("bridge/converters", [], retain=True, logged=False)
        self._publish_info()
        self._publish_devices()
        self._publish_groups()
        self._publish_definitions()
        for device in self._devices.values():
            device.known, device.linkquality, device.available = device.joined, None, None
        for device in self._joined():
            self._review_availability(device)
        self._publish("bridge/extensions", [], retain=True, logged=False)
        self._publish_cache()
        self._every(SAVE_EVERY, self._save)
        self._every(HEALTH_EVERY, self._publish_health)
        self.sync()

    def stop(self):
        if self.running:
            self._cache = {each.address: self._cache[each.address] for each in self._cached()}
            self._save()
            self._publish("bridge/state", OFFLINE, retain=True, logged=False)
            if self._link:
                self._link.disconnect()
            self.kill()

    def kill(self):
        for timer in self._timers.values():
            timer.cancel()
        if self._link:
            self._link.cut()
        self._timers, self._link, self._started = {}, None, None

    def sync(self):
        """Connects again if it must and can, answers what has come, and returns once the broker has all it sent."""
        while self.running:
            if self._link and self._link.round_trip():
                if not self._link.inbox:
                    return
                self._receive(self._link.inbox.pop(0))
                continue
            try:
                self._connect()
            except ConnectionError:
                return

    def report(self, name, /, **fields):
        """Has a device send these fields. Nobody hears it while the gateway is stopped, or after it has left."""
        device = self.device(name)
        if self.running and device.joined:
            device.dead = False
            self._hear(device)
            self._publish_state(device, fields)

    def announce(self, name):
        """Has a device say that it is back, as a lamp does when it gets power."""
        device = self.device(name)
        device.dead = False
        if self.running and device.joined:
            self._hear(device)
            self._publish_devices()
            self._publish_event("device_announce", device)

    def leave(self, name):
        """Has a device drop off the network by itself. It keeps its name and its options."""
        device = self.device(name)
        self._drop(device)
        self._publish_event("device_leave", device)

    def join(self, name):
        """Has a device that had left come back, and pass its interview."""
        self._interview(self._devices.pop(self.device(name).address))

    def pair(self, entry):
        """Has a new device join. Its name is its address until it is renamed."""
        self._interview(Device(entry | {"friendly_name": entry["ieee_address"]}, self._clock.elapsed(), known=False))

    def rename(self, name, new):
        self._answer("device/rename", {"from": name, "to": new})

    def remove(self, name):
        self._answer("device/remove", {"id": name})

    def set_options(self, name, /, **options):
        self._answer("device/options", {"id": name, "options": options})

    def _connect(self):
        if self._link:
            self._link.cut()
            self._link = None
        self._link = Link(self._port, will=(f"{self.base_topic}/bridge/state", _encoded(OFFLINE)))
        self._publish("bridge/state", ONLINE, qos=1, retain=True, logged=self.running)
        self._link.subscribe(f"{self.base_topic}/bridge/request/device/+", BIRTH_TOPIC)

    def _receive(self, message):
        if message.topic != BIRTH_TOPIC:
            try:
                body = json.loads(message.payload)
            except ValueError:
                body = None
            self._answer(message.topic.removeprefix(f"{self.base_topic}/bridge/request/"), body)
        elif self._homeassistant and message.payload.lower() == b"online":
            self._later(object(), AFTER_BIRTH, self._greet_home_assistant)

    def _greet_home_assistant(self):
        self._publish("bridge/state", ONLINE, qos=1, retain=True)
        self._publish_cache()

    def _answer(self, request, body):
        handler, keys = {
            "device/options": (self._set_options, ("id", "options")),
            "device/rename": (self._rename, ("from", "to")),
            "device/remove": (self._remove, ("id",)),
        }[request]
        body = body if isinstance(body, dict) else {}
        try:
            if not body.keys() >= set(keys):
                raise Refusal("Invalid payload")
            response = {"status": "ok", "data": handler(*(body[key] for key in keys))}
        except Refusal as refusal:
            response = {"status": "error", "data": {}, "error": str(refusal)}
        transaction = {"transaction": body["transaction"]} if "transaction" in body else {}
        self._publish(f"bridge/response/{request}", response | transaction)
        if request == "device/options" and response["status"] == "ok":
            self._publish_changes()

    def _requested(self, name):
        device = self._devices.get(self._addresses.get(name, name))
        if not (device and device.joined):
            raise Refusal(f"Device '{name}' does not exist")
        return device

    def _set_options(self, name, options):
        device = self._requested(name)
        before = device.options
        device.options = {key: value for key, value in (before | options).items() if value is not None}
        self._publish_info()
        return {"id": name, "from": before, "to": device.options, "restart_required": False}

    def _rename(self, name, new):
        device = self._requested(name)
        old = device.name
        self._addresses.pop(old, None)
        self._addresses[new] = device.address
        device.entry = device.entry | {"friendly_name": new}
        self._publish(old, None, retain=True)
        if self._availability:
            self._publish(f"{old}/availability", None, qos=1, retain=True)
        self._publish_devices()
        self._publish_info()
        self._publish_state(device, {})
        if self._availability:
            self._publish_availability(device)
        return {"from": old, "to": new, "homeassistant_rename": False}

    def _remove(self, name):
        device = self._requested(name)
        self._publish(device.name, None, retain=True)
        self._drop(device)
        del self._devices[device.address]
        self._addresses.pop(device.name, None)
        self._cache.pop(device.address, None)
        return {"id": name} | dict.fromkeys(("block", "force", "keep_config", "clear_cache"), False)

    def _drop(self, device):
        device.joined = False
        self._cancel(device.address)
        self._publish_groups()
        self._publish_devices()
        self._publish_definitions()

    def _interview(self, device):
        entry = device.entry
        self._devices[device.address] = device
        device.joined, device.dead = True, False
        device.entry = entry | {"interview_state": "IN_PROGRESS", "interviewing": True, "interview_completed": False}
        if not device.known:
            device.entry = {key: value for key, value in device.entry.items() if key not in _LEARNT_BY_INTERVIEW}
            device.entry |= {"supported": False, "type": "Unknown"}
        self._publish_devices()
        self._publish_event("device_joined", device)
        self._publish_event("device_interview", device, status="started")
        self._hear(device)
        device.entry, device.known = entry, True
        self._publish_devices()
        self._publish_event(
            "device_interview", device, status="successful", supported=True, definition=entry["definition"]
        )
        self._publish_changes()

    def _hear(self, device):
        device.linkquality = self._chance.choice([each for each in range(40, 200, 4) if each != device.linkquality])
        device.last_seen = self._clock.elapsed()
        self._review_availability(device)

    def _review_availability(self, device):
        if not self._availability:
            return
        available = self._clock.elapsed() - device.last_seen < device.timeout
        if available != device.available:
            device.available = available
            self._publish_availability(device)
        wait = timedelta(seconds=1) + (device.timeout if available or device.dead else timedelta())
        if available or device.is_pinged:
            self._later(device.address, wait, lambda: self._time_out(device))

    def _time_out(self, device):
        if device.is_pinged and not device.dead:
            self._hear(device)
        else:
            self._review_availability(device)

    def _joined(self):
        return [device for device in self._devices.values() if device.joined]

    def _cached(self):
        return [device for device in self._joined() if device.address in self._cache]

    def _save(self):
        self._saved = dict(self._cache)

    def _later(self, key, delay, callback):
        self._cancel(key)
        self._timers[key] = self._clock.call_later(delay, callback)

    def _cancel(self, key):
        if timer := self._timers.pop(key, None):
            timer.cancel()

    def _every(self, period, callback):
        self._later(callback, period, lambda: (callback(), self._every(period, callback)))

    def _publish_cache(self):
        for device in self._cached():
            self._publish_state(device, {})

    def _publish_state(self, device, fields):
        state = self._cache.get(device.address, {}) | fields
        self._cache[device.address] = {key: value for key, value in state.items() if not key.startswith("action")}
        if device.linkquality is not None:
            state["linkquality"] = device.linkquality
        if self._homeassistant:
            state = device.blanks | state
        if state:
            options = device.options
            self._publish(device.name, state, qos=options.get("qos", 0), retain=options.get("retain", False))
        if self._homeassistant and state.get("action"):
            self._publish(f"{device.name}/action", state["action"])

    def _publish_availability(self, device):
        self._publish(f"{device.name}/availability", ONLINE if device.available else OFFLINE, qos=1, retain=True)

    def _publish_event(self, kind, device, **data):
        self._publish("bridge/event", {"type": kind, "data": device.identity | data})

    def _publish_changes(self):
        self._publish_devices()
        self._publish_info()
        self._publish_definitions()

    def _publish_devices(self):
        entries = [COORDINATOR, *(device.entry for device in self._joined())]
        self._publish("bridge/devices", entries, retain=True, logged=False)

    def _publish_groups(self):
        self._publish("bridge/groups", [], retain=True, logged=False)

    def _publish_definitions(self):
        self._publish("bridge/definitions", {"clusters": {}, "custom_clusters": {}}, retain=True, logged=False)

    def _publish_info(self):
        timeouts = {"active": {"timeout": PINGED_TIMEOUT_MINUTES}, "passive": {"timeout": SLEEPING_TIMEOUT_MINUTES}}
        cache = dict.fromkeys(("cache_state", "cache_state_persistent", "cache_state_send_on_startup"), True)
        config = {
            "advanced": cache | {"last_seen": "disable", "log_level": self._log_level, "output": "json"},
            "availability": {"enabled": self._availability} | timeouts,
            "device_options": {},
            "devices": {key: {"friendly_name": each.name} | each.options for key, each in self._devices.items()},
            "groups": {},
            "homeassistant": {"enabled": self._homeassistant, "status_topic": BIRTH_TOPIC},
            "mqtt": {"base_topic": self.base_topic, "force_disable_retain": False},
        }
        info = {"version": "2.14.1", "permit_join": False, "restart_required": False, "config": config}
        self._publish("bridge/info", info, retain=True, logged=False)

    def _publish_health(self):
        health = {
            "response_time": round(1000 * self._clock.now().timestamp()),
            "process": {"uptime_sec": (self._clock.elapsed() - self._started) // timedelta(seconds=1)},
            "mqtt": {"connected": True, "queued": 0, "published": self.sent},
        }
        self._publish("bridge/health", health, qos=1, retain=True)

    def _publish(self, name, payload, *, qos=0, retain=False, logged=True):
        if not self._link:
            return
        topic, text = f"{self.base_topic}/{name}", _encoded(payload)
        if logged and self._log_level == "info":
            line = f"z2m:mqtt: MQTT publish: topic '{topic}', payload '{text}'"
            self._publish("bridge/logging", {"level": "info", "message": line}, logged=False)
        self._link.publish(topic, text, qos, retain)
        self.sent += 1


def _encoded(payload):
    if payload is None or isinstance(payload, str):
        return payload or ""
    return json.dumps(payload, sort_keys=True, separators=(",", ":"), ensure_ascii=False)


class Link:
    """One connection to the broker, which is served only while one of its methods runs."""

    def __init__(self, port, will):
        self.inbox = []
        self._answered = None
        self._client = client = paho.Client(paho.CallbackAPIVersion.VERSION2, reconnect_on_failure=False)
        client.will_set(*will, qos=1, retain=True)
        client.max_inflight_messages_set(0)  # or a message at QoS 0 would overtake those that wait
        client.on_message = lambda _client, _data, message: self.inbox.append(message)
        client.on_unsubscribe = lambda _client, _data, number, *_: setattr(self, "_answered", number)
        client.connect("127.0.0.1", port, keepalive=0)
        client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if not self._serve_until(client.is_connected):
            raise ConnectionError("the broker closed the connection")

    def subscribe(self, *filters):
        self._client.subscribe([(each, 0) for each in filters])

    def publish(self, topic, text, qos, retain):
        self._client.publish(topic, text, qos, retain)
        self._serve_until(lambda: not self._client.want_write())

    def round_trip(self):
        """Returns whether the broker has answered. paho has no public ping, so it ends a subscription it never had."""
        _, number = self._client.unsubscribe("nothing")
        return number is not None and self._serve_until(lambda: self._answered == number)

    def disconnect(self):
        """Ends it in good order, so that the broker drops the will."""
        if self.round_trip():
            self._client.disconnect()

    def cut(self):
        """Ends it with no farewell, and waits until the broker has closed its end, and so has sent the will."""
        if self.round_trip():
            connection = self._client.socket()
            connection.settimeout(PATIENCE)
            connection.shutdown(socket.SHUT_WR)
            while connection.recv(4096):
                pass
            connection.close()

    def _serve_until(self, condition):
        """Returns False if the connection is lost first."""
        give_up = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < give_up, "the broker does not answer"
            if not self._client.socket() or self._client.loop() != paho.MQTT_ERR_SUCCESS:
                return False
        return True
