"""Holds the evidence of a campaign to what docs/reliability.md promises. It imports nothing of the bridge."""

from collections import Counter, defaultdict
from datetime import UTC, datetime

from tests.faults.slots import claim_of, miscounted, without_second_attempts

_BUILT_IN = {"heartbeat", "dream"}
_MAY_HAVE_ACTED = ("ok", "error", "interrupted")


class Heard:
    """The acknowledged messages, each once, in the order of their first arrival."""

    def __init__(self, packets):
        self.results, self.decisions, self.notifications = {}, {}, {}
        self.scheduled = defaultdict(list)
        self.repeats, self.changed = 0, []
        for place, (topic, payload) in enumerate(packets):
            if topic.startswith("notify/"):
                known, key = self.notifications, payload["id"]
            else:
                known, key = self.results if topic.endswith("/result") else self.decisions, payload["run_id"]
            if key in known:
                self.repeats += 1
                self.changed += [(known[key], payload)] if known[key] != payload else []
                continue
            known[key] = payload
            if known is self.results and payload["trigger"] == "schedule":
                self.scheduled[payload["job"]].append((payload, place))


def violations(evidence):
    """Each broken promise, as a sentence that starts with the promise's name."""
    heard = Heard(evidence.acknowledged)
    promises = {
        "jobs": _jobs_survive,
        "slots": _slots_count_once,
        "results": _results_are_whole,
        "notifications": _notifications_have_one_id,
        "alerts": _alerts_follow_the_sensor,
        "devices": _devices_act_once,
        "scripts": _scripts_start_once,
        "exits": lambda evidence, heard: unclean_exits(evidence.exits),
    }
    return [f"{name}: {text}" for name, check in promises.items() for text in check(evidence, heard)]


def _jobs_survive(evidence, heard):
    yield from (f"refused {refusal}" for refusal in evidence.refusals)
    expected, listed = evidence.kept | evidence.recurring.keys(), evidence.listed.keys() - _BUILT_IN
    places = {
        "job/list": (expected, listed),
        "the retained topics": (expected, evidence.retained - _BUILT_IN),
        "jobs_dir": (expected - evidence.in_config, evidence.files.keys()),
    }
    for place, (wanted, found) in places.items():
        yield from (f"{job} is missing from {place}" for job in sorted(wanted - found))
        yield from (f"{job} is left over in {place}" for job in sorted(found - wanted))
    for job in sorted(expected & evidence.files.keys()):
        if evidence.files[job] != evidence.definitions[job]:
            yield f"the file of {job} holds {evidence.files[job]}"
    for job in sorted(expected & listed):
        if evidence.listed[job] != ("paused" if job in evidence.paused else "scheduled"):
            yield f"{job} is {evidence.listed[job]}"


def _slots_count_once(evidence, heard):
    for job_id, job in evidence.recurring.items():
        claims = without_second_attempts(heard.scheduled[job_id])
        for claim in claims:
            if claim.first % job.period or claim.last % job.period or claim.last < claim.first:
                yield f"{job_id} has a result for {_span(claim.first, claim.last)}, which is off its grid"
        for first, last, count in miscounted(job, claims, evidence.rewinds, (evidence.began, evidence.ended)):
            yield f"{job_id} has {count} results for {_span(first, last)}"
    for job_id, due in evidence.one_shots.items():
        claims = [claim[:2] for claim in without_second_attempts(heard.scheduled[job_id])]
        if claims != [(due, due)]:
            yield f"{job_id} was due at {_span(due, due)}, and has results for {[_span(*each) for each in claims]}"
    for job_id in sorted(evidence.kept | evidence.removed):
        if heard.scheduled[job_id]:
            yield f"{job_id} has a result, but had no slot"


def _results_are_whole(evidence, heard):
    yield from (f"{first} came again as {second}" for first, second in heard.changed)
    for run_id in sorted(heard.results.keys() ^ heard.decisions.keys()):
        yield f"the run {run_id} has only one of a result and a decision"
    for result in heard.results.values():
        cause = result["error"] or result["reason"] or ""
        if "internal error" in cause or not (cause or result["status"] == "ok"):
            yield f"{result['job']} is {result['status']} with the cause '{cause}'"


