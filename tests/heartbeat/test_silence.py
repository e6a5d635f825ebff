import pytest
from hypothesis import given
from hypothesis import strategies as st

from cron.run import RunError
from heartbeat.judging.gate import decide_on_output
from heartbeat.judging.silence import read_tokens, strip_reasoning, unusable

FREEZER = "The freezer reads -4 C and is warming. Check its door."


class Gate:
    def __init__(self, answer=None):
        self.answer, self.prompts = answer, []

    async def __call__(self, instructions, prompt, answer):
        self.prompts.append(prompt)
        if self.answer is None:
            raise RunError("the model is down")
        return self.answer


async def decide(output, ask, **options):
    settings = {"task": "Look around.", "gate": False, "ack_max_chars": 0, "by_model": True} | options
    return await decide_on_output(output, ask=ask, **settings)


@pytest.mark.parametrize(
    "reply",
    [
        *("HEARTBEAT_OK", "**HEARTBEAT_OK**", "<b>HEARTBEAT_OK</b>", "`heartbeat_ok`", "_HEARTBEAT_OK_", "# NO_REPLY"),
        *("Heartbeat_Ok.", "HEARTBEAT_OK ✅", "✅ HEARTBEAT_OK!", r"HEARTBEAT\_OK", '"NO_REPLY"', "[silent]"),
        *("```\nHEARTBEAT_OK\n```", "```text\nNO_REPLY\n```", "HEARTBEAT_OK\nNO_REPLY", "<p><b>NO_REPLY</b>.</p>"),
        "<think>All is well.</think>\nHEARTBEAT_OK",
        *("[SILENT", "silent]", "SILENT", "NO REPLY", "**NO-REPLY**", "HEARTBEAT OK.", "[no reply]"),
        *("[静默]", "**[静默]**", "【沉默】", "[靜默]。", "【SILENT】", "[[silent]]"),
        *('{"action":"NO_REPLY"}', '```json\n{"status": "HEARTBEAT_OK", "message": ""}\n```'),
    ],
)
async def test_a_token_alone_is_silent_and_leaves_no_text(reply):
    gate = Gate()
    text, decision = await decide(reply, gate)
    assert (text, decision.notify, decision.rule, gate.prompts) == ("", False, "silent_token", [])


@pytest.mark.parametrize("reply", ["[SILENT] Nothing new.", "**[Silent]** Nothing new.", "[SILENT]Nothing new."])
async def test_starting_with_silent_needs_no_gate(reply):
    text, decision = await decide(reply, Gate())
    assert (text, decision.notify) == ("Nothing new.", False)


@pytest.mark.parametrize(
    ("reply", "rest"),
    [
        ("Everything looks normal.\n\nNO_REPLY", "Everything looks normal."),
        (f"HEARTBEAT_OK. {FREEZER}", FREEZER),
        ("**HEARTBEAT_OK** — **Door** is open", "**Door** is open"),
        ("HEARTBEAT_OK -4 C in the freezer", "-4 C in the freezer"),
        ("The door is **open** **HEARTBEAT_OK**.", "The door is **open**"),
        ("Door is open (garage). [SILENT]", "Door is open (garage)."),
        ("HEARTBEAT_OK.Door is open", "Door is open"),
        ("车库门开着HEARTBEAT_OK", "车库门开着"),
    ],
)
def test_a_token_at_either_end_is_removed_and_nothing_else(reply, rest):
    reading = read_tokens(reply)
    assert (reading.text, reading.had_token, reading.silent) == (rest, True, False)


async def test_the_gate_can_keep_the_rest_quiet():
    text, decision = await decide("Everything looks normal.\n\nNO_REPLY", Gate({"should_notify": False}))
    assert (text, decision.notify, decision.rule) == ("Everything looks normal.", False, "gate")


@pytest.mark.parametrize(
    ("answer", "rule"), [({"should_notify": True}, "gate"), (None, "gate_failed"), ({"reason": "hm"}, "gate_failed")]
)
async def test_a_short_warning_behind_a_token_is_told_unless_the_gate_says_no(answer, rule):
    _, decision = await decide(f"HEARTBEAT_OK. {FREEZER}", Gate(answer))
    assert (decision.rule, [note.message for note in decision.notes]) == (rule, [FREEZER])


@pytest.mark.parametrize("by_model", [False, True])
@pytest.mark.parametrize("line", ["[SILENT]", "  **[silent]**", "NO_REPLY.", "> HEARTBEAT_OK\r", "<b>NO_REPLY</b>"])
@pytest.mark.parametrize("worth_telling", [False, True])
async def test_a_token_alone_on_a_middle_line_is_removed_and_the_gate_decides(by_model, line, worth_telling):
    gate = Gate({"should_notify": worth_telling})
    text, decision = await decide(f"I looked.\n{line}\nThe door is shut.", gate, by_model=by_model)
    assert (text, decision.rule, decision.notify) == ("I looked.\nThe door is shut.", "gate", worth_telling)


