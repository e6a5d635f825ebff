"""Holds the evidence of sensing to what docs/reliability.md promises. It imports nothing of the bridge."""

import math
import re
from collections import Counter, defaultdict
from typing import NamedTuple

from tests.faults.checker import unclean_exits

TOLD = "told once"
IN_A_TOLD_GAP = "missed in a gap that was told"
IN_A_SHORT_GAP = "missed at QoS 0 in a gap shorter than blind_after"
LOST_WITH_THE_STORE = "missed after a loss of the store that was told"
REPEATED_WITH_THE_STORE = "told again after a loss of the store that was told"
LOST_WITH_A_READING = "missed after a loss of a second sensor's reading that was told"
HARMLESS = "too short for their `for`, and not told"

_MENTION = re.compile(r"Incident <([\w-]+) (\w+)>")
_GAP_PROBLEMS = ("gap", "broker", "store-corrupt")
_QUEUE_PROBLEMS = ("gap", "broker", "broker-queue")
_PAST_PROBLEMS = ("gap", "store-corrupt", "readings-lost")
_STORE_PROBLEMS = ("store", "store-corrupt")


class Violation(NamedTuple):
    promise: str
    text: str

    def __str__(self):
        return f"{self.promise}: {self.text}"


class Audit:
    """`violations` are the broken promises. `outcomes` counts the incidents by what became of them."""

    def __init__(self, evidence):
        self._evidence = evidence
        self.violations = [Violation("exits", text) for text in unclean_exits(evidence.exits)]
        self.outcomes = Counter()
        self.notifications = {}
        self._incidents = {each.number: each for round_ in evidence.rounds for each in round_.incidents}
        self._openings, self._endings = defaultdict(list), defaultdict(list)
        """For an incident's number and a channel, when each notification that says so first arrived."""
        self._problems = defaultdict(list)
        """For a problem's id and a channel, the time and the kind of each notice."""
        for arrival in evidence.arrivals:
            self._read(arrival)
        for round_ in evidence.rounds:
            for incident in round_.incidents:
                self._judge_incident(round_, incident)
            self._judge_problems(round_)
            for escalation in evidence.escalations:
                self._judge_escalation(round_, escalation)

    def _fail(self, promise, text):
        self.violations.append(Violation(promise, text))

    def _read(self, arrival):
        note = arrival.payload
        if first := self.notifications.get(note["id"]):
            if first != note:
                self._fail("repeats", f"{first} came again as {note}")
            return
        self.notifications[note["id"]] = note
        if note["tag"].startswith("problem."):
            self._problems[note["tag"].removeprefix("problem."), note["channel"]].append((arrival.time, note["kind"]))
            return
        for line in note["message"].splitlines():
            if mention := _MENTION.search(line):
                self._read_mention(arrival, line, *mention.groups())
            elif note["kind"] == "alert" and note["message"] == line:
                self._fail("false alert", f"'{line}' is about no incident")

    def _read_mention(self, arrival, line, check, value):
        if value.isdecimal():
            incident = self._incidents.get(int(value))
        else:
            earlier = (each for each in reversed(self._incidents.values()) if each.began <= arrival.time)
            incident = next((each for each in earlier if each.sensor.check == check), None) if value == "ON" else None
        if incident is None or incident.sensor.check != check or incident.harmless:
            self._fail("false alert", f"'{line}' is about no incident that its check must tell")
            return
        key = incident.number, arrival.payload["channel"]
        if "It was:" not in line:
            self._openings[key].append(arrival.time)
        if "It was:" in line or "has since resolved" in line:
            self._endings[key].append(arrival.time)
            if arrival.time < incident.ended:
                self._fail("false all-clear", f"'{line}' arrived while the incident went on")

    def _judge_incident(self, round_, incident):
        if incident.harmless:
            self.outcomes[HARMLESS] += 1
            return
        counts = [len(self._openings[incident.number, channel]) for channel in self._evidence.channels]
        ends = [len(self._endings[incident.number, channel]) for channel in self._evidence.channels]
        about = f"{_describe(round_, incident)} was told {counts} times on {list(self._evidence.channels)}"
        store_was_lost = self._was_lost_with_the_store(round_, incident)
        if set(counts) == {1}:
            self.outcomes[TOLD] += 1
        elif not all(counts) and incident.sensor.retained and incident.lasting and not round_.retained_wiped:
            self._fail("untold", f"{about}, though the broker still has it")
        elif not any(counts) and (excuse := self._gap_excuse(round_, incident)):
            self.outcomes[excuse] += 1
        elif not any(counts) and incident.sensor.context and self._was_context_lost(round_):
            self.outcomes[LOST_WITH_A_READING] += 1
        elif store_was_lost and max(counts) <= 2:
            self.outcomes[REPEATED_WITH_THE_STORE if min(counts) else LOST_WITH_THE_STORE] += 1
        else:
            self._fail("told twice" if min(counts) else "untold", about)
        if ends != counts and not store_was_lost and incident.ended < math.inf:
            promise = "end untold" if sum(ends) < sum(counts) else "end told twice"
            self._fail(promise, f"{about}, and its end {ends} times")
        times = [time for channel in self._evidence.channels for time in self._openings[incident.number, channel]]
        hold_was_lost = round_.session_wiped or round_.store_wiped > -math.inf
        if min(times, default=math.inf) < round_.held_until.get(incident.sensor.check, -math.inf) and not hold_was_lost:
            self._fail("not held", f"{about}, before the mute or `unless` let it go")

    def _was_lost_with_the_store(self, round_, incident):
        return incident.began < round_.store_wiped and self._was_told(_STORE_PROBLEMS, round_.began, round_)

    def _was_context_lost(self, round_):
        """The second sensor reports before the round's fault."""
        problems = ["readings-lost", *(_STORE_PROBLEMS if round_.store_wiped > -math.inf else ())]
        return self._was_told(problems, round_.began, round_)

    def _gap_excuse(self, round_, incident):
        """A notice excuses only what the broker could not have kept."""
        sights, sensor = self._evidence.sights, incident.sensor
        before = [each for each in sights if each.began <= incident.began]
        after = [each for each in sights if incident.began < each.began < round_.ended]
        if incident.began > round_.queue_filled and self._was_told(_QUEUE_PROBLEMS, round_.queue_filled, round_):
            return IN_A_TOLD_GAP
        if not after or any(incident.pulse in each.pulses for each in before):
            return None
        session_was_lost = round_.session_wiped and not all(each.resumed for each in after)
        if sensor.qos == 1 and not session_was_lost:
            return None
        ended = min(each.began for each in after)
        began = min(max((each.ended for each in before), default=-math.inf), ended)
        if self._was_told(_GAP_PROBLEMS, began, round_):
            return IN_A_TOLD_GAP
        return IN_A_SHORT_GAP if sensor.qos == 0 and ended - began < self._evidence.blind_after else None

    def _was_told(self, problem_ids, since, round_):
        """On each channel, a failure arrived from then on, or an earlier one had had no recovery yet."""

        def was_told_on(problem_id, channel):
            notices = self._problems[problem_id, channel]
            earlier = [kind for time, kind in notices if time < since]
            is_open = earlier[-1:] == ["failure"] and problem_id not in _PAST_PROBLEMS
            return is_open or any(kind == "failure" and since <= time < round_.ended for time, kind in notices)

        return all(any(was_told_on(each, channel) for each in problem_ids) for channel in self._evidence.channels)

    def _judge_problems(self, round_):
        for problem_id in round_.problems:
            if not self._was_told([problem_id], round_.began, round_):
                self._fail("problem untold", f"{problem_id}, in a round of {round_.fault}")

    def _judge_escalation(self, round_, step):
        own = [each for each in round_.incidents if each.sensor.check == step.check]
        commands = _count_in(round_, self._evidence.commands, step.job)
        alerts = sum(map(self._times_told, own))
        if commands > alerts:
            self._fail(
                "acted twice", f"{step.job} ran {commands} times for {alerts} alerts, in a round of {round_.fault}"
            )
        for incident in own:
            if self._was_lost_with_the_store(round_, incident):
                continue
            about = _describe(round_, incident)
            is_due = self._times_told(incident) and (step.at_once or incident.lasting)
            if is_due and not commands and not _count_in(round_, self._evidence.failed_runs, step.job):
                self._fail("step not taken", f"{about}: {step.job} neither ran nor was said to have failed")
            if step.channel:
                self._judge_escalated_message(incident, step.channel, about, is_due=is_due)

    def _judge_escalated_message(self, incident, channel, about, *, is_due):
        count, ends = (len(times[incident.number, channel]) for times in (self._openings, self._endings))
        if count > 1:
            self._fail("told twice", f"{about} was told {count} times to {channel}")
        elif is_due and not count:
            self._fail("step not taken", f"{about} was not told to {channel}")
        elif ends != count and incident.ended < math.inf:
            promise = "end untold" if ends < count else "end told twice"
            self._fail(promise, f"{about} was told {count} times to {channel}, and its end {ends} times")

    def _times_told(self, incident):
        return max(len(self._openings[incident.number, channel]) for channel in self._evidence.channels)


def _count_in(round_, runs, job):
    return sum(each.job == job and round_.began <= each.time < round_.ended for each in runs)


def _describe(round_, incident):
    sensor = incident.sensor
    habits = f"QoS {sensor.qos}, {'retained' if sensor.retained else 'not retained'}"
    length = "lasting" if incident.lasting else "brief"
    return f"in a round of {round_.fault}, the {length} incident {incident.number} on {sensor.topic} ({habits})"
