import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.models.completion import Completion
from bridge.models.conform import conform
from bridge.models.errors import UnusableReply
from bridge.models.messages import tool_message
from bridge.models.replies import read_reply
from heartbeat.judging.report import REPORT
from tests.support.asking import READ, VERDICT
from tests.support.model import call, calls, error


def way_of(request):
    if request.tools:
        return request.body.get("tool_choice", "auto")
    return "schema" if "response_format" in request.body else "text"


def answers_only(mode, otherwise):
    answer = call("verdict", tell=True) if mode in ("required", "auto") else '{"tell": true}'
    return lambda request: answer if way_of(request) == mode else otherwise


def read(text, answer=None):
    return read_reply(Completion(text, [], {}, False, None, 1, 1), "model", ["read", "verdict"], answer)


@pytest.mark.parametrize(
    "otherwise", [error(400, "Bad request"), "Hello there!", ""], ids=["refused", "prose", "empty"]
)
@pytest.mark.parametrize("steps", [1, 2, 3, 4])
async def test_it_steps_down_until_a_way_works_and_starts_there_next_time(ask, model, steps, otherwise):
    modes = ["required", "auto", "schema", "text"][:steps]
    model.always(answers_only(modes[-1], otherwise))
    assert [(await ask(answer=VERDICT)).answer for _ in range(2)] == [{"tell": True}] * 2
    assert [way_of(request) for request in model.requests] == [*modes, modes[-1]]


async def test_what_worked_is_forgotten_after_a_day_or_for_another_model(ask, model):
    model.always(answers_only("auto", "Hello there!"))
    await ask(answer=VERDICT)
    await ask.clock.advance("1d")
    await ask(answer=VERDICT)
    ask.configure(model="another")
    await ask(answer=VERDICT)
    assert [way_of(request) for request in model.requests] == ["required", "auto"] * 3


async def test_a_schema_that_yields_nothing_is_followed_by_one_try_without_it(ask, model):
    model.always(answers_only("schema", "Hello there!"))
    await ask(answer=VERDICT)
    model.requests.clear()
    model.always("")
    with pytest.raises(UnusableReply):
        await ask(answer=VERDICT)
    assert [way_of(request) for request in model.requests] == ["schema", "text"]
    assert '"required":["tell"]' in model.requests[1].text


async def test_when_no_way_works_the_error_quotes_the_model(ask, model):
    model.always(lambda request: error(400, "no tools supported") if request.tools else "All is fine!")
    with pytest.raises(UnusableReply, match="expected 'verdict', but got: All is fine!"):
        await ask(answer=VERDICT)


async def test_one_poor_reply_does_not_take_the_tools_from_later_turns(ask, model):
    model.reply("Hm.", "Hm.", '{"tell": true}', call("read", topic="door"))
    await ask(answer=VERDICT, tools=[READ])
    assert "without tools" in ask.warnings[0]
    assert (await ask(answer=VERDICT, tools=[READ])).calls[0].name == "read"


async def test_tool_output_reaches_a_model_that_is_asked_without_tools(ask, model):
    model.reply(calls(call("read", topic="door"), call("read", topic="gate")), "Hm.", "Hm.", '{"tell": false}')
    messages = [{"role": "user", "content": "Look."}]
    reply = await ask(messages, answer=VERDICT, tools=[READ])
    outputs = [tool_message(each, f"{each.arguments['topic']} is shut") for each in reply.calls]
    await ask([*messages, reply.message, *outputs], answer=VERDICT, tools=[READ])
    assert [message["role"] for message in model.requests[-1].messages] == ["system", "user", "assistant", "user"]
    assert "door is shut" in model.requests[-1].text
    assert "gate is shut" in model.requests[-1].text


async def test_an_answer_beside_a_call_leaves_no_call_unanswered(ask, model):
    model.reply(calls(call("verdict", tell=True), call("read", topic="door")))
    reply = await ask(answer=VERDICT, tools=[READ])
    assert reply.answer == {"tell": True}
    assert [each["function"]["name"] for each in reply.message["tool_calls"]] == ["read"]


