import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from heartbeat.devices.zigbee2mqtt import entries

VALUES = st.recursive(
    st.none() | st.integers(-9999, 9999) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


@settings(max_examples=60)
@given(st.lists(VALUES), st.sampled_from([None, 20]), st.sampled_from(["utf-8", "utf-8-sig"]))
def test_it_reads_what_json_reads(values, indent, encoding):
    assert list(entries(json.dumps(values, ensure_ascii=False, indent=indent).encode(encoding))) == values


@pytest.mark.parametrize("end", ["", ', {"a": ', ", nonsense]", "," + "[" * 100_000], ids=range(4))
def test_a_broken_list_names_the_place(end):
    with pytest.raises(ValueError, match=r"broken after character 10\d$"):
        list(entries(f'["{"x" * 100}"{end}'.encode()))
