"""Puts the checks of the config and the files in service, with the last good version of each that has a mistake."""

import asyncio
import logging
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from bridge.checks.definitions import (
    ChecksFolder,
    Definitions,
    Origin,
    add_files,
    define_check,
    ids_of,
    in_service,
    keep_last_good,
    main_heartbeat,
    read_checklists,
    replacing,
)
from bridge.checks.hints import hints_on, hints_on_values
from bridge.checks.references import with_references
from bridge.checks.registry import CheckRegistry
from bridge.config.current import REFERENCES, CurrentConfig
from bridge.config.folders import DefinitionFile, label_of
from bridge.config.mistakes import ConfigError, Mistake
from bridge.jobs.registry import Jobs
from bridge.runs.active import ActiveRun
from bridge.store.database import Database
from bridge.store.key_value import KeyValueStore
from bridge.util.signals import Signal
from heartbeat.check import Check
from heartbeat.rule_runner import Update

log = logging.getLogger(__name__)

_FOLDER_IS_GONE = "is gone, so its checks stay as they were; to remove them, make an empty folder of this name"

Fallbacks = Callable[[Sequence[Check], Collection[str]], list[tuple[Check, dict[str, Any]]]]
"""Takes the owner's checks and the ids of those that are switched off. Gives further checks, each with its keys."""


