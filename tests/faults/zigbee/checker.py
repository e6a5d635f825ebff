"""Holds what the owner was told to what Zigbee2MQTT heard. It imports nothing of the bridge."""

import math
from collections import Counter

from tests.faults.checker import unclean_exits
from tests.faults.evidence import seconds
from tests.faults.sensing.checker import Violation
from tests.faults.zigbee.evidence import FIELDS

TOLD = "told"
STILL_OPEN = "covered by an alert that was still open"
BLINDNESS_TOLD_AFTER = "not kept by the broker, and the blindness was told afterwards"
BLINDNESS_TOLD_BEFORE = "not kept by the broker, while the blindness had been told"
FORGOTTEN = "not kept, that lasted with no check in doubt, since Zigbee2MQTT forgot them in a kill"
UNLISTED = "not kept, that lasted with no check in doubt, since Zigbee2MQTT had not listed the new device"

# An all-clear that was decided this soon after a new alarm may have crossed it on the way.
CROSSING_SECONDS = 1
# A bridge that is ended this soon after it got a message at QoS 0 may not have read it.
READING_SECONDS = 2
_FALLBACK = "unwatched-"
_LASTING_PROBLEMS = ("problem.broker", "problem.broker-unstable", "problem.zigbee2mqtt:zigbee2mqtt")
_PROBLEMS = (*_LASTING_PROBLEMS, "problem.gap")


class Audit:
    """`violations` are the broken promises. `outcomes` counts the alarms by what became of them."""

    def __init__(self, evidence, rounds=None):
        self._evidence = evidence
        self.violations = [Violation("exits", text) for text in unclean_exits(evidence.exits)]
        self.outcomes = Counter()
        firsts = {}
        for arrival in evidence.arrivals[:]:
            firsts.setdefault(arrival.payload["id"], arrival)
        self.arrivals = list(firsts.values())
        for round_ in rounds or evidence.rounds:
            self._round = round_
            for alarm in round_.alarms:
                self._judge_alarm(alarm)
                self._judge_status(alarm)
            for sensor in round_.departures:
                self._judge_departure(sensor)
            for arrival in self._between(-math.inf if round_ is evidence.rounds[0] else round_.began, round_.ended):
                self._judge_notification(arrival)
            self._judge_rest()

    def _fail(self, promise, text):
        number = self._evidence.rounds.index(self._round) + 1
        self.violations.append(Violation(promise, f"in round {number}, of {self._round.fault}, {text}"))

    def _between(self, start, end):
        return [each for each in self.arrivals if start <= each.time < end]

    def _judge_alarm(self, alarm):
        later = self._between(alarm.began, self._round.ended)
        if any(_tells_alarm(each.payload, alarm.sensor) for each in later):
            self.outcomes[TOLD] += 1
        elif self._was_still_open(alarm):
            self.outcomes[STILL_OPEN] += 1
        elif proof := self._proof_of_keeping(alarm):
            self._fail("untold", f"{_describe(alarm)} was not told, though {proof}")
        elif not (outcome := self._blindness(alarm)):
            self._fail("untold", f"{_describe(alarm)} was lost, and no blindness was told")
        elif any(each.qos == 0 for each in self._copies(alarm)) and alarm.sensor.paired < self._round.began:
            self._fail("not kept", f"{_describe(alarm)} was lost at QoS 0, which the bridge has had time to change")
        else:
            self.outcomes[outcome] += 1

    def _was_still_open(self, alarm):
        """Says whether the owner, told of an earlier alarm, heard of no end until this one was over too."""
        sensor, last = alarm.sensor, None
        for arrival in self._between(-math.inf, min(alarm.ended, sensor.removed, self._round.ended)):
            if _tells_alarm(arrival.payload, sensor) or _tells_end(arrival.payload, sensor):
                last = arrival
        if last is None or _tells_end(last.payload, sensor):
            return False
        return last.time >= self._round.began or _is_fallback(last.payload["check"])

    def _copies(self, alarm):
        """Returns each message in which the alarm reached the broker, be it from Zigbee2MQTT's cache."""
        states = self._states(alarm, self._evidence.published)
        return [each for each in states if each.payload == alarm.payload or _repeats(each, alarm)]

    def _states(self, alarm, messages):
        """Returns those about the alarm's sensor, from the alarm to the end of the round."""
        topics = alarm.sensor.topics
        return [each for each in messages[:] if alarm.began <= each.time < self._round.ended and each.topic in topics]

    def _proof_of_keeping(self, alarm):
        """Says why no blindness can excuse the alarm. Returns None if it may have been lost on its way."""
        copies, wipes, survey = self._copies(alarm), self._round.wipes, self._round.after_fault
        payloads = [alarm.payload, *(each.payload for each in copies)]
        for message in self._states(alarm, self._evidence.delivered):
            was_cut_off = any(abs(stop - message.time) < READING_SECONDS for stop in self._evidence.stops)
            if message.payload in payloads and (message.qos or not was_cut_off):
                return "the bridge received it"
        if not wipes and any(each.qos for each in copies):
            return "the broker queued it"
        still_there = any(each.retained and all(wipe < each.time for wipe in wipes) for each in copies)
        if still_there and survey and _lasts(alarm, survey.time) and not self._was_forgotten(alarm):
            return "the broker retains it"
        return None

    def _was_forgotten(self, alarm):
        """Says whether Zigbee2MQTT called the sensor well during the alarm, as its old cache does after a kill."""
        states = [each.payload for each in self._states(alarm, self._evidence.published) if each.time < alarm.ended]
        return bool(states) and states[-1].get(FIELDS[alarm.sensor.kind]) is False and "linkquality" not in states[-1]

    def _blindness(self, alarm):
        sensor = alarm.sensor
        for arrival in self._between(alarm.began, self._round.ended):
            note = arrival.payload
            if _tells_doubt(note, sensor) or (note["kind"] == "failure" and note["tag"] in _PROBLEMS):
                return BLINDNESS_TOLD_AFTER
        problems, in_doubt = set(), False
        for arrival in self._between(-math.inf, alarm.began):
            note = arrival.payload
            if note["tag"] in _LASTING_PROBLEMS:
                (problems.add if note["kind"] == "failure" else problems.discard)(note["tag"])
            elif _is_about(note, sensor):
                # All sensors have reported before a round, which ends each doubt.
                in_doubt = _tells_doubt(note, sensor) and arrival.time >= self._round.began
        return BLINDNESS_TOLD_BEFORE if problems or in_doubt else None

    def _judge_status(self, alarm):
        survey = self._round.after_fault
        if not survey or not _lasts(alarm, survey.time):
            return
        check = _check_of(alarm.sensor, survey)
        if check and _is_troubled(check, alarm.sensor):
            return
        is_excused = not self._proof_of_keeping(alarm) and self._blindness(alarm)
        if is_excused and self._was_forgotten(alarm):
            self.outcomes[FORGOTTEN] += 1
        elif is_excused and self._round.lists_are_stale and alarm.sensor.paired > self._round.began:
            self.outcomes[UNLISTED] += 1
        else:
            self._fail("false ok", f"no check found anything wrong during {_describe(alarm)}")

    def _judge_departure(self, sensor):
        notes = [each.payload for each in self._between(self._round.began, self._round.ended)]
        notes = [each for each in notes if each["kind"] in ("alert", "failure", "notice") and _is_about(each, sensor)]
        if all(_tells_alarm(each, sensor) for each in notes):
            self._fail("departure untold", f"{sensor.names[0]} left the network, and nobody was told")

    def _judge_notification(self, arrival):
        note = arrival.payload
        if note["kind"] in ("failure", "recovery") and note["priority"] == "urgent":
            self._fail("urgent notice", f"'{note['message']}' was urgent")
        for sensor in self._evidence.sensors:
            alarms = [each for round_ in self._evidence.rounds for each in round_.alarms if each.sensor is sensor]
            alarms = [each for each in alarms if each.began <= arrival.time]
            if _tells_alarm(note, sensor) and not alarms:
                self._fail("false alert", f"'{note['message']}' is about a sensor that has had no alarm")
            if _tells_end(note, sensor) and alarms and _lasts(alarms[-1], arrival.time):
                decided = seconds(note["time"]) - self._evidence.epoch
                if len(alarms) == 1 or decided > alarms[-1].began + CROSSING_SECONDS:
                    self._fail("false all-clear", f"'{note['message']}' arrived during {_describe(alarms[-1])}")

    def _judge_rest(self):
        if survey := self._round.at_rest:
            for sensor in troubled_sensors(self._evidence.sensors, survey):
                self._fail("never well", f"{sensor.names[0]} said that all is well, and its check did not follow")


