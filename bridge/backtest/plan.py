"""What one backtest replays: checks in service or from a file, and those that can hold them back by `unless`."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from bridge.backtest.report import Report
from bridge.checks.definitions import in_service, main_heartbeat
from bridge.checks.references import whole_id
from bridge.config.checks import CHECK, MAX_CHECKS
from bridge.config.document import read_file
from bridge.config.load import Config
from bridge.config.mistakes import ConfigError, Mistake
from bridge.config.sections import list_of, validate
from heartbeat.check import Check, history_needed
from heartbeat.replay import MAX_LISTED_EVENTS, Recording, Replay
from heartbeat.replay_result import CheckResult
from heartbeat.values.recorded import RecordedValues
from heartbeat.values.silences import MAX_DAYS
from heartbeat.values.watch import Watch

MAX_CHECK_FILE_BYTES = 1024 * 1024

CHECKS = list_of(CHECK, max_items=MAX_CHECKS)


class Plan:
    def __init__(self, chosen: Sequence[Check], others: Mapping[str, Check], config: Config) -> None:
        self._chosen = [check.id for check in chosen]
        self._config = config
        self._checks = _with_holders(chosen, others)

    @property
    def watches(self) -> dict[Watch, timedelta]:
        """The watches, each with how far its rules look back."""
        watches = {watch: timedelta() for check in self._checks for watch in check.watch.values()}
        watches |= history_needed(self._checks)
        for check in self._checks:
            if any(source.silence_names for source in check.sources):
                watches |= {watch: max(watches[watch], timedelta(days=MAX_DAYS)) for watch in check.history_needed}
        return watches

    def new_replay(self, recording: Recording, max_listed: int = MAX_LISTED_EVENTS) -> Replay:
        config = self._config
        return Replay(
            self._checks,
            recording,
            RecordedValues(config.timezone, config.mqtt.base_topic),
            base_topic=config.mqtt.base_topic,
            status_topic=config.homeassistant.status_topic,
            temperature_unit=config.temperature_unit,
            blind_after=config.notify.blind_after,
            max_history=config.history.keep if config.history.enabled else None,
            max_listed=max_listed,
        )

    def run(self, recording: Recording) -> Report:
        return self.report(recording, self.new_replay(recording).run())

    def report(self, recording: Recording, results: Sequence[CheckResult]) -> Report:
        by_id = {result.check.id: result for result in results}
        warnings = [*recording.warnings, *_missing_holders(by_id)]
        chosen = [by_id[check_id] for check_id in self._chosen]
        return Report(recording.start, recording.end, self._config.timezone, chosen, warnings)


def _with_holders(chosen: Sequence[Check], others: Mapping[str, Check]) -> list[Check]:
    """Adds the checks that `unless` names, also those of a heartbeat that is turned off."""
    found: dict[str, Check] = {}
    waiting = deque(chosen)
    while waiting:
        check = waiting.popleft()
        if check.id not in found:
            holders = tuple(whole_id(name, check, others) for name in check.unless)
            found[check.id] = replace(check, unless=holders, enabled=True)
            waiting += (others[holder] for holder in holders if holder in others)
    try:
        TopologicalSorter({check.id: check.unless for check in found.values()}).prepare()
    except CycleError as error:
        raise ConfigError([Mistake(f"`unless` goes round in a circle: {', '.join(error.args[1])}")]) from None
    return list(found.values())


def _missing_holders(results: Mapping[str, CheckResult]) -> Iterator[str]:
    for check_id, result in results.items():
        for holder in () if result.problem else result.check.unless:
            if problem := results[holder].problem if holder in results else "there is no such check":
                yield f"{check_id} was replayed as if {holder}, of its `unless`, had no alert, because {problem}."


def read_check_file(path: Path) -> tuple[Check, ...]:
    """Reads a list, or one check that the file's name can name. The keys of config.yaml may stand above it."""
    document = read_file(path, str(path), max_bytes=MAX_CHECK_FILE_BYTES)
    for key in ("heartbeat", "tasks"):
        if isinstance(document, dict) and document.keys() == {key}:
            document = document[key]
    if not document:
        raise ConfigError([Mistake("has no check", str(path))])
    if isinstance(document, dict) and not document.keys() & {"id", "name"}:
        document["id"] = path.stem
    checks: tuple[Check, ...] = validate(CHECKS, document, str(path))
    return checks


def as_if_in_service(checks: Iterable[Check], config: Config) -> list[Check]:
    job = main_heartbeat(config)
    by_id: dict[str, Check] = {}
    for check in checks:
        if check.id in by_id:
            raise ConfigError([Mistake(f"two checks have the id '{check.id}'; give one of them another 'id'")])
        by_id[check.id] = in_service(check, job)
    return list(by_id.values())
