from itertools import product

from paho.mqtt.client import topic_matches_sub

from bridge.mqtt.subscriptions import Subscription, Subscriptions
from heartbeat.values.topics import covers, overlaps

TOPICS = ["/".join(levels) for depth in range(1, 5) for levels in product("abc", repeat=depth)]
FILTERS = ["#", "+", "a", "a/#", "a/+", "a/b", "+/b", "+/+", "a/+/#", "a/b/#", "b/+/a"]


def matched(topic_filter):
    return {topic for topic in TOPICS if topic_matches_sub(topic_filter, topic)}


def test_covers_and_overlaps_agree_with_matching_every_topic():
    for one, other in product(FILTERS, repeat=2):
        assert covers(one, other) == (matched(one) >= matched(other)), (one, other)
        assert overlaps(one, other) == bool(matched(one) & matched(other)), (one, other)


def test_only_the_widest_filters_are_subscribed():
    subscriptions = Subscriptions()
    for name, qos in [("a/b", 1), ("a/+", 0), ("a/#", 0), ("b", 0)]:
        subscriptions.add(Subscription(name, print, qos))
    assert subscriptions.widest() == {"a/#": 1, "b": 0}
