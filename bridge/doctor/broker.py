"""Tries the broker: that it passes a message on, and what it keeps for a client that is away.

A publish that its ACL denies looks successful, so only a message that comes back counts.
"""

import asyncio
import json
from contextlib import suppress
from typing import NamedTuple

from bridge.config.settings import Mqtt
from bridge.mqtt.client import Client
from bridge.mqtt.connection import drain
from bridge.mqtt.embedded import PortUnusable, embedded_broker
from bridge.mqtt.message import Disconnected, Message
from bridge.util.diagnosis import Diagnosis
from bridge.util.tasks import wait_at_most
from cron.run import new_id

SUBJECT = "broker"
SECONDS_FOR_AN_ECHO = 5

# Some brokers pass messages on a moment after they have answered all else.
SETTLE_SECONDS = 0.3


async def diagnose(settings: Mqtt, *, bridge_runs: bool) -> list[Diagnosis]:
    if not settings.embedded or bridge_runs:
        return [await _round_trip(settings)]
    try:
        async with embedded_broker(settings):
            return [await _round_trip(settings)]
    except PortUnusable as error:
        return [Diagnosis(SUBJECT, "error", error.problem, error.fix)]


async def _round_trip(settings: Mqtt) -> Diagnosis:
    where = ("the embedded broker at " if settings.embedded else "") + "{}:{}".format(*settings.address)
    try:
        echoed = await _echoes(settings)
    except Disconnected as error:
        return Diagnosis(SUBJECT, "error", f"{where}: {error}", "Check that the broker runs, and the `mqtt` section.")
    if not echoed:
        fix = f"In the broker's ACL, let this user read and write {settings.base_topic}/#."
        return Diagnosis(SUBJECT, "error", f"{where} took the login, but a test message did not come back", fix)
    return Diagnosis(SUBJECT, "ok", f"{where} passed on a test message")


async def _echoes(settings: Mqtt) -> bool:
    topic, token, echoed = f"{settings.base_topic}/bridge/doctor", new_id(), asyncio.Event()
    payload = json.dumps({"id": token})

    def receive(message: Message) -> None:
        if message.payload == payload.encode():
            echoed.set()

    async with Client(settings, receive, client_id=_client_id(settings)) as client:
        await client.subscribe({topic: 1})
        client.send(topic, payload, lambda refusal: None)
        await wait_at_most(echoed.wait(), SECONDS_FOR_AN_ECHO)
    return echoed.is_set()


class Kept(NamedTuple):
    queued: set[int]
    """The QoS levels that the broker kept for a client that was away."""
    retained: dict[str, Message]
    refused: list[str]


async def try_broker(settings: Mqtt, filters: set[str]) -> Kept:
    """Finds what it queues, and what it retains, which comes at the QoS at which it was sent. Raises Disconnected."""
    queued = await _queued_levels(settings)
    heard: list[Message] = []
    async with Client(settings, heard.append, client_id=_client_id(settings)) as client:
        refused = await client.subscribe(dict.fromkeys(filters, 1))
        await _settle(client, heard)
    return Kept(queued, {message.topic: message for message in heard if message.retained}, refused)


async def _queued_levels(settings: Mqtt) -> set[int]:
    # The session's id is fixed, so that this also removes one that an interrupted trial has left.
    session_id, topic = _client_id(settings, "doctor"), f"{settings.base_topic}/bridge/doctor"
    levels = {f'{{"id": "{new_id()}"}}': qos for qos in (0, 1)}
    heard: list[Message] = []
    try:
        async with Client(settings, heard.append, client_id=session_id, persistent=True) as client:
            await client.subscribe({topic: 1})
        async with Client(settings, heard.append, client_id=_client_id(settings)) as client:
            for payload, qos in levels.items():
                client.send(topic, payload, lambda refusal: None, qos=qos)
            await _settle(client, heard)
        async with Client(settings, heard.append, client_id=session_id, persistent=True) as client:
            await _settle(client, heard)
    finally:
        with suppress(Disconnected):
            async with Client(settings, heard.append, client_id=session_id):
                pass  # a clean start discards the session
    payloads = {message.payload for message in heard}
    return {qos for payload, qos in levels.items() if payload.encode() in payloads}


async def _settle(client: Client, heard: list[Message]) -> None:
    await asyncio.sleep(SETTLE_SECONDS)
    await drain(client, lambda: sum(message.retained or message.qos > 0 for message in heard))


def _client_id(settings: Mqtt, ending: str = "") -> str:
    """Differs from the bridge's own id, or the broker would disconnect the bridge."""
    return f"{settings.client_id or settings.base_topic}-{ending or new_id()[:6]}"
