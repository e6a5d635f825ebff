"""The tools `mqtt_read` and `mqtt_publish`."""

import asyncio
import json
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

from bridge.agent.services import Services
from bridge.agent.tool import TEXT, Arguments, Tool, ToolError, Turn
from bridge.mqtt.message import Message
from bridge.runs.actions import publish_to_device
from bridge.util.tasks import wait_at_most
from bridge.util.text import shorten
from cron.duration import format_duration
from heartbeat.values.topics import check_filter, check_topic, covers, has_wildcard

MAX_PAYLOAD_BYTES = 64 * 1024

MAX_TOPICS = 1000
MAX_KEPT_BYTES = 2000
# MQTT does not say when the last retained message has come.
_RETAINED_SECONDS = 0.5
_SUBSCRIBE_SECONDS = 5


@dataclass(frozen=True, slots=True)
class LastMessage:
    topic: str
    payload: bytes
    time: datetime
    retained: bool


class LastMessages:
    """Keeps the last message of each topic in `allow.read`, since many devices do not retain what they publish."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._heard: dict[str, LastMessage] = {}
        self._heard_live: set[str] = set()
        """With no gap since, so that a retained message is older."""
        self._subscriptions: dict[str, Callable[[], None]] = {}
        self.forgot_some = False

    async def read(self, wanted: str) -> list[LastMessage]:
        """Returns those that a filter covers, sorted by topic."""
        if self.forgot_some or not self._is_followed(wanted) or not self._matching(wanted):
            await self._ask_for_retained(wanted)
        return self._matching(wanted)

    def start(self) -> None:
        self._services.current_config.reloaded.connect(self._follow_config)
        self._services.broker.on_disconnect.connect(self._heard_live.clear)
        self._follow_config()

    def _follow_config(self) -> None:
        config = self._services.config
        wanted = set(config.allow.read if config.models else ())
        for name in self._subscriptions.keys() - wanted:
            unsubscribe = self._subscriptions.pop(name)
            unsubscribe()
            for topic in [topic for topic in self._heard if not self._is_followed(topic)]:
                self._forget(topic)
        for name in wanted - self._subscriptions.keys():
            self._subscriptions[name] = self._services.broker.subscribe(name, self._keep)

    def _is_followed(self, topic: str) -> bool:
        return any(covers(name, topic) for name in self._subscriptions)

    def _keep(self, message: Message) -> None:
        # These cannot be read, and there can be enough of them to push out all that can.
        discovery = f"{self._services.config.homeassistant.discovery_prefix}/"
        if message.topic.startswith((self._services.broker.topic(""), discovery)):
            return
        payload = message.payload
        if len(payload) > MAX_KEPT_BYTES:
            start = self._services.redact(payload[: 2 * MAX_KEPT_BYTES].decode(errors="replace"))[:MAX_KEPT_BYTES]
            payload = f"{start} [cut: it has {len(payload)} bytes]".encode()
        topic = message.topic
        known = self._heard.pop(topic, None)
        if known and message.retained and (topic in self._heard_live or known.payload == payload):
            self._heard[topic] = known
        elif payload:
            self._heard[topic] = LastMessage(topic, payload, self._services.clock.now(), message.retained)
            if not message.retained:
                self._heard_live.add(topic)
        else:
            self._forget(topic)
        if len(self._heard) > MAX_TOPICS:
            self._forget(next(iter(self._heard)))
            self.forgot_some = True

    def _forget(self, topic: str) -> None:
        self._heard.pop(topic, None)
        self._heard_live.discard(topic)

    async def _ask_for_retained(self, wanted: str) -> None:
        unsubscribe = self._services.broker.subscribe(wanted, self._keep)
        try:
            await wait_at_most(self._services.broker.until_subscribed(), _SUBSCRIBE_SECONDS)
            await asyncio.sleep(_RETAINED_SECONDS)
        finally:
            unsubscribe()

    def _matching(self, wanted: str) -> list[LastMessage]:
        return [self._heard[topic] for topic in sorted(self._heard) if covers(wanted, topic)]


def mqtt_tools(last_messages: LastMessages, turn: Turn) -> list[Tool]:
    allow = turn.config.allow
    return [
        Tool(
            "mqtt_read",
            f"Read the last message of a topic or filter in: {_listed(allow.read)}",
            partial(_read, last_messages),
            {"topic": TEXT},
            ("topic",),
            offered=bool(allow.read),
        ),
        Tool(
            "mqtt_publish",
            f"Publish now to a topic in: {_listed(allow.publish)}",
            _publish,
            {"topic": TEXT, "payload": TEXT},
            ("topic", "payload"),
            offered=bool(allow.publish),
            checks_arguments=True,
        ),
    ]


async def _read(last_messages: LastMessages, turn: Turn, arguments: Arguments) -> str:
    services, wanted = turn.services, _checked(check_filter, arguments["topic"])
    services.current_config.permissions.check_read(wanted)
    if services.broker.client is None:
        raise ToolError(f"the broker is not connected: {services.broker.problem}")
    lines = [_line(heard, services.clock.now()) for heard in await last_messages.read(wanted)]
    if not lines:
        raise ToolError(f"nothing has been heard on {wanted} since the bridge started, and nothing is retained")
    if last_messages.forgot_some and has_wildcard(wanted):
        lines.insert(0, f"[only the {MAX_TOPICS} topics heard last are kept, so some may be missing]")
    return "\n".join(lines)


def _line(heard: LastMessage, now: datetime) -> str:
    age = format_duration(max(now - heard.time, timedelta(seconds=1)))
    when = f"retained, of unknown age, first seen {age} ago" if heard.retained else f"heard {age} ago"
    return f"{heard.topic} ({when}): {' '.join(heard.payload.decode(errors='replace').splitlines())}"


async def _publish(turn: Turn, arguments: Arguments) -> str:
    topic, payload = _checked(check_topic, arguments.get("topic")), arguments.get("payload")
    turn.services.current_config.permissions.check_publish(topic)
    if payload is None:
        raise ToolError("the call lacks 'payload'")
    text = payload if isinstance(payload, str) else json.dumps(payload, ensure_ascii=False)
    if len(text.encode()) > MAX_PAYLOAD_BYTES:
        raise ToolError(f"the payload is larger than {MAX_PAYLOAD_BYTES // 1024} KiB")
    await publish_to_device(turn.services.broker, turn.active, topic, text)
    return f"Published to {topic}."


def _listed(topics: tuple[str, ...]) -> str:
    return ", ".join(topics[:20]) + (", …" if topics[20:] else "")


def _checked(check: Callable[[str], str], topic: object) -> str:
    try:
        return check(topic if isinstance(topic, str) else "")
    except ValueError as error:
        raise ToolError(shorten(str(error), 300)) from None
