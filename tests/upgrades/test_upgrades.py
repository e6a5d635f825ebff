"""Each numbered folder here is a home as a release left it, on 2027-01-11 at 12:30. It is never edited."""

import shutil
from datetime import timedelta
from pathlib import Path

import pytest

from tests.support.model import say
from tests.support.process import ROOT

HOMES = sorted(Path(__file__).parent.glob("[0-9][0-9][0-9]"))


def test_each_format_version_has_its_home():
    assert [home.name for home in HOMES] == sorted(path.name for path in (ROOT / "bridge/store/migrations").iterdir())


@pytest.mark.parametrize("stored", HOMES, ids=lambda path: path.name)
async def test_a_stored_home_opens_whole(stored, home, broker, model, monkeypatch):
    monkeypatch.setenv("BROKER", broker.url)
    monkeypatch.setenv("MODEL", model.url)
    shutil.copytree(stored, home.folder)
    home.clock.jump(timedelta(minutes=31))
    client = broker.client()
    await home.start()
    await home.flush()

    assert client.wait("notify/default", job="unsent")["time"] == "2027-01-11T12:29:00+01:00"
    assert (home.state("bins")["state"], home.state("tea")["state"]) == ("paused", "completed")
    assert home.state("grid")["next_run"] == "2027-01-11T12:50:00+01:00"
    assert (await home.ask("job/history", id="tea"))["runs"][0]["delivery"] == "delivered"
    assert home.core.status.health()["tokens_today"] == 110
    await home.advance("2s")
    (check,) = (await home.ask("check/list"))["checks"]
    assert (check["status"], check["alerts"][0]["acknowledged"]) == ("alert", True)
    assert "A parcel came" in (await home.ask("job/preview", id="heartbeat"))["prompt"]

    (unconfirmed,) = (await home.ask("job/history", id="receipt"))["runs"][0]["deliveries"]
    await home.publish("heartbeat2mqtt/receipt/adapter", {"id": unconfirmed["id"], "status": "delivered"})
    assert (await home.ask("job/history", id="receipt"))["runs"][0]["delivery"] == "delivered"

    model.reply(say("Mila."))
    await home.publish("heartbeat2mqtt/chat/phone", {"text": "What is the cat called?", "chat": "7"})
    assert "The cat is called Mila." in model.requests[0].text

    await home.ask("job/run", id="broken")
    await home.advance("89m")
    told = [(each["kind"], each["message"]) for each in home.notifications()]
    assert told == [("reply", "Mila."), ("reminder", "Pills"), ("message", "Dentist"), ("message", "Held")]
