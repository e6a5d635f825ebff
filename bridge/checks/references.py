"""What a check needs of other checks, of jobs and of the history. It stays in service without what is not there."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from bridge.checks.definitions import Definitions, Origin
from bridge.config.load import Config
from bridge.config.mistakes import Mistake
from bridge.config.permissions import Holder, Permissions, Refused
from cron.text import did_you_mean
from heartbeat.check import Check

# Looking for a similar name among more takes longer than an alert should wait.
_MAX_NAMES_COMPARED = 500


def with_references(
    found: Sequence[Definitions], jobs: Collection[str], config: Config, only: str | None = None
) -> tuple[list[Check], list[Mistake]]:
    """Returns all checks without their wrong references, and the mistakes in those: of all checks, or `only` of one.

    Each `unless` then has whole ids. Of a cycle no link stays, so none of its checks is held by it.
    """
    origins = {id_: origin for each in found for id_, origin in each.origins.items()}
    checks = {id_: check for each in found for id_, check in each.checks.items()}
    holders = {id_: {whole_id(name, check, origins) for name in check.unless} for id_, check in checks.items()}
    reachable = {id_: _reachable(id_, holders) for id_ in origins}
    resolved: list[Check] = []
    mistakes: list[Mistake] = []
    for id_, check in checks.items():
        bad_holders = dict(_bad_holders(check, origins[id_], reachable))
        bad_runs = dict(_bad_runs(check, origins[id_], jobs, config))
        if only in (None, id_):
            mistakes += [*bad_holders.values(), *bad_runs.values(), *_beyond_history(check, origins[id_], config)]
        unless = tuple(whole_id(name, check, origins) for name in check.unless if name not in bad_holders)
        steps = tuple(replace(step, run=None) if step.run in bad_runs else step for step in check.escalate)
        buttons = tuple(button for button in check.buttons if button.run not in bad_runs)
        resolved.append(replace(check, unless=unless, escalate=steps, buttons=buttons))
    return resolved, mistakes


def _bad_holders(check: Check, origin: Origin, reachable: Mapping[str, set[str]]) -> Iterator[tuple[str, Mistake]]:
    for name in check.unless:
        holder = whole_id(name, check, reachable)
        if holder not in reachable:
            message = f"there is no check '{name}'{did_you_mean(name, reachable.keys() - {check.id})}"
        elif holder == check.id:
            message = "a check cannot hold itself back; take its own id out"
        elif check.id in reachable[holder]:
            message = f"this is a cycle, since the 'unless' of '{holder}' leads back to '{check.id}'; take one out"
        else:
            continue
        yield name, origin.mistake(["unless"], message)


def _bad_runs(check: Check, origin: Origin, jobs: Collection[str], config: Config) -> Iterator[tuple[str, Mistake]]:
    runs = [("escalate", step.run) for step in check.escalate if step.run]
    for key, job_id in [*runs, *(("buttons", button.run) for button in check.buttons)]:
        if job_id not in jobs:
            hint = did_you_mean(job_id, jobs) if len(jobs) < _MAX_NAMES_COMPARED else ""
            yield job_id, origin.mistake([key], f"there is no job '{job_id}' to run{hint}")
        elif not origin.trusted:
            try:
                Permissions(config, Holder("checks", check.id) if origin.is_file else None).check_run(job_id)
            except Refused as refusal:
                mistake = origin.mistake([key], f"may not run the job '{job_id}': {refusal}")
                yield job_id, replace(mistake, code="refused")


def _beyond_history(check: Check, origin: Origin, config: Config) -> Iterator[Mistake]:
    required = {key: each.history_required for key, each in check.sources_by_key.items() if each.history_needed}
    if check.history:
        required["history"] = check.history
    for key, span in required.items():
        if shortfall := config.history.shortfall(span):
            yield origin.mistake([key], shortfall)


def whole_id(name: str, check: Check, known: Collection[str]) -> str:
    """Returns the id that a name in `unless` means. In a further heartbeat, a check of its own comes first."""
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
