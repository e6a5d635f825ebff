"""Puts the checks of the config and the files in service, with the last good version of each that has a mistake."""

import asyncio
import logging
from collections.abc import Callable, Collection, MutableMapping, Sequence
from typing import Any

from bridge.checks.definitions import (
    Definitions,
    Origin,
    define_files,
    ids_of,
    in_service,
    keep_last_good,
    read_checklists,
    replacing,
    with_references,
)
from bridge.checks.files import ChecksFolder, define_check
from bridge.checks.hints import hints_on
from bridge.checks.registry import CheckRegistry
from bridge.config.current import REFERENCES, CurrentConfig
from bridge.config.folders import DefinitionFile, label_of
from bridge.config.job import Job
from bridge.config.mistakes import ConfigError, Mistake
from bridge.jobs.registry import Jobs
from bridge.store.database import Database
from bridge.store.key_value import KeyValueStore
from bridge.util.signals import Signal
from heartbeat.check import PROSE_ID, Check

log = logging.getLogger(__name__)

_FOLDER_IS_GONE = "is gone, so its checks stay as they were; to remove them, make an empty folder of this name"

Fallbacks = Callable[[Sequence[Check], Collection[str]], list[tuple[Check, dict[str, Any]]]]
"""Takes the owner's checks and the ids of those that are switched off. Gives further checks, each with its keys."""


