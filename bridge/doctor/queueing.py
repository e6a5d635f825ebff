"""Tries what the broker keeps for a client that is away."""

import asyncio
from contextlib import suppress
from typing import NamedTuple

from bridge.config.settings import Mqtt
from bridge.mqtt.client import Client, connect
from bridge.mqtt.connection import drain
from bridge.mqtt.message import Disconnected, Message
from cron.run import new_id

# Some brokers pass messages on a moment after they have answered all else.
SETTLE_SECONDS = 0.3


class Kept(NamedTuple):
    queued: set[int]
    """The QoS levels that the broker kept for a client that was away."""
    retained: dict[str, Message]
    refused: list[str]


async def try_broker(settings: Mqtt, filters: set[str]) -> Kept:
    """Raises Disconnected."""
    return Kept(await _queued_levels(settings), *await _retained(settings, filters))


async def _queued_levels(settings: Mqtt) -> set[int]:
    """The session's id is fixed, so that this also removes one that an interrupted trial has left."""
    session_id, topic = _client_id(settings, "doctor"), f"{settings.base_topic}/bridge/doctor"
    levels = {f'{{"id": "{new_id()}"}}': qos for qos in (0, 1)}
    heard: list[Message] = []
    try:
        async with connect(settings, heard.append, client_id=session_id, persistent=True) as client:
            await client.subscribe({topic: 1})
        async with connect(settings, heard.append, client_id=_client_id(settings, new_id()[:6])) as client:
            for payload, qos in levels.items():
                client.send(topic, payload, lambda refusal: None, qos=qos)
            await _settle(client, heard)
        async with connect(settings, heard.append, client_id=session_id, persistent=True) as client:
            await _settle(client, heard)
    finally:
        with suppress(Disconnected):
            async with connect(settings, heard.append, client_id=session_id):
                pass  # a clean start discards the session
    payloads = {message.payload for message in heard}
    return {qos for payload, qos in levels.items() if payload.encode() in payloads}


async def _retained(settings: Mqtt, filters: set[str]) -> tuple[dict[str, Message], list[str]]:
    """A retained message comes at the QoS at which it was sent. Also returns the filters that were refused."""
    heard: list[Message] = []
    async with connect(settings, heard.append, client_id=_client_id(settings, new_id()[:6])) as client:
        refused = await client.subscribe(dict.fromkeys(filters, 1))
        await _settle(client, heard)
    return {message.topic: message for message in heard if message.retained}, refused


async def _settle(client: Client, heard: list[Message]) -> None:
    await asyncio.sleep(SETTLE_SECONDS)
    await drain(client, lambda: sum(message.retained or message.qos > 0 for message in heard))


def _client_id(settings: Mqtt, ending: str) -> str:
    return f"{settings.client_id or settings.base_topic}-{ending}"
