"""Models as a job meets them: chosen, retried, passed over, known to be down, and paid for."""

import json
from datetime import timedelta

import pytest

from tests.support.model import HANG, call, error, say


@pytest.fixture
def start(home, model):
    async def start(job="", *, main=None, more="", schedule="0 9 * * *", **others):
        models = {"main": model.config(model="large", **main or {})}
        models |= {name: model.config(model=name, **keys) for name, keys in others.items()}
        await home.start(
            f"models: {json.dumps(models)}\ndream: {{enabled: false}}\n{more}\n"
            f"jobs:\n  news: {{schedule: '{schedule}', prompt: Any news, {job}}}\n"
            "  bins: {schedule: '0 19 * * *', message: Bins go out.}"
        )

    return start


async def run(home, wait="0"):
    await home.ask("job/run", id="news")
    await home.advance(wait)
    return home.results("news")[-1]


def asked(model):
    return [request.model for request in model.requests]


async def test_the_first_model_is_the_default_and_the_result_names_it(home, model, start):
    await start(small={})
    model.reply("Rain.")
    result = await run(home)
    assert (result["output"], result["model"], result["model_id"]) == ("Rain.", "main", "large")
    assert result["usage"] == {"calls": 1, "input_tokens": 100, "output_tokens": 10}


async def test_the_steps_of_a_turn_and_its_fallback_share_one_connection(home, model, start):
    model.keeps_alive = True
    await start(main={"fallback": "small"}, small={})
    model.reply(call("list_dir"), error(503), "Rain.")
    assert (await run(home))["output"] == "Rain."
    assert (asked(model), len(model.connections)) == (["large", "large", "small"], 1)


async def test_a_job_chooses_its_model_and_thinking_and_the_gate_follows(home, model, start):
    await start("model: small, thinking: low, notify: gate", small={})
    model.reply("Rain.", call("evaluate_notification", should_notify=False, reason="Routine."))
    assert (await run(home))["usage"]["calls"] == 2
    assert [(each.model, each.body["reasoning_effort"]) for each in model.requests] == [("small", "low")] * 2
    assert not home.notifications()


async def test_a_failing_model_is_not_replaced_unless_a_fallback_is_configured(home, model, start):
    await start("model: small", small={})
    model.always(error(503))
    result = await run(home, "2m")
    assert (result["status"], result["model"]) == ("error", "small")
    assert asked(model) == ["small"] * 4


async def test_a_fallback_answers_without_waiting_and_the_turn_stays_with_it(home, model, start):
    await start(main={"fallback": "spare"}, spare={"fallback": ["main", "last"]}, last={})
    model.reply(error(503, "Loading"), error(401), call("list_dir", path="."), "Rain.")
    result = await run(home)
    assert (result["output"], result["model"]) == ("Rain.", "last")
    assert asked(model) == ["large", "spare", "last", "last"]
    assert result["warnings"][0] == "Model 'main' was passed over: the server answered 503: Loading"


async def test_when_all_fail_each_reason_is_given_and_only_passing_faults_are_retried(home, model, start):
    await start("retries: 1", main={"fallback": "spare"}, spare={})
    model.always(lambda request: error(402, "No credit") if request.model == "large" else error(503, "Loading"))
    reason = (await run(home, "1m"))["error"]
    assert "model 'main': the server answered 402: No credit; model 'spare': the server answered 503" in reason
    assert asked(model) == ["large", "spare", "spare"]


async def test_a_daily_job_gets_through_two_503s_with_one_notification(home, model, start):
    await start(schedule="5 12 * * *")
    model.reply(error(503), error(503), "Rain.")
    await home.advance("7m")
    assert [result["status"] for result in home.results("news")] == ["ok"]
    assert [each["message"] for each in home.notifications()] == ["Rain."]


async def test_retry_after_is_honoured(home, model, start):
    await start()
    model.reply(error(429, headers={"Retry-After": "90"}), "Rain.")
    await home.ask("job/run", id="news")
    await home.advance("89s")
    assert len(model.requests) == 1
    await home.advance("1s")
    assert home.results("news", output="Rain.")


@pytest.mark.parametrize("reply", [error(403, "No access"), error(429, "No access", type="insufficient_quota")])
async def test_a_lockout_is_not_retried_ends_the_next_run_at_once_and_counts_as_a_failure(home, model, start, reply):
    await start()
    model.always(reply)
    first, second = await run(home), await run(home)
    assert len(model.requests) == 1
    assert "No access" in first["error"]
    assert "No access" in second["error"]
    assert "known to be locked out" in second["error"]
    assert len(home.notifications(kind="failure")) == 1


async def test_a_corrected_key_works_at_once(home, model, start):
    await start(main={"api_key": "wrong-key"})
    model.always(lambda request: "Rain." if request.key == "right-key" else error(401))
    await run(home)
    await home.reload(home.config_path.read_text().replace("wrong-key", "right-key"))
    assert (await run(home))["status"] == "ok"


async def test_an_empty_body_is_never_ok(home, model, start):
    await start("retries: 0")
    model.always(say(""))
    assert (await run(home))["status"] == "error"


