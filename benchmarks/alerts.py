"""How soon an alert comes: at rest, while the model hangs, and among many messages."""

import json
from concurrent.futures import ProcessPoolExecutor
from statistics import median

from benchmarks.figures import Figure, percentile
from benchmarks.probe import Probe, in_turns, probe_check
from benchmarks.rig import installation, start_watching, with_checks
from benchmarks.traffic import DEVICES, Traffic, home_checks, play
from benchmarks.usage import Usage
from tests.support.brokers import eventually
from tests.support.model import HANG, ScriptedModel

ALERTS = 100
FLOOD_MESSAGES_A_SECOND, FLOOD_SECONDS = 2000, 10


def measure(options):
    model = ScriptedModel().start()
    model.always(HANG)
    checks = [probe_check(), *home_checks()]
    ask = {"ask": {"schedule": "0 7 29 2 *", "prompt": "What should I wear?"}}
    config = f"models: {json.dumps({'main': model.config()})}\njobs: {json.dumps(ask)}\n{with_checks(checks)}"
    with installation() as home, Probe(home.broker.port) as probe:
        pid = start_watching(home, config)
        delays = [probe.alert_ms() for _ in range(ALERTS)]
        yield Figure("Sensor to alert, median", median(delays), "ms")
        yield Figure("Sensor to alert, p99", percentile(delays, 0.99), "ms")
        if options.baseline:
            yield _against_baseline(probe, options.baseline, with_checks(checks))
        yield from _in_a_flood(home, pid, probe)
        home.broker.client("heartbeat2mqtt/none").publish("bridge/request/job/run", {"id": "ask"})
        eventually(lambda: model.requests)
        delays = [probe.alert_ms() for _ in range(ALERTS // 2)]
        yield Figure("While a model call hangs, median", median(delays), "ms")
    model.stop()


def _against_baseline(probe, command, config):
    with installation(command=command) as home, Probe(home.broker.port) as other:
        start_watching(home, config)
        ours, theirs = map(median, in_turns([probe, other], ALERTS))
    return Figure("The median, against that of the release before", ours / theirs, "times", 1)


def _in_a_flood(home, pid, probe):
    """The probe queues behind the other messages, so a growing backlog would show as a growing delay."""
    usage = Usage(pid)
    with ProcessPoolExecutor(1) as pool:
        delays = probe.alerts_ms_until(pool.submit(_flood, home.broker.port))
    name = f"Among {FLOOD_MESSAGES_A_SECOND:,} messages a second"
    yield Figure(f"{name}, median", median(delays), "ms")
    yield Figure(f"{name}, longest", max(delays), "ms")
    yield Figure(f"{name}, share of a core", 100 * usage.cpu_seconds() / FLOOD_SECONDS, "%")


def _flood(port):
    speed = FLOOD_MESSAGES_A_SECOND * 60 / DEVICES
    play(port, Traffic().over(FLOOD_SECONDS * speed), speed)
