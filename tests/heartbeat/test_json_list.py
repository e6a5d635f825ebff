import json
import tracemalloc
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from heartbeat.devices import zigbee2mqtt
from heartbeat.devices.zigbee2mqtt import entries

VALUES = st.recursive(
    st.none() | st.integers(-9999, 9999) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


@settings(max_examples=60)
@given(st.lists(VALUES), st.sampled_from([None, 20]), st.sampled_from(["utf-8", "utf-8-sig"]), st.integers(1, 200))
def test_it_reads_what_json_reads(values, indent, encoding, window):
    with patch.object(zigbee2mqtt, "WINDOW_CHARS", window):
        assert list(entries(json.dumps(values, ensure_ascii=False, indent=indent).encode(encoding))) == values


def test_a_long_list_is_not_held_a_second_time():
    payload = json.dumps([{"name": "🔥 °C", "exposes": "x" * 8000}] * 1000, ensure_ascii=False).encode()
    tracemalloc.start()
    try:
        assert sum(1 for _ in entries(payload)) == 1000
        assert tracemalloc.get_traced_memory()[1] < len(payload) / 3
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("end", ["", ', {"a": ', ", nonsense]", "," + "[" * 100_000], ids=range(4))
def test_a_broken_list_names_the_place(end):
    with pytest.raises(ValueError, match=r"broken after character 10\d$"):
        list(entries(f'["{"x" * 100}"{end}'.encode()))
