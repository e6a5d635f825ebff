"""The live bridge and a replay of the same readings tell the same things at the same times."""

import json
import random
from datetime import timedelta

import pytest

from bridge.backtest.plan import Plan
from cron.clock import iso
from heartbeat.replay import RecordedMessage, Recording

CONFIG = """
heartbeat:
  every: 20m
  tasks:
    - {name: warm, watch: {t: {topic: z/freezer, field: t}}, when: t > 5, for: 7m, remind: 15m}
    - {name: damp, watch: {h: home/humidity}, when: h > 6, clear_when: h < 3}
    - {name: washer, watch: {w: home/power}, arm_when: w > 7, when: w < 3, for: 4m}
    - {name: leak, watch: {all: {topic: z/+, field: leak, stale_after: 25m}}, for_each: all, when: value, remind: 20m}
    - {name: stale, watch: {t: {topic: z/freezer, field: t, stale_after: 10m}}, when: t > 8}
    - {name: silent, watch: {h: home/humidity}, when: age(h) > 900}
    - {name: hours, watch: {w: home/power}, when: w > 4, for: 2m, remind: 10m, active_hours: "13:00-16:00"}
    - {name: mean, watch: {w: home/power}, when: "avg(w, '30m') > 5", clear_for: 5m}
    - {name: grouped, watch: {all: {topic: z/+, field: leak}}, for_each: all, when: value, group: 20m, unless: damp}
    - {name: each, watch: {w: home/power}, when: w > 6, tell: each}
"""
SPAN = timedelta(hours=8)


def seeded_messages(seed, start):
    chance, time = random.Random(seed), start
    payloads = {
        "z/freezer": lambda: json.dumps({"t": chance.randrange(10)}),
        "home/humidity": lambda: chance.choice([*"0123456789", "unavailable"]),
        "home/power": lambda: str(chance.randrange(10)),
        "z/sink": lambda: json.dumps({"leak": chance.random() < 0.4}),
        "z/cellar": lambda: chance.choice(['{"leak": true}', '{"leak": false}', '{"battery": 80}']),
    }
    while (time := time + timedelta(seconds=4500 if chance.random() < 0.012 else chance.randrange(240))) < start + SPAN:
        topic = chance.choice(list(payloads))
        yield RecordedMessage(time, topic, payloads[topic]().encode())


@pytest.mark.parametrize("seed", range(3))
async def test_they_tell_the_same(home, seed):
    await home.start(CONFIG)
    await home.core.broker.until_subscribed()
    start, config = home.clock.now(), home.core.config
    messages = list(seeded_messages(seed, start))
    for message in messages:
        await home.advance(message.time - home.clock.now())
        await home.publish(message.topic, message.payload.decode())
    await home.advance(start + SPAN - home.clock.now())

    checks = list(home.features.checks.registry.checks.values())
    results = Plan(checks, {}, config).run(Recording(start, start + SPAN, messages)).results
    for result in results:
        live = home.notifications(check=result.check.id)
        replayed = [(iso(n.time, config.timezone), n.kind, n.key, n.message) for n in result.notifications]
        assert replayed == [(n["time"], n["kind"], n["key"] or "", n["message"]) for n in live], result.check.id
        assert result.alerts or result.notices, f"these readings do not test {result.check.id}"
    assert {n["kind"] for n in home.notifications()} >= {"alert", "reminder", "resolved", "failure", "recovery"}