def troubled_sensors(sensors, survey):
    """Returns those of the home for which their check has an alert, or does not know."""
    present = [each for each in sensors if each.paired < survey.time < each.removed]
    checks = {each: check for each in present if (check := _check_of(each, survey))}
    return [each for each, check in checks.items() if _is_troubled(check, each) and not _is_fallback(check["id"])]


def _is_fallback(check_id):
    """Says whether it is the bridge's own check of a type that no file covers. Its `clear_for` outlasts a round."""
    return check_id.startswith(_FALLBACK)


def _check_of(sensor, survey):
    check_id = sensor.kind.replace("_", "-")
    return next((each for each in survey.checks if each["id"].removeprefix(_FALLBACK) == check_id), None)


def _is_troubled(check, sensor):
    """An entry without a key is about the whole check."""
    return any(each["key"] in (sensor.address, "", None) for each in check["alerts"] + check["unknown"])


def _lasts(alarm, time):
    return alarm.began <= time < min(alarm.ended, alarm.sensor.removed)


def _repeats(message, alarm):
    return message.time < alarm.ended and message.payload.get(FIELDS[alarm.sensor.kind]) is True


def _is_about(note, sensor):
    keys = [note["key"], *(note["keys"] or ())]
    return sensor.address in keys or any(name in note["message"] for name in (sensor.address, *sensor.names))


def _tells_alarm(note, sensor):
    return note["kind"] in ("alert", "reminder") and note["priority"] == "urgent" and _is_about(note, sensor)


def _tells_end(note, sensor):
    return note["kind"] == "resolved" and note["check"] not in ("offline", "batteries") and _is_about(note, sensor)


def _tells_doubt(note, sensor):
    return note["kind"] == "failure" and _is_about(note, sensor)


def _describe(alarm):
    return f"the {alarm.sensor.kind} alarm of {alarm.sensor.names[0]} at {alarm.began:.2f}"
