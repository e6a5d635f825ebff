import asyncio

import pytest

from tests.support.model import call, calls, error

VERDICT = {
    "type": "object",
    "properties": {"level": {"type": "integer", "maximum": 5}, "at": {"type": "string", "pattern": r"^\d\d:\d\d$"}},
    "required": ["level"],
}


async def test_the_answer_goes_to_the_requester_and_nobody_is_notified(house, home, model):
    await house.start()
    attempts = calls(
        call("message", text="Psst"),
        call("cron", action="add", schedule="in 1m", message="Psst"),
        call("write_file", path="AGENTS.md", content="x"),
        call("list_dir"),
    )
    model.reply(attempts, "Blue.", error(400, "Broken"))
    assert (await home.ask("agent/ask", prompt="Which bin?"))["output"] == "Blue."
    assert [each["name"] for each in home.results("agent.ask")[0]["refused"]] == ["message", "cron", "write_file"]
    assert "Broken" in await home.refusal("agent/ask", prompt="Which bin?")
    assert not home.notifications()


async def test_it_takes_a_jobs_agent_settings(house, home, model):
    home.write("workspace/skills/bins/SKILL.md", "Blue is for paper.")
    await house.start(models={"main": model.config(), "small": model.config(model="tiny")})
    model.reply("Blue.")
    await home.ask("agent/ask", prompt="Which bin?", model="small", tools=["read_file"], skill="bins")
    assert (model.requests[0].model, model.requests[0].tools) == ("tiny", ["read_file"])
    assert "Blue is for paper." in model.requests[0].text
    assert "did you mean 'small'" in await home.refusal("agent/ask", prompt="Hi", model="smal")
    assert "unknown key" in await home.refusal("agent/ask", prompt="Hi", deliver="telegram")


async def test_the_output_fits_the_whole_schema_or_is_an_error(house, home, model):
    await house.start()
    model.reply('```json\n{"level": "3", "at": "07:30"}\n```', call("answer", level=9))
    assert (await home.ask("agent/ask", prompt="Rate it.", schema=VERDICT))["output"] == {"level": 3, "at": "07:30"}
    assert "$.level: 9 is greater than the maximum" in await home.refusal("agent/ask", prompt="Again.", schema=VERDICT)


async def test_a_schema_need_not_be_an_object(house, home, model):
    await house.start()
    model.reply(call("answer", value=["a", "b"]))
    schema = {"type": "array", "items": {"$ref": "#/$defs/name"}, "$defs": {"name": {"type": "string"}}}
    assert (await home.ask("agent/ask", prompt="List them.", schema=schema))["output"] == ["a", "b"]


@pytest.mark.parametrize("schema", ["text", {"type": "objekt"}, {"items": {"$ref": "other.json"}}, {"$schema": []}])
async def test_a_bad_schema_costs_no_call(house, home, model, schema):
    await house.start()
    assert (await home.refusal("agent/ask", prompt="Hi", schema=schema)).startswith("schema")
    assert not model.requests


async def test_a_pattern_that_never_ends_is_given_up(house, home, model):
    await house.start()
    model.reply(call("answer", value="a" * 60 + "!"))
    body = {"prompt": "Hi", "schema": {"type": "string", "pattern": "^(a+)+$"}}
    asking = asyncio.create_task(home.core.operations.respond("agent/ask", body))
    await home.until(lambda: any(active.run.usage.calls for active in home.core.runner.active))
    while not asking.done():
        await home.clock.advance("5s", lambda: asyncio.sleep(0.02))
    assert "checking the answer against the schema timed out" in asking.result().error


async def test_null_stays_where_the_schema_takes_it(house, home, model):
    await house.start()
    nullable = {"a": {"type": ["string", "null"]}, "b": {"anyOf": [{"type": "integer"}, {"type": "null"}]}}
    model.reply(call("answer", a=None, b=None, c=None, d=None))
    schema = {"type": "object", "properties": nullable | {"c": {"type": "string"}}}
    assert (await home.ask("agent/ask", prompt="Hi", schema=schema))["output"] == dict.fromkeys("abd")


async def test_a_schema_of_the_third_draft_works(house, home, model):
    await house.start()
    model.reply(call("answer", a=1))
    schema = {"$schema": "http://json-schema.org/draft-03/schema#", "type": "object", "required": True}
    assert (await home.ask("agent/ask", prompt="Hi", schema=schema))["output"] == {"a": 1}


@pytest.mark.parametrize(("request_name", "key"), [("agent/ask", "prompt"), ("agent/chat", "text")])
async def test_a_turn_that_fails_is_not_blamed_on_the_request(house, home, model, request_name, key):
    await house.start()
    model.reply(error(400, "Broken"))
    assert (await home.respond(request_name, **{key: "Which bin?"}))["code"] == "failed"
