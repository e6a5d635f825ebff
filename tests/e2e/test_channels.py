"""Channels as a user meets them: the real process, its commands and its topics."""

import signal

import pytest

from tests.support.brokers import eventually
from tests.support.model import call
from tests.support.receivers import HANG, Receiver, deliveries_settle, pass_time, say

TOKEN = "Zq81secretOfTheHook"


@pytest.fixture
def receiver():
    with Receiver() as server:
        yield server


def test_a_hung_library_holds_up_neither_another_channel_nor_a_stop_and_loses_nothing(installation, broker, receiver):
    receiver.script.append(HANG)
    installation.start(f"""
        channels:
          stuck: {{url: 'json://{receiver.address}', timeout: 10m}}
        jobs:
          bins: {{schedule: '@yearly', message: Bins, deliver: [stuck, local]}}
    """)
    installation.run("job", "run", "bins")
    installation.wait_for_log("to the channel local")
    eventually(lambda: receiver.requests)
    assert installation.stop(signal.SIGTERM) == 0
    [run] = installation.json("job", "history", "bins")["runs"]
    assert (run["status"], [each["status"] for each in run["deliveries"]]) == ("ok", ["pending", "delivered"])

    installation.start()
    installation.wait_for_log("to the channel stuck")
    assert receiver.taken() == ["Bins"]


def test_a_killed_bridge_delivers_after_its_restart_with_the_same_key(installation, receiver):
    receiver.script.append(HANG)
    config = f"""
        channels: {{default: {{webhook: '{receiver.url}'}}}}
        jobs: {{bins: {{schedule: '@yearly', message: Bins}}}}
    """
    installation.configure(config)
    installation.run("job", "run", "bins")
    installation.start(wait=False)  # and with no broker
    eventually(lambda: receiver.requests)
    installation.kill()
    installation.start(wait=False).wait_for_log("Delivered notification")
    first, second = (request.headers["Idempotency-Key"] for request in receiver.requests)
    assert first == second


def test_tokens_stay_out_of_the_log_the_topics_the_history_and_the_doctor(installation, broker, receiver):
    receiver.status, listener = 401, broker.client()
    installation.start(f"""
        channels:
          chat: {{url: 'mmost://{receiver.address}/{TOKEN}', give_up_after: 1s}}
          hook: {{webhook: '{receiver.url}/{TOKEN}', give_up_after: 1s}}
          typo: {{url: 'tgram://{TOKEN}'}}
        jobs:
          bins: {{schedule: '@yearly', message: Bins, deliver: [chat, hook, typo]}}
    """)
    installation.run("job", "run", "bins")
    listener.wait("notify/default", 3, kind="failure")
    doctor = installation.run("doctor", "--send-test", status=1).stdout
    history = installation.json("job", "history", "bins")
    assert (history["runs"][0]["delivery"], doctor.count("401")) == ("failed", 2)
    assert TOKEN not in str([installation.log, listener.heard, history, doctor])
    assert installation.run("doctor", status=1).stdout.count("401") == 2  # from the bridge's problems


async def test_origin_last_lists_and_wrap_reach_a_built_in_channel(home, receiver, model):

    await home.start(f"""
        models: {{main: {{base_url: '{model.url}', model: m}}}}
        channels: {{hook: {{webhook: '{receiver.url}', to: owner, allow_from: [ann, bob]}}}}
    """)
    model.reply(call("cron", action="add", schedule="in 10m", message="Tea"), "Will do.", "Hello, Bob.")
    for chat in ("ann", "bob", "stranger"):
        await home.publish("heartbeat2mqtt/chat/hook", {"text": "Hi", "chat": chat})
        await deliveries_settle(home)
    await pass_time(home, "10m")
    await say(home, "Bins", ["last", "hook", "hook:bob"], wrap=True, id="bins", name="The bins")
    wrapped = "The bins\n\nBins\n\nSent by the scheduled job bins."
    assert list(zip(receiver.taken("to"), receiver.taken(), strict=True)) == [
        ("ann", "Will do."),
        ("bob", "Hello, Bob."),
        ("ann", "Tea"),
        ("bob", wrapped),
        ("owner", wrapped),
    ]


def test_the_doctors_test_message_is_in_the_language_of_the_home(installation, broker, receiver):
    installation.configure(f"language: de\nchannels: {{default: {{webhook: '{receiver.url}'}}}}")
    installation.run("doctor", "--send-test")
    assert receiver.taken() == ["Dies ist eine Testnachricht von heartbeat2mqtt."]
