"""Tries the broker. A publish that its ACL denies looks successful, so only a message that comes back counts."""

import asyncio
import json

from bridge.config.settings import Mqtt
from bridge.mqtt.client import connect
from bridge.mqtt.embedded import PortUnusable, embedded_broker
from bridge.mqtt.message import Disconnected, Message
from bridge.util.diagnosis import Diagnosis
from bridge.util.waiting import wait_at_most
from cron.run import new_id

SUBJECT = "broker"
SECONDS_FOR_AN_ECHO = 5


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

    # Given the bridge's own client id, the broker would disconnect the bridge.
    async with connect(
        settings, receive, client_id=f"{settings.client_id or settings.base_topic}-{token[:6]}"
    ) as client:
        await client.subscribe({topic: 1})
        client.send(topic, payload, lambda refusal: None)
        await wait_at_most(echoed.wait(), SECONDS_FOR_AN_ECHO)
    return echoed.is_set()
