"""Each fault is a context: it begins, the user's requests and perhaps a kill meet it, and it ends."""

import json
import signal
from contextlib import contextmanager

from tests.support.brokers import eventually
from tests.support.model import HANG, call, error, raw, say

HOUR = 3600
NONSENSE = [
    raw("<html><h1>Bad gateway</h1></html>"),
    raw('{"choices": [{"message": {"content": "Cut of'),
    raw(""),
    raw([]),
    raw({"choices": []}),
    raw({"choices": [{"message": {"content": 7, "tool_calls": "none"}}], "usage": {"prompt_tokens": "many"}}),
    raw({"choices": [{"message": {"tool_calls": [{"function": None}]}}]}),
    error(500),
    error(429),
    say(""),
    say("<think>and never stops", finish="length"),
    say("\x00\ud83d {{ 7 * 7 }} %s"),
    say("la " * 100_000),
    call("no_such_tool"),
    call("mqtt_publish", '{"topic": '),
    call("mqtt_publish", topic="not/allowed", payload="x"),
]


@contextmanager
def kill(campaign):
    yield
    for _ in range(campaign.random.choice([1, 1, 2])):  # the second one meets the start, or the recovery
        campaign.kill()
        campaign.pause(0, 1)


@contextmanager
def sigterm(campaign):
    yield
    campaign.recover()
    campaign.pause(0, 1)
    campaign.process.stop(signal.SIGTERM)


@contextmanager
def broker_restart(campaign):
    campaign.user.send()
    campaign.broker.stop()
    yield
    campaign.pause(2, 2.5)
    campaign.broker.start(persistent=True)


@contextmanager
def broker_loses_all(campaign):
    campaign.user.send()
    campaign.await_busy_moment()
    campaign.broker.process.kill()
    campaign.broker.stop()
    (campaign.broker.folder / "mosquitto.db").unlink(missing_ok=True)
    yield
    campaign.pause(0, 1.5)
    campaign.broker.start(persistent=True)


@contextmanager
def _silence(campaign, both_ways):
    before = len(campaign.wire.links)
    campaign.wire.go_silent(up=both_ways)
    yield
    eventually(lambda: len(campaign.wire.links) > before, "the bridge to give up a silent connection")


def silent_connection(campaign):
    return _silence(campaign, both_ways=True)


def lost_acknowledgements(campaign):
    return _silence(campaign, both_ways=False)


@contextmanager
def _while_full(campaign):
    """No kill falls into it: what the bridge holds only in memory would be lost, and its results would come twice."""
    campaign.disk.fill()
    campaign.process.feel_disk()
    yield
    campaign.disk.free()
    campaign.process.feel_disk()
    campaign.await_disk()


@contextmanager
def full_disk(campaign):
    campaign.process.stop(signal.SIGTERM)
    with _while_full(campaign):
        campaign.await_bridge()
        campaign.user.send()
        campaign.await_message(lambda packet: packet.topic == "job/every-message/result", "a slot on a full disk")
    yield


@contextmanager
def briefly_full_disk(campaign):
    campaign.user.send()
    campaign.pause(0, 0.02)
    with _while_full(campaign):
        campaign.pause(0, 1)
    yield


@contextmanager
def clock_forward(campaign):
    campaign.clock.jump(campaign.random.choice([5, 90, 2 * HOUR, 72 * HOUR]))
    yield


@contextmanager
def clock_back(campaign):
    campaign.clock.jump(-campaign.random.randint(2, 4))
    yield


@contextmanager
def clock_back_and_forth(campaign):
    step = campaign.random.choice([60, 2 * HOUR, 5 * HOUR, 400 * 24 * HOUR])
    campaign.clock.jump(-step)
    yield
    campaign.pause(0, 2.5)
    campaign.recover()  # a transaction is remembered for ten minutes, so none may be open across the step
    campaign.clock.jump(step)


@contextmanager
def _model_fault(campaign, reply, requests):
    campaign.model_fault = reply
    yield
    campaign.recover()
    before = len(campaign.model.requests)  # those before a kill do not count
    eventually(lambda: len(campaign.model.requests) >= before + requests, "a model request", timeout=120)
    campaign.model_fault = None


@contextmanager
def model_hangs(campaign):
    with _model_fault(campaign, lambda: HANG, 1):
        yield
        campaign.recover()
        campaign.await_message(lambda packet: "timed out" in str(packet.payload.get("error")), "a timeout")
    campaign.model.release()


def model_talks_nonsense(campaign):
    replies = campaign.random.choices(NONSENSE, k=100)
    return _model_fault(campaign, lambda: replies[len(campaign.model.requests) % len(replies)], 3)


def _save_slowly(campaign, path, text):
    """In place, and in two writes, so that the bridge may see an empty file and half of one."""
    with path.open("w") as file:
        for half in text[: len(text) // 2], text[len(text) // 2 :]:
            campaign.pause(0, 0.8)
            file.write(half)
            file.flush()


@contextmanager
def config_save(campaign):
    campaign.user.send()
    job_id = campaign.user.add_to_config()
    if campaign.random.random() < 0.4:  # the bridge then starts afresh within its process
        campaign.user.keepalive = 3 - campaign.user.keepalive
    _save_slowly(campaign, campaign.folder / "config.yaml", campaign.config())
    yield
    eventually(lambda: job_id in campaign.list_jobs(), "the saved config to take effect")


@contextmanager
def job_file_save(campaign):
    job_id, definition = campaign.user.one_shot_file()
    for each, keys in (job_id, definition), ("every-script", campaign.evidence.definitions["every-script"]):
        _save_slowly(campaign, campaign.jobs_dir / f"{each}.yaml", json.dumps(keys))
    yield


FAULTS = [
    kill,
    sigterm,
    broker_restart,
    broker_loses_all,
    silent_connection,
    lost_acknowledgements,
    full_disk,
    briefly_full_disk,
    clock_forward,
    clock_back,
    clock_back_and_forth,
    model_hangs,
    model_talks_nonsense,
    config_save,
    job_file_save,
]


def plan(random, rounds):
    """Each fault once in any order, and then further kills; and so on."""
    planned = []
    while len(planned) < rounds:
        planned += [*random.sample(FAULTS, len(FAULTS)), kill, kill, kill]
    return planned[:rounds]
