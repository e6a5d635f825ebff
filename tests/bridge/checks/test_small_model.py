"""A small model is asked about one check at a time."""

import json

import pytest

from bridge.models.fitness import parameters_in, record_judging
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
ALL_OK = call("report", checks=[{"check": name, "status": "ok"} for name in ("cellar", "attic")])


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
    assert home.notifications()[0]["message"] == "The model's guess: It is wet."
    assert ["mould" in request.text for request in model.requests] == [True, False, True, True]
    assert "It is wet." not in model.requests[2].text
    assert {request.body["temperature"] for request in model.requests} == {0}


async def test_its_verdicts_are_marked_as_guesses_until_a_fit_model_has_judged(home, model, start):
    await start(small=True)
    model.reply(verdict(PROBLEM, "It is wet."), verdict(FINE, "It is cool."))
    await home.advance("30m")
    await home.restart()
    states = [home.features.checks.state_of(check) for check in ("cellar", "attic")]
    assert [(each["guess"], each["message"]) for each in states] == [
        (True, "The model's guess: It is wet."),
        (True, "The model's guess: It is cool."),
    ]
    assert "not fit to judge:\n- Cellar\n- Attic" in home.features.checks.overview.for_person()
    await home.stop()
    await start(small=False)
    model.always(ALL_OK)
    await home.publish("z/cellar", 40)
    await home.advance("30m")
    assert not home.features.checks.state_of("cellar")["guess"]


async def test_a_large_model_that_has_failed_the_doctor_only_guesses(home, model, start):
    await start(small=False)
    record_judging(home.core.config.data_dir, home.core.config.models["main"], has_failed=True)
    model.always(ALL_OK)
    await home.advance("30m")
    assert home.features.checks.state_of("cellar")["guess"]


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


async def test_each_member_is_asked_alone_and_has_its_own_alert(home, model):
    task = "{name: Plants, watch: {soil: plant/+}, for_each: soil, prompt: 'Does it need water?'}"
    await home.start(f"models: {json.dumps({'main': model.config(small=True)})}\nheartbeat: {{tasks: [{task}]}}")
    answers = {"= 5 ": verdict(PROBLEM), "= 50 ": verdict(FINE), "= 20 ": verdict("cannot tell")}
    model.always(lambda request: next(said for value, said in answers.items() if value in request.text))

    async def beat(**soil):
        for plant, percent in soil.items():
            await home.publish(f"plant/{plant}", percent)
        await home.advance("30m")
        state = home.features.checks.state_of("plants")
        return [[each["key"] for each in state[part]] for part in ("alerts", "unknown")]

    assert await beat(fern=5, ivy=5, palm=50) == [["plant/fern", "plant/ivy"], []]
    assert await beat(fern=50, ivy=20) == [["plant/ivy"], ["plant/ivy"]]


def server(*, calls_tools, fingerprint):
    """It cries wolf in a report, and not when asked about one check."""

    def reply(request):
        answer = {"checks": [{"check": check, "status": "alert", "message": "Hm."} for check in ("cellar", "attic")]}
        if "conclusion" in request.text:
            answer = {"finding": "It is normal.", "conclusion": FINE}
        message = {"content": json.dumps(answer) if calls_tools or not request.tools else "Hello."}
        return raw({"choices": [{"message": message}], "system_fingerprint": fingerprint})

    return reply


@pytest.mark.parametrize(
    ("fingerprint", "size", "calls_tools", "keys", "outcome"),
    [
        ("fp_ollama", "2.5B", False, {}, "small"),
        ("fp_ollama", "2.5B", True, {}, "small"),
        ("fp_ollama", "70.6B", False, {}, "large"),
        ("fp_ollama", "2.5B", False, {"small": False}, "large"),
        ("fp_ollama", None, False, {}, "small"),
        ("fp_ollama", None, True, {}, "hint"),
        (None, None, False, {"model": "granite3.3:2b"}, "small"),
        (None, None, False, {}, "hint"),
        (None, None, True, {}, "large"),
    ],
)
async def test_a_small_model_is_recognised_or_the_owner_gets_a_hint(
    home, model, start, fingerprint, size, calls_tools, keys, outcome
):
    if size:
        model.pages["/api/ps"] = raw({"models": [{"name": "scripted", "details": {"parameter_size": size}}]})
    model.always(server(calls_tools=calls_tools, fingerprint=fingerprint))
    await start(**keys)
    await home.advance("30m")
    assert statuses(home) == ["ok" if outcome == "small" else "alert"] * 2
    assert ("small: true" in str(home.results("heartbeat")[0].get("warnings"))) == (outcome == "hint")


async def test_its_size_is_learnt_although_it_cannot_give_a_report(home, model, start):
    def ollama(request):
        said = json.dumps({"finding": "It is normal.", "conclusion": FINE}) if "conclusion" in request.text else "Hm."
        return raw({"choices": [{"message": {"content": said}}], "system_fingerprint": "fp_ollama"})

    model.pages["/api/ps"] = raw({"models": [{"name": "scripted", "details": {"parameter_size": "2.5B"}}]})
    model.always(ollama)
    await start()
    await home.advance("30m")
    assert statuses(home) == ["ok", "ok"]


async def test_it_is_asked_under_a_schema_at_once(home, model, start):
    await start(small=True)
    model.always(json.dumps({"finding": "It is normal.", "conclusion": FINE}))
    await home.advance("30m")
    assert [("response_format" in request.body, request.tools) for request in model.requests] == [(True, [])] * 2


@pytest.mark.parametrize(
    ("name", "billions"),
    [
        *[
            ("granite3.3:2b", 2),
            ("Qwen2.5-1.5B-Instruct-Q4_K_M.gguf", 1.5),
            ("smollm2:360m", 0.36),
            ("361.82M", 0.36182),
        ],
        *[("qwen3-30b-a3b", 30), ("Qwen2.5-7B-Instruct-1M", 7), ("qwen-turbo-1m", 0), ("mixtral-8x7b", 0)],
        *[("gpt-4o-mini", 0), ("llama3.2", 0), ("some-model-4bit", 0)],
    ],
)
def test_the_size_in_a_name(name, billions):
    assert (parameters_in(name) or 0) == pytest.approx(billions * 10**9)
