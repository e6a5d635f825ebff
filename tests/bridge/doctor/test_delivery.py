import json
import threading

import paho.mqtt.client
import paho.mqtt.publish
import pytest
from click.testing import CliRunner

from bridge.cli import main
from tests.support import zigbee
from tests.support.brokers import PATIENCE, free_port, refusing_subscriptions


@pytest.fixture
def leak_finding(installation):
    def leak_finding(watch, *, status=0, **sections):
        tasks = [
            {"name": "leak", "priority": "urgent", "watch": {"wet": watch}, "when": "wet"},
            {"name": "bins", "watch": {"full": "bins/full"}, "when": "full"},
        ]
        sections["heartbeat"] = {"tasks": tasks}
        installation.configure("\n".join(f"{key}: {json.dumps(value)}" for key, value in sections.items()))
        done = CliRunner().invoke(main, ["--config", installation.config_path, "doctor", "--json"])
        assert done.exit_code == status, done.output
        [finding] = [each for each in json.loads(done.stdout)["findings"] if each["subject"].startswith("check ")]
        assert finding["subject"] == "check leak"
        return finding

    return leak_finding


def retain(broker, topic, qos, payload='{"water_leak": false}'):
    listener = broker.client(topic)
    paho.mqtt.publish.single(topic, payload, qos, retain=True, hostname="127.0.0.1", port=broker.port)
    listener.wait(f"/{topic}")


def has_session(broker, client_id):
    flags, connected = [], threading.Event()
    client = paho.mqtt.client.Client(paho.mqtt.client.CallbackAPIVersion.VERSION2, client_id, clean_session=False)
    client.on_connect = lambda _, __, answer, *___: (flags.append(answer), connected.set())
    client.connect("127.0.0.1", broker.port)
    client.loop_start()
    assert connected.wait(PATIENCE)
    client.disconnect()
    client.loop_stop()
    return flags[0].session_present


@pytest.mark.parametrize("version", ["3.1.1", "5"])
def test_qos_1_survives_and_the_trial_leaves_no_session(mosquitto, broker, leak_finding, version):
    retain(broker, "zigbee2mqtt/leak", 1)
    finding = leak_finding("zigbee2mqtt/leak", mqtt={"url": broker.url, "version": version})
    assert finding["status"] == "ok"
    assert "queues QoS 1" in finding["message"]
    assert "`persistence true`" in finding["message"]
    assert not has_session(broker, "heartbeat2mqtt-doctor")


def test_a_retained_qos_0_topic_keeps_only_a_lasting_problem(mosquitto, broker, leak_finding):
    retain(broker, "zigbee2mqtt/leak", 0)
    finding = leak_finding("zigbee2mqtt/leak")
    assert finding["status"] == "warning"
    assert "began and ended meanwhile is missed" in finding["message"]
    assert "`qos: 1`" in finding["fix"]
    assert "queue_qos0_messages" in finding["fix"]


@pytest.mark.parametrize(
    ("topic", "setting"),
    [("tele/cellar/SENSOR", "SensorRetain"), ("shellies/flood/sensor/flood", "mqtt_max_qos"), ("cellar/x", "ESPHome")],
)
def test_the_qos_of_a_topic_that_is_not_retained_is_not_known(mosquitto, broker, leak_finding, topic, setting):
    finding = leak_finding(topic)
    assert finding["status"] == "warning"
    assert "not known" in finding["message"]
    assert setting in finding["fix"]


def test_a_broker_that_queues_qos_0_keeps_everything(mosquitto, idle_broker, leak_finding):
    idle_broker.start("allow_anonymous true\nqueue_qos0_messages true")
    finding = leak_finding("tele/cellar/SENSOR")
    assert finding["status"] == "ok"
    assert "queues QoS 0 and 1" in finding["message"]


def test_under_a_wildcard_only_devices_with_the_field_count(mosquitto, broker, leak_finding):
    retain(broker, "zigbee2mqtt/sink", 0)
    retain(broker, "zigbee2mqtt/cellar", 1)
    retain(broker, "zigbee2mqtt/lamp", 0, '{"state": "ON"}')
    message = leak_finding({"topic": "zigbee2mqtt/+", "field": "water_leak"})["message"]
    assert "at which zigbee2mqtt/sink was sent" in message
    assert "Retained at QoS 1: 1 of 2" in message


def test_a_watch_by_type_is_judged_by_the_devices_that_zigbee2mqtt_lists(mosquitto, broker, leak_finding):
    def by_type(**narrowing):
        return leak_finding({"type": "leak"} | narrowing, devices={"zigbee2mqtt": "z2m"})

    assert "lists no device with the type leak" in by_type()["message"]
    devices = [zigbee.device(number, name, zigbee.LEAK) for number, name in enumerate(["sink", "cellar", "attic"], 1)]
    retain(broker, "z2m/bridge/devices", 0, json.dumps([*devices, zigbee.device(9, "hall", zigbee.TEMPERATURE)]))
    retain(broker, "z2m/sink", 0)
    retain(broker, "z2m/cellar", 1)
    finding = by_type()
    assert "at which z2m/sink was sent" in finding["message"]
    assert "Nothing is retained on z2m/attic, so" in finding["message"]
    assert "Home Assistant" not in finding["message"]
    assert "in Zigbee2MQTT, give the device `qos: 1`" in finding["fix"]
    assert by_type(device="cellar")["status"] == "ok"


def test_a_check_is_urgent_also_by_its_heartbeat(installation):
    installation.configure("heartbeat: {priority: urgent, tasks: [{name: leak, watch: {wet: a/b}, when: wet}]}")
    assert "check leak" in CliRunner().invoke(main, ["--config", installation.config_path, "doctor"]).output


def test_a_broker_that_keeps_no_session_is_found(mosquitto, idle_broker, leak_finding):
    idle_broker.start("allow_anonymous true\nuse_username_as_clientid true")
    finding = leak_finding("zigbee2mqtt/leak", mqtt={"url": idle_broker.url, "username": "bridge"})
    assert "kept no test message" in finding["message"]


def test_a_refused_topic_is_named(mosquitto, idle_broker, leak_finding):
    idle_broker.start(refusing_subscriptions(idle_broker, "zigbee2mqtt/leak"))
    assert "refused the subscription to zigbee2mqtt/leak" in leak_finding("zigbee2mqtt/leak")["message"]


def test_with_the_broker_down_nothing_is_known(leak_finding):
    assert "could not be tried" in leak_finding("zigbee2mqtt/leak", status=1)["message"]


def test_the_embedded_broker_keeps_nothing(leak_finding):
    finding = leak_finding("zigbee2mqtt/leak", mqtt={"url": f"embedded://127.0.0.1:{free_port()}"})
    assert finding["status"] == "warning"
    assert "embedded broker stops with the bridge" in finding["message"]


def test_home_assistant_queues_nothing(broker, leak_finding):
    homeassistant = {"url": f"http://127.0.0.1:{free_port()}", "token": "a-token-of-some-length"}
    finding = leak_finding("binary_sensor.leak", homeassistant=homeassistant, status=1)
    assert "misses one that began and ended meanwhile" in finding["message"]
