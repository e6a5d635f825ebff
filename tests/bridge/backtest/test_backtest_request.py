import asyncio
import itertools
from datetime import timedelta

import pytest

from bridge.backtest import service
from heartbeat.replay import RecordedMessage, Recording

CONFIG = """
allow: {read: [home/#]}
heartbeat:
  tasks:
    - {name: leak, watch: {wet: private/leak}, when: wet}
    - {name: odd, prompt: Is anything odd?}
"""
DEFINITION = {"name": "Warm", "watch": {"t": "home/freezer"}, "when": "t > 5", "for": "10m"}


@pytest.fixture
def history(monkeypatch):
    def record(messages):
        async def read_history(config, watches, start, end):
            return Recording(start, end, messages(start))

        monkeypatch.setattr(service, "read_history", read_history)

    return record


async def test_without_readings_it_says_so(home):
    await home.start(CONFIG)
    data = await home.ask("check/backtest", since="7d")
    assert (data["from"], data["to"]) == ("2027-01-04T12:00:00+01:00", "2027-01-11T12:00:00+01:00")
    assert [(check["replayed"], check["known"], check["problem"]) for check in data["checks"]] == [
        (False, 0, "there are no readings of private/leak"),
        (False, 0, "it needs the model"),
    ]


async def test_a_definition_is_replayed_and_nothing_is_told(home, history):
    history(lambda start: [RecordedMessage(start + timedelta(minutes=6), "home/freezer", b"9")])
    await home.start(CONFIG)
    (check,) = (await home.ask("check/backtest", definition=DEFINITION, since="1h"))["checks"]
    alert = {"key": "", "opened": "2027-01-11T11:16:00+01:00", "resolved": None, "message": "Warm: t is 9."}
    assert (check["id"], check["known"], check["notifications"], check["alerts"]) == ("warm", 0.9, 1, [alert])
    assert home.notifications() == []


@pytest.mark.parametrize(
    ("body", "error"),
    [
        ({"definition": DEFINITION | {"watch": {"t": "private/leak"}}}, "not in allow.read"),
        ({"definition": DEFINITION | {"when": "u > 5"}}, "definition.when"),
        ({"definition": DEFINITION, "id": "leak"}, "either"),
        ({"id": "leek"}, "there is no check 'leek'"),
        ({"readings": "history.csv"}, "unknown key"),
        ({"since": "7"}, "needs a unit"),
    ],
)
async def test_refusals(home, body, error):
    await home.start(CONFIG)
    assert error in await home.refusal("check/backtest", **body)


async def test_endless_backtests_hold_up_no_alert_and_are_limited(home, history):
    history(lambda start: itertools.repeat(RecordedMessage(start, "home/freezer", b"1")))
    await home.start(CONFIG)
    running = [asyncio.create_task(home.respond("check/backtest", definition=DEFINITION)) for _ in range(2)]
    await home.publish("private/leak", "true")
    assert home.notifications(check="leak", kind="alert")
    assert "2 backtests are running" in await home.refusal("check/backtest")
    await home.advance("2m")
    assert all("took more than 2m" in each["error"] for each in await asyncio.gather(*running))
    history(lambda start: [])
    await home.ask("check/backtest")