@pytest.mark.parametrize(
    "reply",
    [
        *("[STILL]", "[Silencio]", "**[ТИХО]**", "【無音】", "[keine Antwort]", "[ALARM]", "静默", "[静默] 没有变化"),
        *("一切正常。\n[静默]\n门关着。", "Alles gut.\n[STILL]"),
    ],
)
async def test_the_gate_decides_on_what_may_be_a_translated_token_unless_a_script_wrote_it(reply):
    for worth_telling in (False, True):
        text, decision = await decide(reply, Gate({"should_notify": worth_telling}))
        assert (text, decision.rule, decision.notify) == (reply, "gate", worth_telling)
    assert (await decide(reply, Gate(), by_model=False))[1].rule == "output"


async def test_ack_max_chars_silences_a_short_rest_without_asking():
    gate = Gate()
    assert (await decide("HEARTBEAT_OK All fine.", gate, ack_max_chars=9))[1].rule == "short_ack"
    assert (await decide("All fine.", gate, ack_max_chars=9))[1].notify
    assert gate.prompts == []


@pytest.mark.parametrize(
    "reply",
    [
        "The pump job answered [SILENT] all week, but its sensor is dead.",
        "no_reply@example.org sent the invoice.",
        "The invoice came from billing_no_reply",
        "No reply from the plumber yet.",
        "[ALARM] The pump is dead.",
        "To do:\n- [x] Shut the door\n[21, 22]",
        "报警器处于静默模式已经三天了",
        '{"name": "freezer", "temperature": -4}',
    ],
)
async def test_other_replies_are_delivered_whole(reply):
    _, decision = await decide(reply, Gate())
    assert (decision.rule, decision.notes[0].message) == ("output", reply)


@pytest.mark.parametrize(
    "reply",
    [
        "<think>Is it?\nYes.</think>\n\nGarage is open.",
        "Is it? Yes.</think>Garage is open.",
        "<THINKING>a</THINKING><final>Garage is open.</final>",
        "Garage is open.\n<think>Should I add",
        "[THINK]hm[/THINK]Garage is open.",
        *("<mm:think>hm</mm:think>Garage is open.", "hm</seed:think>Garage is open."),
        "<a-b:reasoning>hm</a-b:reasoning><x:final>Garage is open.</x:final>",
        "<|channel|>analysis<|message|>hm<|end|><|start|>assistant<|channel|>final<|message|>Garage is open.<|return|>",
    ],
)
def test_reasoning_is_removed(reply):
    assert strip_reasoning(reply) == "Garage is open."


def test_a_tag_named_in_a_sentence_is_not_reasoning():
    assert strip_reasoning("The log has <think> in it, and the pump is dead.").endswith("the pump is dead.")


@pytest.mark.parametrize("reply", ["", "  \n", "<think>Let me see, the freezer", "<think>hm</think>"])
async def test_an_empty_reply_is_an_error_that_points_at_thinking(reply):
    with pytest.raises(RunError, match=r"no answer.*thinking"):
        await decide(reply, Gate())


async def test_empty_script_output_is_silent():
    assert (await decide("\n", Gate(), by_model=False))[1].rule == "empty"


@pytest.mark.parametrize(
    "reply",
    [
        '<tool_call>{"name": "read_file", "arguments": {}}</tool_call>',
        '```json\n{"name": "read_file", "arguments": {"path": "x"}}\n```',
        '{"name": "read_file", "arguments": {"path": "cut of',
        '[TOOL_CALLS] read_file{"path": "x"}',
        "* Check the door\n* [x] Check the freezer",
    ],
)
async def test_markup_and_echoes_are_errors(reply):
    with pytest.raises(RunError, match="unusable reply"):
        await decide(reply, Gate(), task="# List\n- Check the door\n- Check the freezer")


async def test_a_reminder_may_come_back_in_its_own_words():
    assert (await decide("Drink water.", Gate(), task="Drink water"))[1].notify


@given(st.lists(st.sampled_from(["HEARTBEAT_OK", "NO_REPLY", "**", " ", "\n", ".", "<b>", "</b>", " leak "])))
def test_words_beside_tokens_are_never_lost(parts):
    reading = read_tokens("".join(parts))
    assert reading.text.count("leak") == parts.count(" leak ")
    assert not (reading.silent and " leak " in parts)


@pytest.mark.parametrize("piece", ["<think>", "</think>", "*", "[", " ", "NO_REPLY ", "<b>"])
def test_long_repetitive_replies_are_read(piece):
    reply = f"{piece * 30_000} leak"
    assert unusable(reply, "x") is None
    assert "leak" in read_tokens(reply).text
    assert strip_reasoning(f"<think>{piece * 30_000}</think>leak").endswith("leak")


@pytest.mark.parametrize(
    "reply",
    ["No reply.", "NO REPLY from the pump.", "All is well. HEARTBEAT OK", '{"door": "open", "action": "NO_REPLY"}'],
)
async def test_what_may_be_a_token_or_a_finding_goes_whole_to_the_gate(reply):
    _, decision = await decide(reply, Gate({"should_notify": True}), ack_max_chars=300)
    assert (decision.rule, decision.notes[0].message) == ("gate", reply)


async def test_a_script_that_prints_no_reply_has_found_something():
    _, decision = await decide("NO REPLY", Gate(), by_model=False)
    assert (decision.rule, decision.notes[0].message) == ("output", "NO REPLY")