async def test_a_report_made_in_several_calls_loses_none(ask, model):
    alert, fine = {"check": "door", "status": "alert"}, {"check": "gate", "status": "ok"}
    model.reply(calls(call("report", checks=[alert]), call("report", checks=[fine])))
    assert (await ask(answer=REPORT)).answer == {"checks": [alert, fine]}


async def test_a_call_is_of_no_use_where_only_an_answer_will_do(ask, model):
    model.reply(call("read", topic="door"), call("verdict", tell=True))
    assert (await ask(answer=VERDICT, answer_only=True)).answer == {"tell": True}


@pytest.mark.parametrize(
    "text",
    [
        '{"name": "read", "arguments": {"topic": "door"}}',
        '{"name": "read", "parameters": {"topic": "door"}}',
        '{"tool": "read", "args": {"topic": "door"}}',
        '<|python_tag|>{"type": "function", "name": "read", "parameters": {"topic": "door"}}',
        '```json\n{"name": "read", "arguments": {"topic": "door"}}\n```',
        '<think>{"name": "read", "args": {}}?</think><tool_call>\n{"name": "read", "arguments": {"topic": "door"}}',
        '[TOOL_CALLS][{"name": "read", "arguments": {"topic": "door"}}]',
        '[TOOL_CALLS]read[ARGS]{"topic": "door"}',
        '<function=read>{"topic": "door"}</function>',
        '{"tool_calls": [{"function": {"name": "read", "arguments": "{\\"topic\\": \\"door\\"}"}}]}',
    ],
)
@pytest.mark.parametrize("before", ["", "Let me look."])
def test_a_call_written_as_text_is_a_call_and_its_json_is_not_text(before, text):
    reply = read(f"{before}\n{text}")
    assert [(each.name, each.arguments) for each in reply.calls] == [("read", {"topic": "door"})]
    assert reply.text == reply.message["content"] == before


def test_a_bare_call_to_a_tool_that_was_not_offered_is_handed_on_to_be_refused():
    assert read('{"name": "exec", "arguments": {"command": "ls"}}').calls[0].name == "exec"


@pytest.mark.parametrize(
    "text", ['{"name": "Kitchen", "temperature": 21}', 'Send {"name": "fan", "args": {}} to start it.', "Use {braces}."]
)
def test_other_json_stays_text(text):
    assert (read(text).text, read(text).calls) == (text, ())


@pytest.mark.parametrize(
    "text",
    [
        'Here you are:\n```json\n{"tell": true}\n```',
        '{"name": "verdict", "arguments": {"tell": true}}',
        '{"verdict": {"tell": true}}',
        '{"tell": "True", "why": null}',
        'Not {"tell": false}, but {"tell": true}',
    ],
)
def test_an_answer_is_found_in_text(text):
    assert read(text, VERDICT).answer == {"tell": True}


@pytest.mark.parametrize("text", ['{"tell": tru', '{"tell": "maybe"}', '{"tell": null}', '{"why": "fine"}', "true"])
def test_half_an_answer_is_none(text):
    with pytest.raises(UnusableReply):
        read(text, VERDICT)


@pytest.mark.parametrize("checks", ['[{"check": 7, "status": "OK "}]', {"check": "7", "status": "ok", "key": None}])
def test_the_slips_of_small_models_are_mended(checks):
    assert conform({"checks": checks}, REPORT.schema) == {"checks": [{"check": "7", "status": "ok"}]}


_PIECES = ["{", "}", "[", "]", ":", ",", '"name"', '"read"', '"verdict"', '"arguments"', '"tell"', "true", "NaN", "x"]


@given(st.lists(st.sampled_from([*_PIECES, '{"name":"verdict","arguments":', '{"tell":', "<function=read>"])))
def test_any_text_gives_calls_a_valid_answer_or_a_reason(pieces):
    try:
        reply = read("".join(pieces), VERDICT)
    except UnusableReply as reason:
        assert str(reason).startswith(("no answer", "unusable reply"))
    else:
        assert reply.calls or isinstance(reply.answer["tell"], bool)
