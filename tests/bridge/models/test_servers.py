"""Each server's quirks. Only llama.cpp and Ollama have been run; the others are scripted after what we read."""

import json
import re

import pytest

from bridge.models.errors import ModelError
from bridge.models.messages import ToolSpec, as_sent, data_message, tool_message
from bridge.models.trimming import estimate_tokens
from tests.support.asking import READ, VERDICT
from tests.support.model import call, calls, error, raw, say

QUESTION = {"role": "user", "content": "Is the door shut?"}
READINGS = "\n".join(f"sensor_{number}: {number * 1.37:.2f}" for number in range(1500))


def completion(message, finish="stop", **body):
    return raw({"choices": [{"message": {"role": "assistant", **message}, "finish_reason": finish}], **body})


def tool_call(topic, **fields):
    return {"type": "function", "function": {"name": "read", "arguments": json.dumps({"topic": topic})}, **fields}


async def go_on(ask, reply):
    return await ask([QUESTION, reply.message, *(tool_message(each, "shut") for each in reply.calls)], tools=[READ])


async def test_a_request_holds_only_the_model_and_the_messages(ask, model):
    model.reply("Yes.")
    assert (await ask([data_message("user", "Is the door ", "shut?")])).text == "Yes."
    assert model.requests[0].body == {"model": "scripted", "messages": [QUESTION]}
    assert model.requests[0].path == "/v1/chat/completions"


