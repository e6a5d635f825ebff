from bridge.agent.tools import mqtt
from tests.support.model import call, calls


def read(*topics):
    return calls(*(call("mqtt_read", topic=topic) for topic in topics))


async def test_reads_what_was_heard_with_its_age_and_what_is_retained(house, home, broker):
    broker.client("none").publish("/z2m/door", "closed", retain=True)
    await house.start(allow={"read": ["z2m/#"]})
    await home.publish("z2m/freezer", {"temperature": -18})
    await home.advance("3d")
    await house.run(read("z2m/+", "z2m/attic"), "Fine.")
    assert house.outputs[0].splitlines() == [
        "z2m/door (retained, of unknown age, first seen 3d ago): closed",
        'z2m/freezer (heard 3d ago): {"temperature": -18}',
    ]
    assert house.outputs[1].startswith("Error: nothing has been heard on z2m/attic")


async def test_what_is_kept_is_bounded_and_says_so(house, home, monkeypatch):
    monkeypatch.setattr(mqtt, "MAX_TOPICS", 2)
    await house.start(allow={"read": ["z2m/#"]})
    for name in "abc":
        await home.publish(f"z2m/{name}", name * 50_000)
    await house.run(read("z2m/#"), "Fine.")
    notice, *lines = house.outputs[0].splitlines()
    assert "some may be missing" in notice
    assert [line.endswith("[cut: it has 50000 bytes]") for line in lines] == [True, True]


async def test_a_bad_topic_is_an_error_and_the_connection_lives(house, home):
    await house.start(allow={"read": ["z2m/#"], "publish": ["z2m/#"]})
    attempts = [call("mqtt_publish", topic=topic, payload="x") for topic in ("z2m/+", "z2m/\0", "", 5)]
    result = await house.run(calls(*attempts, read("z2m/#/a")), "Fine.")
    assert [each["status"] for each in result["tools"]] == ["failed"] * 5
    assert home.core.broker.client


async def test_without_the_broker_nothing_is_read_or_queued(house, home, broker):
    await house.start(allow={"read": ["z2m/#"], "publish": ["z2m/#"]})
    await home.publish("z2m/door", "closed")
    broker.stop()
    await home.until(lambda: home.core.broker.client is None)
    await house.run(calls(read("z2m/door"), call("mqtt_publish", topic="z2m/fan", payload="ON")), "Fine.")
    assert ["not connected" in output for output in house.outputs] == [True, True]


async def test_an_old_retained_message_does_not_replace_what_was_heard_live(house, home):
    await house.start(allow={"read": ["z2m/#"]})
    await home.publish("z2m/door", "closed", retain=True)
    await home.publish("z2m/door", "open")
    await house.run(read("z2m/attic", "z2m/door"), "Fine.")
    assert house.outputs[1].endswith(": open")


async def test_discovery_topics_do_not_push_out_those_that_can_be_read(house, home, monkeypatch):
    monkeypatch.setattr(mqtt, "MAX_TOPICS", 2)
    await house.start(allow={"read": ["#"]})
    await home.publish("z2m/door", "open")
    for name in "abc":
        await home.publish(f"homeassistant/sensor/{name}/config", "{}")
    await house.run(read("z2m/door"), "Fine.")
    assert house.outputs == ["z2m/door (heard 1s ago): open"]
