"""A small model is asked about one check at a time."""

import json

import pytest

from tests.support.model import HANG, call, error, raw

HEARTBEAT = """
dream: {enabled: false}
heartbeat:
  timeout: 1m
  retries: 0
  tasks:
    - {name: Cellar, watch: {damp: z/cellar}, prompt: "Is there a risk of mould?"}
    - {name: Attic, watch: {heat: z/attic}, prompt: "Is it too hot?"}
"""
FINE, PROBLEM = "all is fine", "there is a problem"


def verdict(conclusion, finding="So it reads."):
    return call("verdict", finding=finding, conclusion=conclusion)


def told(home):
    return [(each["kind"], each["check"]) for each in home.notifications()]


def statuses(home):
    return [home.features.checks.state_of(check)["status"] for check in ("cellar", "attic")]


@pytest.fixture
def start(home, model):
    async def start(**keys):
        await home.start(f"models: {json.dumps({'main': model.config(**keys)})}\n{HEARTBEAT}")
        await home.publish("z/cellar", 90)
        await home.publish("z/attic", 20)

    return start


async def test_an_alert_is_told_once_whatever_its_words_and_then_resolves(home, model, start):
    await start(small=True)
    model.reply(verdict(PROBLEM, "It is wet."), verdict(FINE), verdict(PROBLEM, "Wetter."), verdict(FINE))
    for humidity in (95, 50, 50):
        await home.advance("30m")
        await home.publish("z/cellar", humidity)
    assert told(home) == [("alert", "cellar"), ("resolved", "cellar")]
    assert home.notifications()[0]["message"] == "It is wet."
    assert ["mould" in request.text for request in model.requests] == [True, False, True, True]
    assert "It is wet." not in model.requests[2].text
    assert {request.body["temperature"] for request in model.requests} == {0}


async def test_a_doubt_is_not_ok(home, model, start):
    await start(small=True)
    model.reply(verdict("cannot tell"), verdict(FINE))
    await home.advance("30m")
    assert statuses(home) == ["unknown", "ok"]


async def test_an_unusable_reply_spoils_only_its_own_check(home, model, start):
    await start(small=True)
    model.always(lambda request: "Hello." if "mould" in request.text else verdict(PROBLEM))
    await home.advance("30m")
    assert (statuses(home), told(home)) == (["unknown", "alert"], [("alert", "attic")])


@pytest.mark.parametrize("failure", [error(500), HANG])
async def test_an_alert_outlasts_a_later_call_that_fails_or_runs_out_of_time(home, model, start, failure):
    await start(small=True)
    model.reply(verdict(PROBLEM), failure)
    home.hung = int(failure is HANG)
    await home.advance("30m")
    await model.asked(2)
    await home.advance("2m")
    await home.until(lambda: home.results("heartbeat"))
    assert (statuses(home), told(home)) == (["alert", "unknown"], [("alert", "cellar")])


async def test_a_server_that_is_down_is_one_failed_call(home, model, start):
    await start(small=True)
    model.always(error(500))
    await home.advance("30m")
    assert (home.results("heartbeat")[0]["status"], len(model.requests)) == ("error", 1)


async def test_prose_still_goes_into_a_report(home, model, start):
    home.write("workspace/HEARTBEAT.md", "Any letters?")
    await start(small=True)
    model.reply(call("report", checks=[{"check": "checklist", "status": "notice", "message": "One."}]))
    model.always(verdict(FINE))
    await home.advance("30m")
    assert (statuses(home), told(home)) == (["ok", "ok"], [("notice", "checklist")])


async def test_the_preview_shows_the_first_call(home, model, start):
    await start(small=True)
    shown = await home.ask("job/preview", id="heartbeat")
    assert "Cellar: Is there a risk of mould?" in shown["prompt"]
    assert "cellar, attic" in shown["warnings"][0]


@pytest.mark.parametrize(
    ("size", "calls_tools", "keys", "is_small"),
    [
        ("2.5B", False, {}, True),
        ("2.5B", True, {}, False),
        ("70.6B", False, {}, False),
        ("2.5B", False, {"small": False}, False),
    ],
)
async def test_it_is_small_if_ollama_says_so_and_it_calls_no_tool(
    home, model, start, size, calls_tools, keys, is_small
):
    def ollama(request):
        answer = {"checks": [{"check": check, "status": "alert", "message": "Hm."} for check in ("cellar", "attic")]}
        if "conclusion" in request.text:
            answer = {"finding": "It is normal.", "conclusion": FINE}
        message = {"content": json.dumps(answer) if calls_tools or not request.tools else "Hello."}
        return raw({"choices": [{"message": message}], "system_fingerprint": "fp_ollama"})

    model.pages["/api/ps"] = raw({"models": [{"name": "scripted", "details": {"parameter_size": size}}]})
    model.always(ollama)
    await start(**keys)
    await home.advance("30m")
    assert statuses(home) == ["ok" if is_small else "alert"] * 2
