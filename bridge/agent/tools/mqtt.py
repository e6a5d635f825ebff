"""The tools `mqtt_read` and `mqtt_publish`."""

import asyncio
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from bridge.agent.tools.tool import TEXT, Arguments, Tool, ToolError, Turn
from bridge.app.core import Core
from bridge.mqtt.message import Message
from bridge.runs.actions import publish_once
from bridge.util.text import shorten
from cron.duration import format_duration
from heartbeat.values.topics import check_filter, check_topic, covers, has_wildcard

MAX_TOPICS = 1000
LONGEST_KEPT = 2000
LARGEST_PAYLOAD = 64 * 1024
# MQTT does not say when the last retained message has come.
_RETAINED_SECONDS = 0.5
_SUBSCRIBE_SECONDS = 5


@dataclass(frozen=True, slots=True)
class _Heard:
    payload: bytes
    time: datetime
    retained: bool
    connection: int


class MqttTools:
    """Many devices do not retain what they publish, so this keeps the last message of each topic in `allow.read`."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self._heard: dict[str, _Heard] = {}
        self._forgot_some = False
        self._connection = 0
        self._subscriptions: dict[str, Callable[[], None]] = {}

    def tools(self, turn: Turn) -> list[Tool]:
        allow = self._core.config.allow
        return [
            Tool(
                "mqtt_read",
                f"Read the last message of a topic or filter in: {self._listed(allow.read)}",
                self._read,
                {"topic": TEXT},
                ("topic",),
                offered=lambda turn: bool(allow.read),
            ),
            Tool(
                "mqtt_publish",
                f"Publish now to a topic in: {self._listed(allow.publish)}",
                self._publish,
                {"topic": TEXT, "payload": TEXT},
                ("topic", "payload"),
                offered=lambda turn: bool(allow.publish),
                checks_arguments=True,
            ),
        ]

    def start(self) -> None:
        self._core.current_config.reloaded.connect(self._follow_config)
        self._core.broker.on_disconnect.connect(self._count_connection)
        self._follow_config()

    def _count_connection(self) -> None:
        self._connection += 1

    def _follow_config(self) -> None:
        config = self._core.config
        wanted = set(config.allow.read if config.models else ())
        for name in self._subscriptions.keys() - wanted:
            self._subscriptions.pop(name)()
            self._heard = {topic: heard for topic, heard in self._heard.items() if self._is_followed(topic)}
        for name in wanted - self._subscriptions.keys():
            self._subscriptions[name] = self._core.broker.subscribe(name, self._keep)

    def _listed(self, topics: tuple[str, ...]) -> str:
        return ", ".join(topics[:20]) + (", …" if topics[20:] else "")

    def _is_followed(self, topic: str) -> bool:
        return any(covers(name, topic) for name in self._subscriptions)

    def _keep(self, message: Message) -> None:
        # These cannot be read, and there can be enough of them to push out all that can.
        discovery = f"{self._core.config.homeassistant.discovery_prefix}/"
        if message.topic.startswith((self._core.broker.topic(""), discovery)):
            return
        payload = message.payload
        if len(payload) > LONGEST_KEPT:
            start = self._core.redact(payload[: 2 * LONGEST_KEPT].decode(errors="replace"))[:LONGEST_KEPT]
            payload = f"{start} [cut: it has {len(payload)} bytes]".encode()
        known = self._heard.pop(message.topic, None)
        if known and message.retained and (known.payload == payload or not self._may_be_behind(known)):
            self._heard[message.topic] = known
        elif payload:
            self._heard[message.topic] = _Heard(payload, self._core.clock.now(), message.retained, self._connection)
        if len(self._heard) > MAX_TOPICS:
            del self._heard[next(iter(self._heard))]
            self._forgot_some = True

    def _may_be_behind(self, known: _Heard) -> bool:
        """What was heard live, with no gap since, is at least as new as any retained message."""
        return known.retained or known.connection != self._connection

    async def _read(self, turn: Turn, arguments: Arguments) -> str:
        core, wanted = self._core, _checked(check_filter, arguments["topic"])
        core.permissions.check_read(wanted)
        if core.broker.client is None:
            raise ToolError(f"the broker is not connected: {core.broker.problem}")
        if self._forgot_some or not self._is_followed(wanted) or not self._lines(wanted):
            await self._ask_for_retained(wanted)
        if not (lines := self._lines(wanted)):
            raise ToolError(f"nothing has been heard on {wanted} since the bridge started, and nothing is retained")
        if self._forgot_some and has_wildcard(wanted):
            lines.insert(0, f"[only the {MAX_TOPICS} topics heard last are kept, so some may be missing]")
        return "\n".join(lines)

    async def _ask_for_retained(self, wanted: str) -> None:
        unsubscribe = self._core.broker.subscribe(wanted, self._keep)
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._core.broker.until_subscribed(), _SUBSCRIBE_SECONDS)
            await asyncio.sleep(_RETAINED_SECONDS)
        finally:
            unsubscribe()

    def _lines(self, wanted: str) -> list[str]:
        lines = []
        for topic in sorted(topic for topic in self._heard if covers(wanted, topic)):
            heard = self._heard[topic]
            age = format_duration(max(self._core.clock.now() - heard.time, timedelta(seconds=1)))
            when = f"retained, of unknown age, first seen {age} ago" if heard.retained else f"heard {age} ago"
            lines.append(f"{topic} ({when}): {' '.join(heard.payload.decode(errors='replace').splitlines())}")
        return lines

    async def _publish(self, turn: Turn, arguments: Arguments) -> str:
        topic, payload = _checked(check_topic, arguments.get("topic")), arguments.get("payload")
        self._core.permissions.check_publish(topic)
        if payload is None:
            raise ToolError("the call lacks 'payload'")
        text = payload if isinstance(payload, str) else json.dumps(payload, ensure_ascii=False)
        if len(text.encode()) > LARGEST_PAYLOAD:
            raise ToolError(f"the payload is larger than {LARGEST_PAYLOAD // 1024} KiB")
        await publish_once(self._core, turn.active, topic, text)
        return f"Published to {topic}."


def _checked(check: Callable[[str], str], topic: object) -> str:
    try:
        return check(topic if isinstance(topic, str) else "")
    except ValueError as error:
        raise ToolError(shorten(str(error), 300)) from None
