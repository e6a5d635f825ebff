import asyncio
from itertools import count

from bridge.mqtt.client import Pings


async def test_a_later_answer_ends_an_earlier_ping():
    pings = Pings(count(1).__next__)
    first, second, third = (pings.send() for _ in range(3))
    pings.note_answer(1)
    assert (first.done(), second.done()) == (True, False)
    pings.note_answer(3)
    assert (second.done(), third.done()) == (True, True)


async def test_a_ping_is_repeated_until_one_is_answered(monkeypatch):
    monkeypatch.setattr("bridge.mqtt.client.REPEAT_AFTER_SECONDS", 0)
    sent = []

    def send():
        sent.append(len(sent) + 1)
        if len(sent) == 3:
            asyncio.get_running_loop().call_soon(pings.note_answer, 3)
        return len(sent)

    pings = Pings(send)
    await pings.send()
    await asyncio.sleep(0.01)
    assert sent == [1, 2, 3]