@dataclass
class CheckLoader:
    database: Database
    current_config: CurrentConfig
    jobs: Jobs
    registry: CheckRegistry
    folder: ChecksFolder

    def __post_init__(self) -> None:
        self._last_good = KeyValueStore(self.database, "last_good_checks")
        """For each heartbeat, the text that each check of its checklist was read from, by the check's own id."""
        self._last_good_files = KeyValueStore(self.database, "last_good_check_files")
        """The keys of each check file, by its id."""
        self._checklists: list[Definitions] = []
        self._found: list[Definitions] = []
        self._replacing: dict[str, str] = {}
        self._defined: object = None
        self.defined: Signal[[]] = Signal()
        self._jobs_to_run: set[str] = set()
        self._jobs_changed = asyncio.Event()
        self.fallbacks: Fallbacks = lambda checks, switched_off: []
        self.hints: list[Mistake] = []
        self._logged: set[str] | None = None
        self._warned_of_values: set[str] = set()
        """The digests of the checks. Such a hint shows a value, so its text alone would repeat it."""

    def load(self) -> None:
        self.current_config.reloaded.connect(self._read_all)
        self.folder.changed.connect(self.define)
        self.jobs.defined.connect(self._follow_job)
        self.jobs.removed.connect(self._follow_job)
        self.registry.saving.connect(self._after_update)
        self.registry.runner.ended.connect(self._after_run)
        self._read_all()

    def start(self) -> None:
        self._logged = set()
        self._log_new_hints()

    async def follow_jobs(self) -> None:
        while True:
            await self._jobs_changed.wait()
            self._jobs_changed.clear()
            self.define()

    @property
    def is_loaded(self) -> bool:
        return bool(self._found)

    @property
    def main_checklist(self) -> Definitions | None:
        return next((each for each in self._checklists if each.job.id == "heartbeat"), None)

    def origin_of(self, check_id: str) -> Origin | None:
        """Returns where a check was written, even if it is switched off."""
        return next((each.origins[check_id] for each in self._found if check_id in each.origins), None)

    def is_outside_folder(self, check_id: str) -> bool:
        return check_id in ids_of(self._found[:-1])

    def reference_mistakes(self, check: Check, *, by_owner: bool) -> list[Mistake]:
        """Returns what would be wrong with this check's references, were it a file."""
        config = self.current_config.config
        candidate = Definitions(main_heartbeat(config))
        candidate.checks[check.id] = in_service(check, candidate.job)
        candidate.origins[check.id] = Origin({}, is_file=by_owner)
        _, mistakes = with_references([*self._found, candidate], self._job_ids(), config, only=check.id)
        return mistakes

    def mistakes_of(self, check_id: str) -> list[Mistake]:
        """Returns the mistakes in its file and in its references."""
        file = self.folder.file_of(check_id)
        label = file and label_of(self.folder.path / file.name)
        of_file = [each for each in self._found[-1].mistakes if label and each.file == label]
        return of_file + with_references(self._found, self._job_ids(), self.current_config.config, check_id)[1]

    def forget_file(self, check_id: str) -> None:
        """Drops the last good version, so that the check goes even while its folder is gone."""
        self._last_good_files.pop(check_id, None)

    def _read_all(self) -> None:
        self._read_checklists()
        self.folder.read()
        self._defined = None
        self.define()

    def _read_checklists(self) -> None:
        current = self.current_config
        self._checklists = read_checklists(current.config, self._replacing)
        current.also_watched["checklists"] = [each.path for each in self._checklists if each.path]
        current.report("checklists", [mistake for each in self._checklists for mistake in each.mistakes])
        for each in self._checklists:
            stored = self._last_good.get(each.job.id, {})
            if each.mistakes:
                keep_last_good(each, stored, current.config, ids_of(self._checklists))
            if each.texts != stored:
                self._last_good[each.job.id] = each.texts

    def define(self) -> None:
        current, config = self.current_config, self.current_config.config
        with self.database.transaction():
            of_folder = self._define_files()
            current.report("checks_dir", of_folder.mistakes)
            if self._replacing != replacing(of_folder):
                self._replacing = replacing(of_folder)
                self._read_checklists()
            self._found = [*self._checklists, self._define_fallbacks(of_folder), of_folder]
            heartbeats = {each.job.id: each.job for each in (*self._checklists, *(f for f in self._found if f.checks))}
            if "heartbeat" in heartbeats:
                self.jobs.put(heartbeats["heartbeat"])
            checks, mistakes = with_references(self._found, self._job_ids(), config)
            current.report(REFERENCES, mistakes)
            complete = not any(each.mistakes for each in self._found)
            if self._defined != (checks, complete):
                self._defined = (checks, complete)
                self.registry.define(checks, heartbeats, complete=complete)
            if "heartbeat" not in heartbeats:
                self.jobs.remove("heartbeat", may_return=True)
        written = [check for each in self._found for check in each.checks.values()]
        self._jobs_to_run = {each.run for check in written for each in check.escalate if each.run}
        self._jobs_to_run |= {button.run for check in written for button in check.buttons}
        self.hints = [hint for each in self._found for hint in hints_on(each, config)]
        self._log_new_hints()
        self.defined.emit()

    def _define_fallbacks(self, of_folder: Definitions) -> Definitions:
        owners, found = [*self._checklists, of_folder], Definitions(of_folder.job)
        checks, taken = {id_: check for each in owners for id_, check in each.checks.items()}, ids_of(owners)
        for check, keys in self.fallbacks(list(checks.values()), taken - checks.keys()):
            if check.id not in taken:
                found.checks[check.id] = in_service(check, found.job)
                found.origins[check.id] = Origin(keys)
        return found

    def _define_files(self) -> Definitions:
        folder, config = self.folder, self.current_config.config
        found, stored = Definitions(main_heartbeat(config)), self._last_good_files.everything()
        files, taken = [file for _, file in sorted(folder.files.items())], ids_of(self._checklists)
        is_gone = stored and not folder.exists
        of_folder = folder.mistakes or ([Mistake(_FOLDER_IS_GONE, str(folder.path))] if is_gone else [])
        found.mistakes = add_files(found, files, config, taken) + of_folder
        for check_id, origin in found.origins.items():
            if stored.get(check_id) != origin.document:
                self._last_good_files[check_id] = origin.document
        for check_id in sorted(stored.keys() - found.origins.keys()):
            if not of_folder and not folder.file_of(check_id):
                del self._last_good_files[check_id]
                continue
            with suppress(ConfigError):  # a later release may refuse it; the file's own mistake is reported
                check = define_check(check_id, stored[check_id])
                last_good = DefinitionFile(f"{check_id}.yaml", None, check_id, stored[check_id], check)
                add_files(found, [last_good], config, taken)
        return found

    def _job_ids(self) -> set[str]:
        return {entry.state.id for entry in self.jobs}

    def _follow_job(self, job_id: str) -> None:
        if job_id in self._jobs_to_run:
            self._jobs_changed.set()

    def _log_new_hints(self) -> None:
        """Logs each hint once, since not everyone runs `check` after an edit."""
        if self._logged is not None:
            hints = [self.current_config.redact(str(hint)) for hint in self.hints]
            for hint in (hint for hint in hints if hint not in self._logged):
                log.warning("%s", hint)
            self._logged = set(hints)

    def _after_update(self, update: Update) -> None:
        if update.before.status == "unknown" and update.after.status == "ok":
            self._log_hints_on_values(update.check)

    def _after_run(self, active: ActiveRun) -> None:
        for check in self.registry.of(active.job.id) if not active.side else ():
            self._log_hints_on_values(check)

    def _log_hints_on_values(self, check: Check) -> None:
        if check.digest not in self._warned_of_values:
            intake = self.registry.intake
            for hint in hints_on_values(check, self.registry.states[check.id], intake.values, intake.now()):
                self._warned_of_values.add(check.digest)
                log.warning("%s: %s", check.id, hint)
