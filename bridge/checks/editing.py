"""Adds, changes, shows and removes check files. A change is in service when its method returns."""

import asyncio
import logging
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bridge.checks.definitions import ChecksFolder, define_check, refusal_of
from bridge.checks.hints import summary_of
from bridge.checks.loader import CheckLoader
from bridge.checks.registry import CheckRegistry
from bridge.checks.state_topics import StateTopics
from bridge.config import rules
from bridge.config.checks import MAX_CHECKS
from bridge.config.current import CurrentConfig
from bridge.config.folders import definition_text, read_definition
from bridge.config.mistakes import ConfigError, Mistake
from bridge.config.permissions import Application, Grants, Holder, grant
from bridge.config.sections import keys, validate
from bridge.operations.table import Data, Operations, Request, RequestError, by_id
from bridge.util.files import stamp
from heartbeat.check import slug

log = logging.getLogger(__name__)

_NAMES = keys({"id": rules.identifier, "name": rules.text})


@dataclass
class CheckFiles:
    """A definition is a check's keys, as in its file. A refusal is a CodedError, and changes nothing."""

    current_config: CurrentConfig
    folder: ChecksFolder
    loader: CheckLoader
    registry: CheckRegistry
    topics: StateTopics

    def __post_init__(self) -> None:
        self._some_finished = asyncio.Event()

    def register(self, operations: Operations) -> None:
        operations.register("check/get", lambda request: self._described(request.body["id"]), by_id(), "read")
        operations.register("check/add", self._add, rules.anything, "edit")
        operations.register("check/update", self._update, rules.anything, "edit")
        operations.register("check/remove", self._remove, by_id(), "edit")

    def is_taken(self, check_id: str) -> bool:
        """Tells whether the id is in use, also by a check that is switched off or a file with a mistake."""
        return self.loader.origin_of(check_id) is not None or self._has_file(check_id)

    def validate(self, check_id: str, definition: Mapping[str, Any], *, by_owner: bool = False) -> Grants:
        """Checks its keys, its rights and its references. Returns what the owner must grant it."""
        check = define_check(_valid_id(check_id), dict(definition))
        application = Application(self.current_config.config, Holder("checks", check_id), by_owner=by_owner)
        if refusal := refusal_of(check, application):
            raise ConfigError([Mistake(refusal, key="watch", code="refused")])
        if mistakes := self.loader.reference_mistakes(check, by_owner=by_owner):
            raise ConfigError(mistakes)
        return application.wanted

    def add(self, check_id: str, definition: Mapping[str, Any], *, by_owner: bool = False) -> None:
        wanted = self.validate(check_id, definition, by_owner=by_owner)
        if self.is_taken(check_id):
            raise RequestError(f"there is already a check '{check_id}'; give another 'id', or change that one")
        if len(self.folder.files) >= MAX_CHECKS:
            raise RequestError(f"there are already {MAX_CHECKS} check files, which is the limit", "failed")
        text = self._text(definition)
        grant(self.current_config.config, Holder("checks", check_id), wanted)
        self.registry.forget(check_id)
        self.folder.write(check_id, text)

    def _add(self, request: Request) -> Data:
        names = validate(_NAMES, {key: request.body.get(key) for key in ("id", "name")})
        if not names:
            raise RequestError("a check needs a 'name' or an 'id'")
        check_id = names.get("id") or slug(names["name"])
        definition = {key: value for key, value in request.body.items() if value is not None and key != "id"}
        written = self.folder.file_of(check_id) if request.repeated else None
        if not (written and written.defined == define_check(check_id, definition)):
            self.add(check_id, definition, by_owner=request.by_owner)
        return self._described(check_id)

    def _update(self, request: Request) -> Data:
        """Changes the given keys, and removes those that are null."""
        changes = dict(request.body)
        check_id = validate(by_id(), {"id": changes.pop("id", None)})["id"]
        self._require_file(check_id)
        # From the file, not from memory: it may have been edited a moment ago, or hold the mistake that this mends.
        before = read_definition(self.folder.path_of(check_id), "check")
        definition = {key: value for key, value in (before | changes).items() if value is not None}
        unknown = {key: value for key, value in changes.items() if value is None and key not in before}
        # A misspelt key is refused also when it is null.
        wanted = self.validate(check_id, definition | unknown, by_owner=request.by_owner)
        text = self._text(definition, self.folder.path_of(check_id))
        grant(self.current_config.config, Holder("checks", check_id), wanted)
        self.folder.write(check_id, text)
        return self._described(check_id)

    def _remove(self, request: Request) -> Data:
        check_id = request.body["id"]
        if not request.repeated or self.is_taken(check_id):
            self.remove(check_id)
        return {"id": check_id}

    def _described(self, check_id: str) -> Data:
        """Returns its state if it is in service, and the definition that is in force."""
        origin, check = self.loader.origin_of(check_id), self.registry.checks.get(check_id)
        if origin is None and self.folder.file_of(check_id) is None:
            self.registry.require(check_id)
        about = {
            "in_service": check is not None,
            "source": origin and origin.file,
            "summary": check and summary_of(check),
            "definition": origin and origin.document,
            "errors": [str(mistake) for mistake in self.loader.mistakes_of(check_id)],
            "warnings": [hint.message for hint in self.loader.hints if hint.key == check_id],
        }
        redacted: Data = self.current_config.redact.data(about)
        return (self.topics.state_of(check_id) or {"id": check_id}) | redacted

    def remove(self, check_id: str) -> None:
        self._require_file(check_id)
        self.loader.forget_file(check_id)
        file = self.folder.file_of(check_id)
        self.folder.delete([check_id])
        if file and file.defined:
            self.folder.deleted.emit(file.defined)
        self.registry.forget(check_id)

    async def remove_finished(self) -> None:
        """Removes each `once` check that has told. Its end is on disk first, so a crash in between repeats nothing."""
        self.registry.changed.connect(lambda id_: self._some_finished.set() if self._is_finished(id_) else None)
        while True:
            for check_id in list(filter(self._is_finished, self.registry.checks)):
                try:
                    self.remove(check_id)
                except OSError as error:
                    log.error("The file of the check %s, which has ended, could not be deleted: %s", check_id, error)
            self._some_finished.clear()
            await self._some_finished.wait()

    def _is_finished(self, check_id: str) -> bool:
        """Tells whether a `once` check has ended, and its file has not been edited since."""
        state = self.registry.states.get(check_id)
        if state is None or not state.is_finished or self.loader.is_outside_folder(check_id):
            return False
        file = self.folder.file_of(check_id)
        return file is not None and file.defined is not None and file.defined.once and self.folder.is_current(check_id)

    def _has_file(self, check_id: str) -> bool:
        return stamp(self.folder.path_of(_valid_id(check_id))) is not None

    def _require_file(self, check_id: str) -> None:
        if self._has_file(check_id):
            return
        if (origin := self.loader.origin_of(check_id)) is None:
            self.registry.require(check_id)
        elif origin.file is None:
            cure = "accept or dismiss the suggestion for them"
            raise RequestError(f"the bridge adds '{check_id}' for alarms that no check covers; {cure}", "refused")
        elif self.loader.is_outside_folder(check_id):
            raise RequestError(
                f"the check '{check_id}' belongs to {origin.file}; pause it, or edit it there", "refused"
            )

    def _text(self, definition: Mapping[str, Any], replaces: Path | None = None) -> str:
        if self.folder.mistakes:
            raise RequestError(str(self.folder.mistakes[0]), "failed")
        return definition_text(dict(definition), "check", replaces)


def _valid_id(check_id: str) -> str:
    """Refuses an id that could not be the name of a file."""
    valid: str = validate(_NAMES, {"id": check_id})["id"]
    return valid