async def test_openai_settings_in_the_environment_reach_no_other_server(ask, model, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY"):
        monkeypatch.setenv(name, "from-the-environment")
    model.reply("Yes.")
    await ask()
    assert "from-the-environment" not in str(model.requests[0].headers)


async def test_calls_count_whatever_the_finish_reason(ask, model):
    model.reply(completion({"tool_calls": [tool_call("door", id="a")]}), say("Shut.", finish="tool_calls"))
    assert (await ask(tools=[READ])).calls[0].arguments == {"topic": "door"}
    assert (await ask(tools=[READ])).text == "Shut."


async def test_llama_cpp_makes_a_call_twice(ask, model):
    model.reply(calls(call("read", topic="door"), call("read", topic="door"), call("read", topic="gate")))
    reply = await ask(tools=[READ])
    assert [each.arguments["topic"] for each in reply.calls] == ["door", "gate"]
    assert len(reply.message["tool_calls"]) == 2


async def test_llama_cpp_cuts_arguments_off(ask, model):
    model.reply(call("read", '{"topic": "do'), "Sorry.")
    reply = await ask(tools=[READ])
    await go_on(ask, reply)
    assert "not valid JSON" in reply.calls[0].error
    assert model.requests[1].messages[1]["tool_calls"][0]["function"]["arguments"] == "{}"


async def test_llama_cpp_drops_tools_that_the_template_lacks(ask, model):
    model.always(lambda request: '{"tell": true}' if "response_format" in request.body else "I am a helpful model.")
    assert (await ask(answer=VERDICT)).answer == {"tell": True}


async def test_llama_cpp_fails_on_a_call_that_it_cannot_parse(ask, model):
    model.reply(error(500, "Failed to parse input at pos 12"), call("verdict", tell=True))
    assert (await ask(answer=VERDICT)).answer == {"tell": True}


async def test_llama_cpp_names_its_context_when_it_overflows(ask, model):
    overflow = error(400, "request (10725 tokens) exceeds the available context size (4096 tokens), try increasing it")
    model.always(lambda request: overflow if estimate_tokens(request.text) > 4096 else "Fine.")
    for _ in range(2):
        assert (await ask([data_message("user", "Judge these.\n", READINGS)])).text == "Fine."
        assert "trimmed" in ask.warnings[0]
    assert len(model.requests) == 3


@pytest.mark.parametrize(("lines", "fingerprint"), [(1500, None), (400, "fp_ollama")])
async def test_ollama_cuts_a_long_prompt_silently(ask, model, lines, fingerprint):
    def ollama(request):
        size = estimate_tokens(request.text)
        text = "Whole." if size < 4096 else "Cut."
        return completion({"content": text}, usage={"prompt_tokens": min(size, 4096)}, system_fingerprint=fingerprint)

    model.always(ollama)
    data = "\n".join(READINGS.splitlines()[:lines])
    assert (await ask([data_message("user", "Judge these.\n", data)])).text == "Whole."
    assert "trimmed" in ask.warnings[0]
    assert len(ask.counted) == 2


@pytest.mark.parametrize("name", ["max_tokens", "max_completion_tokens"])
async def test_ollama_gets_the_output_limit_under_the_name_it_heeds(ask, model, name):
    ask.configure(options={name: 50})
    model.reply("Yes.")
    await ask()
    assert model.requests[0].body["max_tokens"] == 50
    assert "max_completion_tokens" not in model.requests[0].body


async def test_ollama_refuses_thinking_on_a_model_without_it(ask, model):
    refusal = error(400, '"smol" does not support thinking')
    model.always(lambda request: refusal if request.body.get("reasoning_effort") == "high" else "Yes.")
    for thinking in ("high", "high"):
        await ask(thinking=thinking)
        assert "`thinking: high` was left out" in ask.warnings[0]
    await ask(thinking="off")
    assert [request.body.get("reasoning_effort") for request in model.requests] == ["high", None, None, "none"]


async def test_ollama_has_null_usage_details(ask, model):
    usage = {"prompt_tokens": 7, "completion_tokens": 2, "prompt_tokens_details": None}
    model.reply(completion({"content": "Yes."}, usage=usage))
    await ask()
    assert ask.counted == [(7, 2)]


async def test_usage_that_a_server_leaves_out_is_estimated(ask, model):
    model.reply(say("Yes, it is.", tokens=None))
    await ask()
    assert ask.counted == [(9, 5)]


@pytest.mark.parametrize(
    "refusal",
    [
        pytest.param(error(400, "registry.ollama.ai/library/smol:latest does not support tools"), id="Ollama"),
        pytest.param(error(500, "tools param requires --jinja flag"), id="llama.cpp"),
        pytest.param(raw({"message": '"auto" tool choice requires --enable-auto-tool-choice'}, 400), id="vLLM"),
        pytest.param(error(404, "No endpoints found that support tool use."), id="OpenRouter"),
    ],
)
async def test_a_server_that_refuses_tools_is_asked_without_them(ask, model, refusal):
    model.always(lambda request: refusal if request.tools else '{"tell": false}')
    await ask(tools=[READ])
    assert "without tools, because the server refuses them" in ask.warnings[0]
    assert "No tools are available" in model.requests[-1].text

    ask.configure(context=8000)
    assert (await ask(tools=[READ], answer=VERDICT)).answer == {"tell": False}
    asked = len(model.requests)
    await ask(tools=[READ], answer=VERDICT)
    assert len(model.requests) == asked + 1


async def test_one_bad_tool_does_not_turn_tools_off(ask, model):
    model.reply(error(400, "Invalid 'tools[0].function.name': string does not match pattern"), "Yes.")
    with pytest.raises(ModelError, match="does not match pattern"):
        await ask(tools=[READ])
    await ask(tools=[READ])
    assert model.requests[1].tools == ["read"]


async def test_openai_reasoning_models_refuse_max_tokens_and_temperature(ask, model):
    ask.configure(options={"max_tokens": 500, "temperature": 0.2, "seed": 1})
    model.reply(
        error(400, "Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens' instead."),
        error(400, "Unsupported value: 'temperature' does not support 0.2 with this model."),
        "Yes.",
    )
    await ask()
    assert model.requests[2].body.keys() == {"model", "messages", "max_completion_tokens", "seed"}
    assert ask.warnings == ["The option `temperature` was left out, because the server refuses it."]


async def test_openai_takes_tools_for_some_models_only_through_responses(ask, model):
    refusal = error(400, "Function tools are not supported in /v1/chat/completions. Please use /v1/responses instead.")
    model.always(lambda request: call("read", topic="door") if request.path == "/v1/responses" else refusal)
    assert (await ask(tools=[READ])).calls[0].name == "read"


@pytest.mark.parametrize("field", ["reasoning", "reasoning_content"])
async def test_vllm_and_deepseek_reasoning_is_kept_from_the_user_and_given_back(ask, model, field):
    model.reply(completion({field: "Look first.", "tool_calls": [tool_call("door", id="a")]}))
    model.reply(say("Shut.", **{field: "So it is shut."}))
    reply = await go_on(ask, await ask(tools=[READ]))
    assert model.requests[1].messages[1][field] == "Look first."
    assert reply.text == "Shut."
    assert as_sent(reply.message) == {"role": "assistant", "content": "Shut."}


async def test_one_models_reasoning_is_not_sent_to_another(ask, model):
    model.reply(completion({"reasoning_content": "Look first.", "tool_calls": [tool_call("door", id="a")]}), "Shut.")
    reply = await ask(tools=[READ])
    ask.configure(model="another")
    await go_on(ask, reply)
    assert model.requests[1].messages[1].keys() == {"role", "content", "tool_calls"}


async def test_lm_studio_gets_no_named_tool_choice_and_no_json_object(ask, model):
    model.always(raw({"error": "Model unloaded."}, 400))
    with pytest.raises(ModelError, match=r"400: Model unloaded\.$"):
        await ask(answer=VERDICT)
    assert {request.body.get("tool_choice") for request in model.requests} == {"required", None}
    assert {request.body.get("response_format", {}).get("type") for request in model.requests} == {"json_schema", None}


@pytest.mark.parametrize(
    "words",
    [
        pytest.param("Thinking mode does not support this tool_choice", id="DeepSeek"),
        pytest.param("Thinking may not be enabled when tool_choice forces tool use.", id="Anthropic"),
    ],
)
async def test_a_thinking_model_that_refuses_a_forced_tool_keeps_thinking_and_tools(ask, model, words):
    model.always(lambda request: error(400, words) if "tool_choice" in request.body else call("verdict", tell=True))
    assert (await ask(answer=VERDICT, tools=[READ], thinking="high")).answer == {"tell": True}
    assert model.requests[1].tools == ["read", "verdict"]
    assert model.requests[1].body["reasoning_effort"] == "high"


async def test_anthropic_ignores_strict_so_the_answer_is_checked_here(ask, model):
    model.reply(call("verdict", why="no verdict"), call("verdict", tell=True))
    assert (await ask(answer=VERDICT)).answer == {"tell": True}


async def test_gemini_calls_get_ids_and_their_signatures_go_back(ask, model):
    signed = tool_call("door", id="", extra_content={"google": {"thought_signature": "c2ln"}}, index=0)
    model.reply(completion({"tool_calls": [signed, tool_call("gate", id="")], "annotations": []}), "Shut.")
    await go_on(ask, await ask(tools=[READ]))
    _, said, *outputs = model.requests[1].messages
    first, second = said["tool_calls"]
    assert first["extra_content"] == {"google": {"thought_signature": "c2ln"}}
    assert [output["tool_call_id"] for output in outputs] == [first["id"], second["id"]]
    assert "" != first["id"] != second["id"]
    assert said.keys() == {"role", "content", "tool_calls"}
    assert "index" not in first


async def test_gemini_refuses_an_unknown_option_and_that_is_not_papered_over(ask, model):
    ask.configure(options={"provider": {"data_collection": "deny"}})
    model.always(raw([{"error": {"code": 400, "message": 'Unknown name "provider": Cannot find field.'}}], 400))
    with pytest.raises(ModelError, match='400: Unknown name "provider"'):
        await ask()
    assert len(model.requests) == 1


async def test_responses_api_carries_a_whole_turn(ask, model):
    ask.configure(api="responses", options={"max_tokens": 99})
    thought = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "c2VhbGVk"}
    used = {"type": "function_call", "call_id": "c1", "name": "read", "arguments": '{"topic": "door"}'}
    model.reply(raw({"output": [thought, {"type": "reasoning", "id": "rs_2"}, used], "error": None}), "Shut.")

    reply = await go_on(ask, await ask(tools=[READ], thinking="low"))

    first, second = model.requests
    assert (first.path, first.tools, first.body["store"]) == ("/v1/responses", ["read"], False)
    assert (first.body["max_output_tokens"], first.body["reasoning"]) == (99, {"effort": "low"})
    output = {"type": "function_call_output", "call_id": "c1", "output": "shut"}
    assert second.messages == [{"type": "message", **QUESTION}, thought, used, output]
    assert (reply.text, ask.counted[1]) == ("Shut.", (100, 10))


