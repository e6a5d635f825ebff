"""Writes the evidence of a home in the order of time, for whoever studies a violation."""

import math
from datetime import UTC, datetime

from tests.faults.zigbee.evidence import FIELDS, GATEWAY_STATE


def timeline(evidence):
    """Returns a text. Its times are the checker's, and those of the logs."""
    lines = []
    for time, text in sorted(each for each in _events(evidence) if math.isfinite(each[0])):
        moment = datetime.fromtimestamp(evidence.epoch + time, UTC).astimezone()
        lines.append(f"{time:.2f} {moment:%H:%M:%S} {text}\n")
    return "".join(lines)


def _events(evidence):
    for number, round_ in enumerate(evidence.rounds, 1):
        yield round_.began, f"=== round {number}, {round_.fault}"
        yield from round_.steps
        for alarm in round_.alarms:
            yield alarm.began, f"ALARM of {alarm.sensor.names[0]}"
            yield alarm.ended, f"end of the alarm of {alarm.sensor.names[0]}"
        for survey in filter(None, [round_.after_fault, round_.at_rest]):
            for check in survey.checks:
                keys = [each["key"] for each in check["alerts"]]
                if check["priority"] == "urgent":
                    yield survey.time, f"check {check['id']}: {check['status']} {keys} {check['unknown']}"
    for verb, messages in ("published", evidence.published), ("delivered", evidence.delivered):
        for each in messages:
            state = {
                name: each.payload[name] for name in (*FIELDS.values(), "linkquality", "state") if name in each.payload
            }
            if state.keys() & FIELDS.values() or each.topic == GATEWAY_STATE:
                yield each.time, f"  {verb} {each.topic} {state} QoS {each.qos}{', retained' * each.retained}"
    for time, note in evidence.arrivals:
        yield time, f"TOLD {note['priority']} {note['kind']} {note['tag']}: {note['message']!r}"
