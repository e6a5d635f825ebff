import json
from datetime import UTC, datetime, timedelta

from hypothesis import given
from hypothesis import strategies as st

from bridge.agent.turns import MAX_CHARACTERS, MAX_SESSIONS, Sessions

NOW = datetime(2027, 1, 11, tzinfo=UTC)


def exchange(number, calls=0, size=10):
    messages = [{"role": "user", "content": f"question {number}"}]
    for index in range(calls):
        call = {"id": f"{number}-{index}", "function": {"name": "read_file", "arguments": "x" * size}}
        messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": "y" * size})
    return [*messages, {"role": "assistant", "content": f"answer {number} " + "z" * size}]


@given(
    st.lists(st.tuples(st.integers(0, 25), st.sampled_from([1, 900, 30_000])), min_size=1, max_size=12),
    st.integers(2, 40),
)
def test_history_is_bounded_keeps_the_last_turn_and_never_parts_a_call_from_its_answer(turns, max_messages):
    sessions = Sessions({})
    for number, (calls, size) in enumerate(turns):
        sessions.append("main", exchange(number, calls, size), NOW, max_messages)
    messages = sessions.messages("main", max_messages)
    assert len(messages) <= max_messages
    assert len(json.dumps(messages)) <= MAX_CHARACTERS
    assert messages[0]["role"] == "user"
    assert messages[-1]["content"].startswith(f"answer {len(turns) - 1} ")
    called = [call["id"] for message in messages for call in message.get("tool_calls", ())]
    assert called == [message["tool_call_id"] for message in messages if message["role"] == "tool"]


def test_the_session_unused_for_longest_makes_room():
    sessions = Sessions(key_values := {})
    for number, name in enumerate([*range(MAX_SESSIONS), 0, "new"]):
        sessions.append(str(name), exchange(number), NOW + timedelta(seconds=number))
    assert len(key_values) == MAX_SESSIONS
    assert sessions.messages("0")
    assert not sessions.messages("1")
