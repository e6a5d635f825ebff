"""Checks on the bare engine: no bridge, no broker, and a time that the test sets."""

import json
from dataclasses import replace
from datetime import UTC, datetime

from bridge.config.checks import CHECK
from bridge.config.document import read_yaml
from cron.duration import parse_duration
from heartbeat.check import history_needed
from heartbeat.events import Finding
from heartbeat.rule_runner import RuleRunner
from heartbeat.values.reading import Source
from tests.support.values import FedValues

START = datetime(2027, 1, 11, 12, tzinfo=UTC)


def read_check(keys, name="c"):
    return replace(CHECK(read_yaml(f"{{name: {name}, {keys}}}", "check")), deliver=("me",))


class Rules:
    def __init__(self, *checks):
        self.now = START
        self.values = FedValues()
        self.runner = RuleRunner(self.values)
        self.updates = []
        self.define(*checks)

    def define(self, *checks):
        self.values.want([watch for check in checks for watch in check.watch.values()])
        self.values.keep_history(history_needed(checks), self.now)
        self.updates += self.runner.define(checks, self.runner.states, self.now)
        for check in checks:
            self.runner.wake(check.id, self.now)
        self.wait("0")

    def hear(self, topic, payload, retained=False):
        payload = (payload if isinstance(payload, str) else json.dumps(payload)).encode()
        self.updates += self.runner.before_change(Source("topic", topic), self.now)
        self.take(self.values.put_message(topic, payload, self.now, retained=retained))

    def take(self, changes):
        self.updates += self.runner.take_changes(changes, self.now)
        self.wait("0")

    def apply(self, input, check="c"):
        self.updates += self.runner.apply(check, input, self.now)
        self.wait("0")

    def mute(self, mute):
        self.updates += self.runner.set_mute(mute, self.now)
        self.wait("0")

    def wait(self, length):
        end = self.now + (parse_duration(length) if isinstance(length, str) else length)
        while (wake := self.runner.next_wake) and wake <= end:
            self.now = max(self.now, wake)
            self.updates += self.runner.take_wakes(self.now)
            assert self.runner.next_wake != wake or wake == self.now, "a wake in the past would spin"
        self.now = end

    def state(self, check="c"):
        return self.runner.states[check]

    def events(self, kind):
        return [(update.time, event) for update in self.updates for event in update.events if isinstance(event, kind)]

    @property
    def notes(self):
        return [finding.note for _, finding in self.events(Finding) if finding.note]

    @property
    def told(self):
        """Such as "10 alert z/a": the minute, the kind, and the key or keys."""
        return [
            " ".join(filter(None, (f"{(time - START).total_seconds() / 60:g}", note.kind, *(note.keys or [note.key]))))
            for time, finding in self.events(Finding)
            if (note := finding.note)
        ]
