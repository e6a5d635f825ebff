"""A suggestion in a chat comes with buttons, which only the owner can use."""

import pytest

from tests.support.model import call
from tests.support.telegram import ANN, BEN, GROUP, labels
from tests.support.words import picked, replies, when

WISH = "Tell me if the garage is open for 10 minutes"


@pytest.fixture
def suggest(home, model, telegram, start_with_model):
    telegram.now = lambda: home.clock.now().timestamp()

    async def suggest(user=ANN, **channel):
        await start_with_model(f"channels: {{default: {telegram.channel(**channel)}}}")
        model.reply(call("checks", action="suggest", text=WISH), *replies(picked(), when("Garage door|open")), "There.")
        telegram.write(WISH, user=user)
        await home.until(lambda: len(telegram.sent) == 2)
        return telegram.sent[0]

    return suggest


async def test_the_owner_accepts_on_the_words_that_code_has_written(home, telegram, suggest):
    card = await suggest()
    assert "Tells you when Garage door is open, if that lasts 10 minutes." in card["text"]
    assert labels(card) == ["Accept", "Dismiss"]
    telegram.press(card, "Accept")
    await home.until(lambda: "garage-door-open is now in service." in telegram.texts())
    assert "garage-door-open" in home.features.checks.registry.checks


async def test_the_owner_dismisses(home, telegram, suggest):
    telegram.press(await suggest(to=str(GROUP), owner=str(ANN), allow_from=[str(ANN)]), "Dismiss")
    await home.until(lambda: "garage-door-open was dismissed." in telegram.texts())
    assert home.features.suggestions.dismissed_ids() == ["garage-door-open"]


async def test_nobody_else_can_accept(home, telegram, suggest):
    card = await suggest(BEN, allow_from=[str(ANN), str(BEN)])
    telegram.press(card, "Accept", user=BEN)
    await home.until(lambda: telegram.count("answerCallbackQuery"))
    notification = next(each for each in home.notifications() if each["buttons"])
    assert (await home.ask("notification/answer", id=notification["id"], button="accept"))["outcome"] == "refused"
    assert not home.features.checks.registry.checks