async def test_responses_api_steps_down_to_a_schema(ask, model):
    ask.configure(api="responses")
    model.always(lambda request: '{"tell": true}' if "text" in request.body else "Hello.")
    assert (await ask(answer=VERDICT)).answer == {"tell": True}
    assert model.requests[-1].body["text"]["format"]["schema"] == VERDICT.schema


def small_ollama(counted):
    """With 4,096 tokens of context. `counted` gives the tokens that it says it read of a longer prompt."""

    def reply(request):
        size = estimate_tokens(request.text)
        text, read = ("Whole.", size) if size < 4096 else ("Cut.", counted)
        return completion({"content": text}, usage={"prompt_tokens": read}, system_fingerprint="fp_ollama")

    return reply


@pytest.mark.parametrize("tells_its_context", [True, False])
@pytest.mark.parametrize("counted", [pytest.param(300, id="drops messages"), pytest.param(2050, id="keeps half")])
async def test_however_ollama_cuts_the_right_limit_is_learnt(ask, model, counted, tells_its_context):
    if tells_its_context:
        loaded = [{"name": "other:7b", "context_length": 512}, {"name": "scripted:latest", "context_length": 4096}]
        model.pages["/api/ps"] = raw({"models": loaded})
    model.always(small_ollama(counted))
    assert (await ask([data_message("user", "Judge these.\n", READINGS)])).text == "Whole."
    assert "trimmed" in ask.warnings[0]
    assert ask.model.quirks.prompt_limit == 3072