def _notifications_have_one_id(evidence, heard):
    by_run = defaultdict(list)
    for note in heard.notifications.values():
        if not note.get("tag", "").startswith("problem."):  # the bridge's own belong to no run
            by_run[note["run_id"]].append(note)
    for run_id, notes in by_run.items():
        if run_id not in heard.results:
            yield f"{notes[0]} belongs to no result"
        for (kind, _), count in Counter((note["kind"], note["channel"]) for note in notes).items():
            if count > 1:
                yield f"the {kind} of the run {run_id} arrived under {count} ids"
    for run_id, decision in heard.decisions.items():
        if decision["notify"] != bool(by_run[run_id]):
            yield f"{decision} has {len(by_run[run_id])} notifications"
    for run_id, result in heard.results.items():
        text, told = evidence.definitions.get(result["job"], {}).get("message"), by_run[run_id]
        if text and result["status"] == "ok" and text not in [note["message"] for note in told]:
            yield f"the message of {result['job']}, due at {result['due']}, did not arrive"
        if result["job"] in evidence.one_shots and result["status"] == "missed" and not told:
            yield f"nobody was told that {result['job']} was missed"


def _alerts_follow_the_sensor(evidence, heard):
    told = [note["kind"] for note in heard.notifications.values() if note["kind"] in ("alert", "resolved")]
    if told != [("alert", "resolved")[change % 2] for change in range(evidence.sensor_changes)]:
        yield f"{evidence.sensor_changes} changes of the sensor gave {' '.join(told)}"


def _devices_act_once(evidence, heard):
    commands = Counter(evidence.commands)
    publishing = {job_id for job_id, definition in evidence.definitions.items() if "publish" in definition}
    for job_id in sorted(publishing | commands.keys()):
        statuses = [result["status"] for result, _ in heard.scheduled[job_id]]
        most = sum(status in _MAY_HAVE_ACTED for status in statuses)
        most = most if job_id in evidence.recurring else min(most, 1)
        least = statuses.count("ok") if job_id in publishing else 0
        if not least <= commands[job_id] <= most:
            yield f"{job_id} sent {commands[job_id]} commands, with the results {dict(Counter(statuses))}"


def _scripts_start_once(evidence, heard):
    started = Counter(evidence.scripts)
    for run_id, count in started.items():
        if count > 1 or heard.results.get(run_id, {}).get("status") not in _MAY_HAVE_ACTED:
            yield f"the run {run_id} started its script {count} times, with the result {heard.results.get(run_id)}"
    for job_id in (job_id for job_id, definition in evidence.definitions.items() if "script" in definition):
        results = heard.scheduled[job_id]
        if any(result["status"] == "ok" and result["run_id"] not in started for result, _ in results):
            yield f"{job_id} is ok for a script that never started"
        claims = [claim_of(result, place) for result, place in results if result["run_id"] in started]
        if job_id in evidence.recurring:
            for first, last, count in miscounted(evidence.recurring[job_id], claims, evidence.rewinds):
                yield f"{job_id} started {count} times for {_span(first, last)}"
        elif len(claims) > 1:
            yield f"{job_id} started {len(claims)} times"


def unclean_exits(exits):
    for ended in exits:
        last_words = ended.log.strip().rpartition("\n")[2]
        as_promised = {
            "SIGKILL": True,
            "SIGTERM": ended.code == 0,
        }
        if not as_promised.get(ended.cause):
            yield f"the bridge ended with {ended.code} (cause: {ended.cause}), saying: {last_words}"
        if "Traceback" in ended.log:
            yield f"the log has a traceback: {ended.log[ended.log.index('Traceback') :][:2000]}"


def _span(first, last):
    times = (datetime.fromtimestamp(moment, UTC).replace(tzinfo=None).isoformat() for moment in sorted({first, last}))
    return " to ".join(times)
