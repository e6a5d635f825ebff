import pytest

from bridge.mqtt.queue_monitor import PacketIds


def skipping(packet_ids, matching_filters=1):
    """A negative id stands for a message that is sent again."""
    ids, found = PacketIds(), []
    for packet_id in packet_ids:
        if ids.skips(abs(packet_id)):
            found.append(packet_id)
        ids.note(abs(packet_id), matching_filters, sent_before=packet_id < 0)
    return found


@pytest.mark.parametrize(
    ("packet_ids", "found"),
    [
        ([700, 701, 702], []),
        ([1, 2, 4, 5, 900], [4, 900]),
        ([65534, 65535, 1, 2], []),
        ([65534, 1], [1]),
        ([1, 2, 63000], [63000]),
        ([1, 2, -63000, 63001], [-63000]),
        ([5, 6, 7, -6, -7, 8, 10], [10]),
        ([1, 1, 2, 1, 5], []),
        ([1, 2, 3, 1, 2, 9], []),
    ],
)
def test_only_a_step_forward_of_a_broker_that_counts_up_is_a_skip(packet_ids, found):
    assert skipping(packet_ids) == found


def test_each_matching_filter_may_use_up_an_id():
    assert skipping([1, 3, 4, 7], matching_filters=2) == [7]
