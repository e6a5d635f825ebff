from hypothesis import given, settings
from hypothesis import strategies as st

from bridge.homeassistant import summaries
from bridge.util.encoding import to_json

MAX_ATTRIBUTE_BYTES = 16384
texts = st.builds(lambda piece, times: piece * times, st.text(min_size=1, max_size=8), st.integers(1, 20_000))


def check(status, message=None, alerts=()):
    state = {"id": "c", "status": status, "message": message, "alerts": list(alerts)}
    return summaries.of_check(state | {"members": 1, "snoozed_until": None, "muted": False}, "normal")


@settings(max_examples=60)
@given(texts)
def test_whatever_the_text_states_and_attributes_fit_home_assistants_limits(text):
    output = summaries.of_output(text)
    alert = check("alert", text, [{"key": text[:200], "message": text}] * 100)
    event = summaries.of_notification(dict.fromkeys(("kind", "message", "title", "to", "key", "tag"), text), "base")
    assert 0 < len(output["summary"]) <= 255
    assert 0 < len(alert["summary"]) <= 255
    assert text.startswith(output["output"].removesuffix("…"))
    for attributes in (output, alert["attributes"], event | {"event_type": "alert"}):
        assert len(to_json(attributes).encode()) < MAX_ATTRIBUTE_BYTES - 1000


def test_an_unknown_check_is_never_shown_as_fine_and_does_not_hide_an_open_alert():
    assert check("ok")["problem"] == "OFF"
    assert check("unknown", "No value")["problem"] is None
    assert check("unknown", "No value", [{"key": None, "message": "Warm"}])["problem"] == "ON"
