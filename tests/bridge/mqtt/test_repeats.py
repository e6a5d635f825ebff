"""A broker sends a message again if its acknowledgement was lost."""

import pytest

from bridge.mqtt.message import Message
from bridge.mqtt.session import SessionRecord
from tests.faults.evidence import Evidence
from tests.faults.wire import Wire, Witness

CONFIG = """
mqtt: {url: '%s', version: '%s'}
heartbeat: {tasks: [{name: leak, watch: {wet: sensor/leak}, when: wet == 1, message: Water}]}
"""


@pytest.mark.parametrize("version", ["3.1.1", "5"])
async def test_a_brief_alert_is_told_once_though_its_messages_come_twice(mosquitto, home, broker, version):
    wire, sensor = Wire(broker.port, lambda: Witness(Evidence())), broker.client("none")
    await home.start(CONFIG % (wire.url, version))
    await home.core.broker.until_subscribed()
    wire.go_silent(down=False)
    sensor.publish("/sensor/leak", "1")
    sensor.publish("/sensor/leak", "0")
    await home.until(lambda: home.notifications(kind="resolved"))
    await home.restart()
    await home.publish("sensor/leak", "0")
    assert [each["kind"] for each in home.notifications()] == ["alert", "resolved"]
    await home.publish("sensor/leak", "1")
    assert len(home.notifications(kind="alert")) == 2
    await home.stop()
    wire.close()


def is_new(session, packet_id, topic, payload, *, sent_before):
    return not session.is_repeat(Message(topic, payload, False, 1, packet_id, sent_before))


def test_only_the_very_message_that_was_handled_and_stored_is_a_repeat():
    store = {}
    first = SessionRecord(store, "key", "echo")
    assert is_new(first, 1, "leak", b"1", sent_before=False)
    first.save_handled()
    assert is_new(first, 2, "leak", b"0", sent_before=False)

    second = SessionRecord(store, "key", "echo")
    assert not is_new(second, 1, "leak", b"1", sent_before=True)
    assert is_new(second, 2, "leak", b"0", sent_before=True)
    assert is_new(second, 3, "leak", b"1", sent_before=True)
    assert is_new(second, 1, "smoke", b"1", sent_before=True)
    assert is_new(second, 1, "leak", b"1", sent_before=False)
    second.note_answer(resumed=False)
    assert is_new(SessionRecord(store, "key", "echo"), 1, "leak", b"1", sent_before=True)