class CheckLoader:
    def __init__(
        self,
        database: Database,
        current_config: CurrentConfig,
        jobs: Jobs,
        registry: CheckRegistry,
        folder: ChecksFolder,
    ) -> None:
        self._database = database
        self._current_config = current_config
        self._jobs = jobs
        self._registry = registry
        self._folder = folder
        self._last_good: MutableMapping[str, Any] = KeyValueStore(database, "last_good_checks")
        """For each heartbeat, the text that each check of its checklist was read from, by the check's own id."""
        self._last_good_files = KeyValueStore(database, "last_good_check_files")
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

    def load(self) -> None:
        self._current_config.reloaded.connect(self._read_all)
        self._folder.changed.connect(self.define)
        self._jobs.defined.connect(self._follow_job)
        self._jobs.removed.connect(self._follow_job)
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
        """Also of a check that is switched off."""
        return next((each.origins[check_id] for each in self._found if check_id in each.origins), None)

    def is_outside_folder(self, check_id: str) -> bool:
        return check_id in ids_of(self._found[:-1])

    def reference_mistakes(self, check: Check, *, by_owner: bool) -> list[Mistake]:
        """What would be wrong with this check's references, were it a file."""
        config = self._current_config.config
        candidate = define_files([], config, ())
        candidate.checks[check.id] = in_service(check, candidate.job)
        candidate.origins[check.id] = Origin({}, is_file=by_owner)
        _, mistakes = with_references([*self._found, candidate], self._known_jobs(), config, only=check.id)
        return mistakes

    def mistakes_of(self, check_id: str) -> list[Mistake]:
        """Those of its file in checks_dir, and those of its references."""
        file = self._folder.file_of(check_id)
        label = file and label_of(self._folder.path / file.name)
        of_file = [each for each in self._found[-1].mistakes if label and each.file == label]
        return of_file + with_references(self._found, self._known_jobs(), self._current_config.config, check_id)[1]

    def forget_file(self, check_id: str) -> None:
        """So that it goes even while its folder is gone."""
        self._last_good_files.pop(check_id, None)

    def _read_all(self) -> None:
        self._read_checklists()
        self._folder.read()
        self._defined = None
        self.define()

    def _read_checklists(self) -> None:
        current = self._current_config
        self._checklists = read_checklists(current.config, self._replacing)
        current.also_watched["checklists"] = [each.path for each in self._checklists if each.path]
        current.report("checklists", [mistake for each in self._checklists for mistake in each.mistakes])
        for each in self._checklists:
            self._keep_last_good_entries(each)

    def define(self) -> None:
        current, config = self._current_config, self._current_config.config
        with self._database.transaction():
            of_folder = self._define_files()
            current.report("checks_dir", of_folder.mistakes)
            if self._replacing != replacing(of_folder):
                self._replacing = replacing(of_folder)
                self._read_checklists()
            self._found = [*self._checklists, self._define_fallbacks(of_folder), of_folder]
            heartbeats = {each.job.id: each.job for each in (*self._checklists, *(f for f in self._found if f.checks))}
            if "heartbeat" in heartbeats:
                self._jobs.put(heartbeats["heartbeat"])
            checks, mistakes = with_references(self._found, self._known_jobs(), config)
            current.report(REFERENCES, mistakes)
            complete = not any(each.mistakes for each in self._found)
            if self._defined != (checks, complete):
                self._defined = (checks, complete)
                self._registry.define(checks, heartbeats, complete=complete)
            if "heartbeat" not in heartbeats:
                self._jobs.remove("heartbeat", may_return=True)
        written = [check for each in self._found for check in each.checks.values()]
        self._jobs_to_run = {each.run for check in written for each in check.escalate if each.run}
        self._jobs_to_run |= {button.run for check in written for button in check.buttons}
        self.hints = [hint for each in self._found for hint in hints_on(each, config)]
        self._log_new_hints()
        self.defined.emit()

    def _define_fallbacks(self, of_folder: Definitions) -> Definitions:
        owners, found = [*self._checklists, of_folder], Definitions(of_folder.job, None)
        checks, taken = {id_: check for each in owners for id_, check in each.checks.items()}, ids_of(owners)
        for check, keys in self.fallbacks(list(checks.values()), taken - checks.keys()):
            if check.id not in taken:
                found.checks[check.id] = in_service(check, found.job)
                found.origins[check.id] = Origin(keys)
        return found

    def _define_files(self) -> Definitions:
        folder, config = self._folder, self._current_config.config
        stored, files = self._last_good_files.everything(), [file for _, file in sorted(folder.files.items())]
        found = define_files(files, config, ids_of(self._checklists))
        of_folder = folder.mistakes or (
            [Mistake(_FOLDER_IS_GONE, str(folder.path))] if stored and not folder.exists else []
        )
        found.mistakes += of_folder
        for check_id, origin in found.origins.items():
            if stored.get(check_id) != origin.document:
                self._last_good_files[check_id] = origin.document
        present = {file.id for file in files}
        kept = []
        for check_id in sorted(stored.keys() - found.origins.keys()):
            if of_folder or check_id in present:
                kept += self._last_good_file(check_id, stored[check_id])
            else:
                del self._last_good_files[check_id]
        found.take(define_files(kept, config, ids_of([*self._checklists, found])))
        return found

    def _last_good_file(self, check_id: str, definition: dict[str, Any]) -> list[DefinitionFile[Check]]:
        try:
            check = define_check(check_id, definition)
        except ConfigError:  # a later release may refuse it; the file's own mistake is reported
            return []
        return [DefinitionFile(f"{check_id}.yaml", None, check_id, definition, check)]

    def _keep_last_good_entries(self, found: Definitions) -> None:
        """Those that a checklist had, and may have lost only to one of its mistakes."""
        stored, texts = self._last_good.get(found.job.id, {}), dict(found.texts)
        for own_id, text in stored.items() if found.mistakes else ():
            is_missing = own_id not in texts and own_id not in found.disabled
            prose_is_gone = own_id == PROSE_ID and found.readable
            if is_missing and not prose_is_gone:
                texts[own_id] = text
                keep_last_good(found, own_id, text, self._current_config.config, ids_of(self._checklists))
        if texts != stored:
            self._last_good[found.job.id] = texts

    def _known_jobs(self) -> dict[str, Job | None]:
        return {entry.state.id: entry.job for entry in self._jobs}

    def _follow_job(self, job_id: str) -> None:
        if job_id in self._jobs_to_run:
            self._jobs_changed.set()

    def _log_new_hints(self) -> None:
        """Not everyone runs `check` after an edit."""
        if self._logged is not None:
            hints = [self._current_config.redact(str(hint)) for hint in self.hints]
            for hint in (hint for hint in hints if hint not in self._logged):
                log.warning("%s", hint)
            self._logged = set(hints)
