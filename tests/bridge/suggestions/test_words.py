import asyncio

from tests.support.brokers import PATIENCE
from tests.support.model import call, error
from tests.support.words import picked, reading, replies, when

WISH = "The garage must not stay open for a quarter of an hour"


async def test_a_sentence_becomes_a_rule_that_alerts_without_the_model(home, model, start_with_model):
    await start_with_model()
    model.always(reading("open"))
    made = await home.ask("suggestion/add", text=WISH)
    assert made["summary"] == "Tells you when Garage door is open, if that lasts 15 minutes."
    assert (made["id"], made["origin"], made["backtest"]) == ("garage-door-open", "words", "no history yet")
    assert made["tokens_saved"] > 1000
    await home.ask("suggestion/accept", id=made["id"])
    await home.publish("z/Garage door", {"contact": False})
    await home.advance("14m")
    assert not home.notifications()
    await home.advance("1m")
    assert [each["message"] for each in home.notifications()] == ["Garage door is open."]
    assert len(model.requests) == 2


async def test_a_sentence_that_is_said_again_makes_no_second_suggestion(home, model, start_with_model):
    await start_with_model()
    model.always(reading("open"))
    first, second = [await home.ask("suggestion/add", text=WISH) for _ in range(2)]
    assert first["id"] == second["id"]
    await home.ask("suggestion/accept", id=first["id"])
    assert "already does that" in await home.refusal("suggestion/add", text=WISH)


async def test_a_refusal_says_why(home, model, start_with_model):
    await start_with_model()
    model.always(reading("open"))
    response = await home.respond("suggestion/add", text="Tell me if the garage opens while I am away")
    assert (response["code"], response["error"]) == ("refused", "the rule would leave out whether someone is at home")


async def test_a_rule_that_was_nearly_always_true_becomes_a_question(home, model, start_with_model):
    await start_with_model()
    model.always(reading("below"))
    for temperature in (-18, -19, -18):
        await home.publish("z/Freezer", {"temperature": temperature})
        await home.advance("10h")
    assert "nearly all the time" in await home.refusal("suggestion/add", text="Tell me if the freezer is below 10")
    assert not home.features.suggestions.stored()


async def test_a_sentence_can_become_a_chore(home, model, start_with_model):
    await start_with_model()
    model.reply(*replies(picked("chore"), {"message": "Descale the kettle.", "every": "90 days"}))
    made = await home.ask("suggestion/add", text="Remind me to descale the kettle every 90 days")
    await home.ask("suggestion/accept", id=made["id"])
    assert home.core.jobs.job("descale-the-kettle").definition["schedule"] == "90d after done"


async def test_a_model_that_fails_makes_no_suggestion(home, model, start_with_model):
    await start_with_model()
    model.always(error(401, "Bad key"))
    assert "401" in await home.refusal("suggestion/add", text=WISH)
    assert not home.features.suggestions.stored()


async def test_a_model_that_is_down_shows_at_once_and_is_asked_again_when_it_is_back(home, model, start_with_model):
    await start_with_model()
    model.always(reading("open"))
    model.stop()
    async with asyncio.timeout(PATIENCE):  # The clock stands still, so a retry would wait for ever.
        assert "connection refused" in await home.refusal("suggestion/add", text=WISH)
    model.start()
    assert (await home.ask("suggestion/add", text=WISH))["id"] == "garage-door-open"


async def test_without_devices_it_says_what_to_do(home, model):
    await home.start(f"models: {{main: {model.config()}}}")
    model.always(reading("open"))
    assert "devices: {zigbee2mqtt: zigbee2mqtt}" in await home.refusal("suggestion/add", text=WISH)


async def test_a_chat_can_suggest_and_cannot_accept(home, model, start_with_model):
    await start_with_model("concurrency: 1")
    accept = call("checks", action="accept", id="garage-door-open")
    model.reply(
        call("checks", action="suggest", text=WISH),
        *replies(picked(), when("Garage door|open")),
        accept,
        "It waits for you.",
    )
    await home.ask("agent/chat", text=WISH)
    outputs = [each["content"] for each in model.requests[-1].messages if each["role"] == "tool"]
    assert "NOT in service yet: Tells you when Garage door is open" in outputs[0]
    assert "action" in outputs[1]
    assert [draft.id for draft in home.features.suggestions.stored()] == ["garage-door-open"]
    assert not home.features.checks.registry.checks
