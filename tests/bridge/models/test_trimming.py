import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.models.errors import ModelError
from bridge.models.messages import data_message
from bridge.models.trimming import estimate_prompt, estimate_tokens, fit

RULES = {"role": "system", "content": "Never unlock a door."}
READINGS = "\n".join(f"sensor_{number}: {number * 1.37:.2f}" for number in range(1200))


def exchange(number, output="shut"):
    used = {"id": f"c{number}", "type": "function", "function": {"name": "read", "arguments": "{}"}}
    return [
        {"role": "user", "content": f"Question {number}"},
        {"role": "assistant", "content": "", "tool_calls": [used]},
        {"role": "tool", "tool_call_id": f"c{number}", "content": output},
    ]


async def test_data_beyond_the_context_is_trimmed_visibly_and_the_instructions_stay(ask, model):
    assert estimate_tokens(READINGS) > 15_000
    ask.configure(context=4096)
    model.reply("Fine.")
    await ask([RULES, data_message("user", "Judge these.\n<data>\n", READINGS, "\n</data>\nBe brief.")])
    sent = model.requests[0].text
    assert 2500 < estimate_tokens(sent) <= 3072
    assert sent.startswith("Never unlock a door.\nJudge these.\n<data>\nsensor_0")
    assert sent.endswith("\n</data>\nBe brief.")
    assert "characters are missing here" in sent
    assert "data was shortened" in ask.warnings[0]


async def test_instructions_that_cannot_fit_are_an_error_and_nothing_is_sent(ask, model):
    ask.configure(context=4096)
    with pytest.raises(ModelError, match=r"instructions and tools alone need about .* room for 3,072"):
        await ask(READINGS)
    assert not model.requests


def test_one_huge_value_does_not_push_out_the_others():
    data = f"log = {'word ' * 9000}\nfreezer = -4\nmap = {'7,' * 9000}\ndoor = open"
    (message,), _ = fit([data_message("user", "Judge.\n", data)], (), 1000)
    assert "\nfreezer = -4\n" in message["content"]
    assert message["content"].endswith("\ndoor = open")


def test_old_history_goes_before_any_data():
    newest = exchange(9, "word " * 300)
    messages, warning = fit([RULES, *exchange(1, "word " * 300), *exchange(2), *newest], (), 450)
    assert messages == [RULES, *exchange(2), *newest]
    assert warning.endswith("3 earlier messages were left out.")


@given(st.lists(st.integers(0, 600), min_size=1, max_size=6), st.integers(200, 1500))
def test_what_is_left_fits_and_keeps_each_call_with_its_output(sizes, limit):
    whole = [RULES, *(each for number, size in enumerate(sizes) for each in exchange(number, "word\n" * size))]
    messages, warning = fit(whole, (), limit)
    assert estimate_prompt(messages) <= limit
    assert (warning is None) == (messages == whole)
    assert [messages[0], messages[-3]] == [RULES, whole[-3]]
    assert [message["role"] for message in messages[1:]] == ["user", "assistant", "tool"] * (len(messages) // 3)