async def test_ollamas_context_is_known_before_the_first_long_prompt(ask, model):
    model.pages["/api/ps"] = raw({"models": [{"name": "scripted", "context_length": 4096}]})
    model.always(small_ollama(4000))
    await ask()
    assert (await ask([data_message("user", "Judge these.\n", READINGS)])).text == "Whole."
    assert len(model.requests) == 2


async def test_a_model_that_makes_no_tool_call_costs_one_call_on_later_days_too(ask, model):
    model.always(lambda request: '{"tell": true}' if "response_format" in request.body else "Hello.")
    for _ in range(3):
        await ask(answer=VERDICT)
        await ask.clock.advance("1d")
    assert len(model.requests) == 3 + 1 + 1


@pytest.mark.parametrize(
    "refusal",
    [
        error(404, "No endpoints found that support the provided 'tool_choice' value."),
        error(400, "Provider returned error", metadata={"raw": '{"message": "tool_choice is not supported"}'}),
    ],
)
async def test_openrouter_without_a_provider_for_a_forced_tool_keeps_its_tools(ask, model, refusal):
    model.always(lambda request: refusal if "tool_choice" in request.body else call("verdict", tell=True))
    assert (await ask(answer=VERDICT, tools=[READ])).answer == {"tell": True}
    assert model.requests[1].tools == ["read", "verdict"]


@pytest.mark.parametrize("cause", ['{"error": {"message": "The region is closed"}}', "The region is closed"])
async def test_openrouter_passes_on_its_providers_reason(ask, model, cause):
    model.reply(error(400, "Provider returned error", metadata={"raw": cause}))
    with pytest.raises(ModelError, match=r"Provider returned error: The region is closed$"):
        await ask()


@pytest.mark.parametrize(
    "words",
    [
        pytest.param("Invalid schema for function 'mcp_pantry_find': this is not allowed at the top", id="OpenAI"),
        pytest.param("tools.1.custom.input_schema: input_schema does not support that", id="Anthropic"),
        pytest.param("Unknown name at 'tools[0].function_declarations[1].parameters'", id="Gemini"),
        pytest.param("A tool's schema has oneOf, which is not supported", id="unnamed"),
    ],
)
async def test_only_the_tool_whose_schema_is_refused_is_left_out_until_it_changes(ask, model, words):
    find = ToolSpec("mcp_pantry_find", "Find.", {"type": "object", "oneOf": [{"required": ["name"]}]})
    model.always(lambda request: error(400, words) if "oneOf" in str(request.body) else "Yes.")
    for _ in range(2):
        await ask(tools=[READ, find])
        assert ask.warnings == ["The tool `mcp_pantry_find` was left out, because the server refuses its schema."]
    await ask(tools=[READ, ToolSpec(find.name, "Find.", {"type": "object"})])
    assert [request.tools for request in model.requests[1:]] == [["read"], ["read"], ["read", find.name]]


async def test_deepseek_gets_reasoning_back_after_a_plain_reply_and_a_blank_where_there_is_none(ask, model):
    def deepseek(request):
        if all(each.get("reasoning_content") for each in request.messages if each["role"] == "assistant"):
            return say("Shut.", reasoning_content="It is shut.")
        return error(400, "The `reasoning_content` in the thinking mode must be passed back to the API.")

    model.always(deepseek)
    history = [QUESTION, (await ask()).message, QUESTION]
    await ask(history)
    assert model.requests[1].messages[1]["reasoning_content"] == "It is shut."
    assert (await ask([*history, {"role": "assistant", "content": "Yes."}, QUESTION], thinking="high")).text == "Shut."
    assert model.requests[-1].body["reasoning_effort"] == "high"


async def test_a_turn_that_another_model_began_suits_mistral_and_gemini(ask, model):
    def gemini(request):
        signed = "extra_content" in request.messages[1]["tool_calls"][0]
        return "Shut." if signed else error(400, "Function call is missing a thought_signature in functionCall parts.")

    model.reply(calls(call("read", topic="door"), call("read", topic="gate")))
    model.always(gemini)
    reply = await ask(tools=[READ])
    ask.configure(model="another")
    assert (await go_on(ask, reply)).text == "Shut."
    _, said, *outputs = model.requests[-1].messages
    ids = [each["id"] for each in said["tool_calls"]]
    assert ids == [output["tool_call_id"] for output in outputs]
    assert len({each for each in ids if re.fullmatch("[a-zA-Z0-9]{9}", each)}) == 2
    assert said["tool_calls"][0]["extra_content"]["google"]["thought_signature"] == "skip_thought_signature_validator"


async def test_gemini_names_its_wait_in_the_body(ask, model):
    model.reply(
        raw([{"error": {"message": "Quota exceeded", "details": [{"links": []}, {"retryDelay": "17.5s"}]}}], 429)
    )
    with pytest.raises(ModelError) as raised:
        await ask()
    assert raised.value.retry_after.total_seconds() == 17.5
