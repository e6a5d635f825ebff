"""What a check needs of other checks, of jobs and of the history. It stays in service without what is not there."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from bridge.config.history import HistorySettings
from bridge.config.job import Job
from bridge.config.permissions import Permissions, Refused
from bridge.config.rules import suggestion
from cron.errors import ErrorCode
from heartbeat.check import Check

# Looking for a similar name among more takes longer than an alert should wait.
_MAX_NAMES_COMPARED = 500


@dataclass(frozen=True, slots=True)
class BadReference:
    check_id: str
    path: tuple[Hashable, ...]
    message: str
    code: ErrorCode = "invalid"


@dataclass(slots=True)
class Resolved:
    checks: list[Check] = field(default_factory=list)
    bad: list[BadReference] = field(default_factory=list)


def resolve_unless(checks: Iterable[Check], switched_off: Collection[str] = ()) -> Resolved:
    """Each `unless` then has whole ids, and no cycle. Of a cycle no link stays, so none of its checks is held by it."""
    checks = list(checks)
    known = {check.id for check in checks} | {*switched_off}
    holders = {check.id: {whole_id(name, check, known) for name in check.unless} for check in checks}
    reachable = {check_id: _reachable(check_id, holders) for check_id in holders}
    resolved = Resolved()
    for check in checks:
        kept = []
        for name in check.unless:
            holder = whole_id(name, check, known)
            if holder not in known:
                message = f"there is no check '{name}'{suggestion(name, known - {check.id})}"
            elif holder == check.id:
                message = "a check cannot hold itself back; take its own id out"
            elif check.id in reachable.get(holder, ()):
                message = f"this is a cycle, since the 'unless' of '{holder}' leads back to '{check.id}'; take one out"
            else:
                kept.append(holder)
                continue
            resolved.bad.append(BadReference(check.id, ("unless",), message))
        resolved.checks.append(check if tuple(kept) == check.unless else replace(check, unless=tuple(kept)))
    return resolved


def resolve_runs(
    checks: Iterable[Check], permissions: Mapping[str, Permissions], jobs: Mapping[str, Job | None]
) -> Resolved:
    """`permissions` lacks config.yaml's checks. A job whose file has a mistake is None."""
    resolved = Resolved()
    for check in checks:
        limits = permissions.get(check.id)
        runs = [("escalate", step.run) for step in check.escalate if step.run]
        runs += [("buttons", button.run) for button in check.buttons]
        bad = {run: found for key, run in runs if (found := _bad_run(check.id, key, run, jobs, limits))}
        resolved.bad += bad.values()
        steps = tuple(replace(step, run=None) if step.run in bad else step for step in check.escalate)
        buttons = tuple(button for button in check.buttons if button.run not in bad)
        resolved.checks.append(replace(check, escalate=steps, buttons=buttons) if bad else check)
    return resolved


def beyond_history(checks: Iterable[Check], history: HistorySettings) -> Iterator[BadReference]:
    for check in checks:
        required = {key: each.history_required for key, each in check.sources_by_key.items() if each.history_needed}
        if check.history:
            required["history"] = check.history
        for key, span in required.items():
            if shortfall := history.shortfall(span):
                yield BadReference(check.id, (key,), shortfall)


def _bad_run(
    check_id: str, key: str, job_id: str, jobs: Mapping[str, Job | None], permissions: Permissions | None
) -> BadReference | None:
    if job_id not in jobs:
        hint = suggestion(job_id, jobs) if len(jobs) < _MAX_NAMES_COMPARED else ""
        return BadReference(check_id, (key,), f"there is no job '{job_id}' to run{hint}")
    try:
        if permissions:
            permissions.check_run(job_id)
    except Refused as refusal:
        return BadReference(check_id, (key,), f"may not run the job '{job_id}': {refusal}", "refused")
    return None


def whole_id(name: str, check: Check, known: Collection[str]) -> str:
    """In a further heartbeat, a check of its own comes first."""
    sibling = f"{check.job}-{name}"
    return sibling if check.job != "heartbeat" and sibling in known and sibling != check.id else name


def _reachable(start: str, holders: Mapping[str, set[str]]) -> set[str]:
    found: set[str] = set()
    waiting = [start]
    while waiting:
        new = holders.get(waiting.pop(), set()) - found
        found |= new
        waiting += new
    return found
