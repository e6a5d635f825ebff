from datetime import timedelta

import pytest

from bridge.models.errors import ModelError
from bridge.models.transport import MAX_BODY_BYTES
from tests.support.asking import VERDICT
from tests.support.model import error, raw, say


async def failure(ask, **query):
    with pytest.raises(ModelError) as caught:
        await ask(**query)
    return caught.value


@pytest.mark.parametrize(
    ("reply", "fault", "words"),
    [
        (error(401, "Incorrect API key provided"), "login", "401: Incorrect API key provided (check its api_key)"),
        (error(403, "Not available in your region"), "login", "403: Not available in your region"),
        (raw([{"error": {"code": 400, "message": "API key not valid."}}], 400), "login", "API key not valid."),
        (error(402, "Insufficient credits"), "billing", "402: Insufficient credits"),
        (error(429, "You exceeded your quota", type="insufficient_quota"), "billing", "exceeded your quota"),
        (error(400, "Your credit balance is too low"), "billing", "credit balance"),
        (error(429, "Slow down"), "busy", "429: Slow down"),
        (error(503, "Loading model"), "down", "503: Loading model"),
        (raw("<html><h1>502 Bad\nGateway</h1></html>", 502), "down", "502: 502 Bad Gateway"),
        (raw("", 500), "down", "500: no reason given"),
        (error(404, "model 'nope' not found"), "rejected", "not found (check its model"),
        (error(200, "Provider returned error", code=502), "down", "502: Provider returned error"),
        (error(200, "No credit", code=402), "billing", "No credit"),
        (raw({"choices": [{"error": {"code": 429, "message": "Upstream limit"}}]}), "busy", "Upstream limit"),
        (raw(""), "down", "empty body"),
        (raw("<!doctype html><title>Open WebUI</title>"), "rejected", "not JSON (check its base_url"),
        (raw("[" * 100_000), "rejected", "not JSON"),
        (raw({"choices": None}), "rejected", "no completion"),
        (raw({"choices": []}), "rejected", "no completion"),
        (raw({"choices": [{"message": {"tool_calls": [7]}}]}), "rejected", "no completion"),
        (say("a" * MAX_BODY_BYTES), "rejected", "more than 2,000,000 bytes"),
    ],
)
async def test_a_failure_gives_the_servers_reason_after_one_request(ask, model, reply, fault, words):
    model.always(reply)
    failed = await failure(ask)
    assert (failed.fault, failed.retryable) == (fault, fault in ("down", "busy"))
    assert words in str(failed)
    assert len(model.requests) == 1


@pytest.mark.parametrize("status", [401, 402, 403, 404, 429, 503])
async def test_an_error_that_is_not_about_the_request_is_not_asked_another_way(ask, model, status):
    model.always(error(status))
    await failure(ask, answer=VERDICT)
    assert len(model.requests) == 1


async def test_a_refused_connection_names_the_server(ask, model):
    model.stop()
    failed = await failure(ask)
    assert str(failed) == f"the connection to 127.0.0.1:{model.port} failed: connection refused"
    assert failed.retryable


async def test_a_key_that_the_server_repeats_is_not_shown(ask, model):
    ask.configure(api_key="sk-0123456789abcdefghij")
    model.reply(error(401, "x" * 385 + " sk-0123456789abcdefghij is wrong"))
    assert "sk-0123" not in str(await failure(ask))


@pytest.mark.parametrize(
    "reply",
    [
        say("", finish="length", reasoning_content="Let me think about"),
        say(None, finish="length"),
        say("<think>The door might", finish="length"),
    ],
)
@pytest.mark.parametrize("answer", [None, VERDICT])
async def test_reasoning_that_uses_the_whole_allowance_is_no_answer(ask, model, reply, answer):
    model.always(reply)
    reason = str(await failure(ask, answer=answer))
    assert reason.startswith("no answer")
    assert "`thinking`" in reason
    assert ask.counted == [(100, 10)]


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (" \n", "empty"),
        (say(None, refusal="I cannot help."), "cannot help"),
        (say("", finish="content_filter"), "filter"),
    ],
)
async def test_an_empty_reply_is_an_error(ask, model, reply, words):
    model.reply(reply)
    assert words in str(await failure(ask))


async def test_a_reply_that_was_cut_off_says_so(ask, model):
    model.reply(say("The door is \ud83d", finish="length"))
    assert (await ask()).text == "The door is ?"
    assert "cut off" in ask.warnings[0]


@pytest.mark.parametrize(
    ("header", "seconds"),
    [("7", 7), ("1.5", 1.5), ("Mon, 11 Jan 2027 11:02:00 GMT", 120), ("86400", 3600), ("soon", None), ("-3", None)],
)
@pytest.mark.parametrize("status", [429, 503])
async def test_retry_after_is_passed_on(ask, model, status, header, seconds):
    model.reply(error(status, headers={"Retry-After": header}))
    assert (await failure(ask)).retry_after == (seconds and timedelta(seconds=seconds))


async def test_a_429_moves_to_the_next_key_and_stays_there(ask, model):
    ask.configure(api_key=["first", "second", "third"])
    model.reply("One.", error(429), "Two.", "Three.")
    assert [(await ask()).text for _ in range(3)] == ["One.", "Two.", "Three."]
    assert [request.key for request in model.requests] == ["first", "first", "second", "second"]


async def test_keys_that_were_told_to_wait_are_left_alone_until_then(ask, model):
    ask.configure(api_key=["first", "second"])
    model.reply(error(429, headers={"Retry-After": "60"}), error(429, headers={"Retry-After": "20"}), "Yes.")
    assert (await failure(ask)).retry_after == timedelta(seconds=20)
    await ask.clock.advance("15s")
    assert (await failure(ask)).retry_after == timedelta(seconds=5)
    await ask.clock.advance("5s")
    await ask()
    assert [request.key for request in model.requests] == ["first", "second", "second"]


async def test_a_key_without_credit_does_not_hide_one_that_is_only_busy(ask, model):
    ask.configure(api_key=["first", "second"])
    model.reply(error(429), error(429, type="insufficient_quota"))
    assert (await failure(ask)).retryable