async def test_runs_end_at_once_while_a_model_is_down_and_work_within_a_minute_of_its_return(home, model, start):
    await start(schedule="every 20s")
    model.always("Rain.")
    model.stop()
    await home.advance("10m")
    first, *later = home.results("news", status="error")
    assert first["duration_ms"] > 0
    assert {result["duration_ms"] for result in later} == {0}
    assert all("connection refused" in result["error"] for result in later)
    assert any("known to be down" in result["error"] for result in later)

    model.start()
    await home.advance("1m")
    assert home.results("news")[-1]["status"] == "ok"
    assert [len(home.notifications(kind=kind)) for kind in ("failure", "recovery")] == [1, 1]


async def test_yesterdays_outage_does_not_cost_todays_run_its_retries(home, model, start):
    await start(schedule="5 12 * * *")
    model.reply(*[error(503)] * 6, "Rain.")
    await home.advance("1d7m")
    assert [result["status"] for result in home.results("news")] == ["error", "ok"]


async def test_a_model_that_never_answers_times_out_and_holds_up_nothing(home, model, start):
    await start("timeout: 30m", schedule="45 * * * *")
    model.always(HANG)
    await home.ask("job/pause", id="news", until="2027-01-11T18:40")
    await home.advance("6h44m")
    home.hung = 1
    await home.advance("1m")
    await model.asked()
    await home.advance("31m")
    assert home.notifications(message="Bins go out.")
    assert (await home.until(lambda: home.results("news")))[0]["error"] == "timed out after 30m, the job's timeout"

    await home.advance("29m")
    await model.asked(2)
    await home.ask("job/cancel", id="news")
    await home.until(lambda: home.results("news", status="cancelled"))


async def test_a_model_that_never_answers_gives_way_to_its_fallback(home, model, start):
    await start(main={"fallback": "spare", "timeout": "20s"}, spare={})
    model.reply(HANG, "Rain.")
    home.hung = 1
    await home.ask("job/run", id="news")
    await model.asked()
    await home.advance("20s")
    (result,) = await home.until(lambda: home.results("news"))
    assert (result["output"], result["model"]) == ("Rain.", "spare")


async def test_no_secret_reaches_a_prompt_or_a_result(home, model, start):
    await start(main={"api_key": "sk-secret"})
    home.write("workspace/note.md", "The key is sk-secret.")
    model.reply(call("read_file", path="note.md"), error(401, "sk-secret is wrong"))
    await run(home)
    assert "The key is [secret]" in model.requests[1].text
    assert "sk-secret" not in json.dumps([home.posted, [request.body for request in model.requests]])


async def test_a_call_written_as_text_meets_the_allow_list_and_is_never_sent_on(home, model, start):
    await start()
    model.reply(call("list_dir", path="."))
    model.reply('{"name": "mqtt_publish", "arguments": {"topic": "door/set", "payload": "UNLOCK"}}', "I may not.")
    await run(home)
    assert "allow" in model.requests[2].messages[-1]["content"]
    assert [each["message"] for each in home.notifications()] == ["I may not."]


async def test_what_a_server_refuses_is_remembered_across_a_restart(home, model, start):
    await start()
    model.always(lambda request: error(400, "large does not support tools") if request.tools else "Rain.")
    await run(home)
    await home.restart()
    assert "without tools" in (await run(home))["warnings"][0]
    assert [bool(request.tools) for request in model.requests] == [True, False, False]


async def test_tokens_and_cost_are_counted_by_run_and_by_day(home, model, start):
    await start(main={"price": {"input": 2, "output": 10}})
    model.always(say("Rain.").using(1000, 100))
    await run(home)
    assert (await run(home))["usage"]["cost"] == 0.003
    await home.advance("1d")
    days = (await home.ask("usage/list"))["days"]
    assert [(day["day"], day["calls"], day["cost"]) for day in days] == [
        ("2027-01-12", 1, 0.003),
        ("2027-01-11", 2, 0.006),
    ]


async def test_health_shows_todays_tokens_and_starts_again_at_midnight(home, model, broker, start):
    await start()
    listener = broker.client("heartbeat2mqtt/bridge/health")
    model.reply("Rain.")
    await run(home)
    await home.advance("11h")
    await home.until(lambda: [each for each in listener.on("bridge/health")[-1:] if each["tokens_today"] == 110])
    await home.advance("61m")
    await home.until(lambda: listener.on("bridge/health")[-1]["tokens_today"] == 0)


@pytest.mark.parametrize("budget", ["tokens_per_day: 200", "cost_per_day: 0.02"])
async def test_the_budget_stops_models_until_midnight_across_a_restart_with_one_notice(home, model, start, budget):
    await start(main={"price": {"input": 100}}, more=f"budget: {{{budget}}}", schedule="30 * * * *")
    model.always("NO_REPLY")
    await home.advance("4h")
    await home.restart()
    await home.advance(timedelta(hours=8))
    assert len(model.requests) == 2
    assert [result["status"] for result in home.results("news")] == ["ok"] * 2 + ["skipped"] * 10
    assert "budget" in home.results("news")[-1]["reason"]
    assert [(each["kind"], each["tag"]) for each in home.notifications()] == [
        ("notice", "budget"),
        ("message", "job.bins"),
    ]
    await home.advance("1h")
    assert len(model.requests) == 3


async def test_the_budget_also_stops_a_turn_that_is_going(home, model, start):
    await start("deliver: phone", more="budget: {tokens_per_day: 300}")
    model.always(call("list_dir", path="."))
    result = await run(home)
    assert (result["status"], result["usage"]["calls"]) == ("skipped", 3)
    assert [each["channel"] for each in home.notifications()] == ["phone"]
