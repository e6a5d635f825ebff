"""The tools `mqtt_read` and `mqtt_publish`."""

import json
from collections.abc import Callable
from datetime import timedelta

from bridge.agent.tool import TEXT, Arguments, Tool, ToolError, Turn
from bridge.agent.tools.last_messages import MAX_TOPICS, LastMessage, LastMessages
from bridge.config.current import CurrentConfig
from bridge.mqtt.broker import Broker
from bridge.runs.actions import DevicePublisher
from bridge.util.text import shorten
from cron.clock import Clock
from cron.duration import format_duration
from heartbeat.values.topics import check_filter, check_topic, has_wildcard

MAX_PAYLOAD_BYTES = 64 * 1024


class MqttTools:
    def __init__(
        self,
        clock: Clock,
        current_config: CurrentConfig,
        broker: Broker,
        publisher: DevicePublisher,
        last_messages: LastMessages,
    ) -> None:
        self._clock = clock
        self._current_config = current_config
        self._broker = broker
        self._publisher = publisher
        self._last_messages = last_messages

    def tools(self, turn: Turn) -> list[Tool]:
        allow = self._current_config.config.allow
        return [
            Tool(
                "mqtt_read",
                f"Read the last message of a topic or filter in: {_listed(allow.read)}",
                self._read,
                {"topic": TEXT},
                ("topic",),
                offered=lambda turn: bool(allow.read),
            ),
            Tool(
                "mqtt_publish",
                f"Publish now to a topic in: {_listed(allow.publish)}",
                self._publish,
                {"topic": TEXT, "payload": TEXT},
                ("topic", "payload"),
                offered=lambda turn: bool(allow.publish),
                checks_arguments=True,
            ),
        ]

    async def _read(self, turn: Turn, arguments: Arguments) -> str:
        wanted = _checked(check_filter, arguments["topic"])
        self._current_config.permissions.check_read(wanted)
        if self._broker.client is None:
            raise ToolError(f"the broker is not connected: {self._broker.problem}")
        lines = [self._line(heard) for heard in await self._last_messages.read(wanted)]
        if not lines:
            raise ToolError(f"nothing has been heard on {wanted} since the bridge started, and nothing is retained")
        if self._last_messages.forgot_some and has_wildcard(wanted):
            lines.insert(0, f"[only the {MAX_TOPICS} topics heard last are kept, so some may be missing]")
        return "\n".join(lines)

    def _line(self, heard: LastMessage) -> str:
        age = format_duration(max(self._clock.now() - heard.time, timedelta(seconds=1)))
        when = f"retained, of unknown age, first seen {age} ago" if heard.retained else f"heard {age} ago"
        return f"{heard.topic} ({when}): {' '.join(heard.payload.decode(errors='replace').splitlines())}"

    async def _publish(self, turn: Turn, arguments: Arguments) -> str:
        topic, payload = _checked(check_topic, arguments.get("topic")), arguments.get("payload")
        self._current_config.permissions.check_publish(topic)
        if payload is None:
            raise ToolError("the call lacks 'payload'")
        text = payload if isinstance(payload, str) else json.dumps(payload, ensure_ascii=False)
        if len(text.encode()) > MAX_PAYLOAD_BYTES:
            raise ToolError(f"the payload is larger than {MAX_PAYLOAD_BYTES // 1024} KiB")
        await self._publisher.publish(turn.active, topic, text)
        return f"Published to {topic}."


def _listed(topics: tuple[str, ...]) -> str:
    return ", ".join(topics[:20]) + (", …" if topics[20:] else "")


def _checked(check: Callable[[str], str], topic: object) -> str:
    try:
        return check(topic if isinstance(topic, str) else "")
    except ValueError as error:
        raise ToolError(shorten(str(error), 300)) from None
