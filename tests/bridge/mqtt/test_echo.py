import asyncio

import pytest

from bridge.config.settings import Mqtt
from bridge.mqtt.client import Client
from bridge.mqtt.echo import Echoes
from tests.support.brokers import PATIENCE


@pytest.mark.parametrize("turns", range(4))
async def test_a_cancellation_is_not_lost_when_it_comes_together_with_the_echo(broker, monkeypatch, turns):
    echoes = Echoes("echo")
    send = echoes._send
    has_returned = asyncio.Event()

    async def send_and_tell(*arguments, **options):
        await send(*arguments, **options)
        has_returned.set()

    async def try_and_go_on(client):
        await echoes.try_queue(client, client)
        await asyncio.Event().wait()

    monkeypatch.setattr(echoes, "_send", send_and_tell)
    async with Client(Mqtt(url=broker.url), echoes._receive, client_id="echo") as client:
        await client.subscribe({"echo": 1})
        task = asyncio.create_task(try_and_go_on(client))
        await has_returned.wait()
        for _ in range(turns):
            await asyncio.sleep(0)
        task.cancel()
        await asyncio.wait([task], timeout=PATIENCE)
    assert task.cancelled()
