import asyncio

from bridge.config.settings import Mqtt
from bridge.mqtt.client import Client
from tests.support.brokers import PATIENCE


async def test_a_ping_is_repeated_until_one_is_answered(broker, monkeypatch):
    monkeypatch.setattr("bridge.mqtt.client.REPEAT_PING_SECONDS", 0.01)
    on_answer, answers = Client._on_answer, []

    def drop_two(client, *answer):
        answers.append(answer)
        if len(answers) > 2:
            on_answer(client, *answer)

    monkeypatch.setattr(Client, "_on_answer", drop_two)
    async with asyncio.timeout(PATIENCE), Client(Mqtt(url=broker.url), print, "ping") as client:
        await client.ping(timeout=None)
    assert len(answers) >= 3


async def test_a_client_does_not_print_its_password():
    assert "hunter2" not in repr(Client(Mqtt(username="me", password="hunter2"), print, "quiet").end)
