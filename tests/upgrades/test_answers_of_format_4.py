"""Format 4 added cards, check-ins, chores and grants. Each home from 004-answers on uses them, at 12:30."""

import json
import shutil
from datetime import timedelta
from pathlib import Path

import pytest

from tests.support.answering import alert_of
from tests.support.receivers import deliveries_settle
from tests.support.telegram import Telegram

HOMES = sorted(Path(__file__).parent.glob("[0-9][0-9][0-9]-answers"))


@pytest.mark.parametrize("stored", HOMES, ids=lambda path: path.name)
async def test_a_card_a_check_in_a_chore_and_a_grant_carry_on(stored, home, broker, monkeypatch):
    with Telegram() as telegram:
        for name, value in {"BROKER": broker.url, "BOT": telegram.token, "BOT_API": telegram.url}.items():
            monkeypatch.setenv(name, value)
        shutil.copytree(stored, home.folder)
        home.clock.jump(timedelta(minutes=31))
        telegram.sent.append(card := json.loads((stored / "card.json").read_text()))
        await home.start()

        update = telegram.press(card, "Acknowledge")
        await home.until(lambda: update in telegram.toasts)
        await deliveries_settle(home)
        assert (await alert_of(home))["acknowledged"]
        assert telegram.texts()[0] == "Water\n\nAcknowledged by Ann."

        await home.publish("nas/disk", "95")
        await home.publish("boils", "120")
        await home.advance("45m")
        told = [(each["time"][11:16], each["message"]) for each in home.notifications() if each["kind"] != "failure"]
        # The minute in which the bridge was down is added to the grace.
        assert told == [("12:31", "Full"), ("13:00", "Descale"), ("13:11", "Late")]
