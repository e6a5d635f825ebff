"""A heartbeat's checks: its `tasks` in config.yaml, what its checklist adds, and the files of checks_dir."""

import hashlib
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import voluptuous as vol

from bridge.config.checks import CHECK, MAX_CHECKS
from bridge.config.current import CurrentConfig
from bridge.config.definition import define_heartbeat
from bridge.config.document import locate, read_yaml
from bridge.config.folders import DefinitionFile, DefinitionFolder, FileKind, label_of
from bridge.config.job import Job
from bridge.config.load import Config
from bridge.config.mistakes import ConfigError, Mistake
from bridge.config.permissions import Holder, Permissions, Refused
from bridge.config.sections import list_of, validate
from bridge.util.encoding import to_json
from bridge.util.files import write_atomically
from bridge.util.signals import Signal
from heartbeat.check import PROSE_ID, Check
from heartbeat.checklist.entries import Entry
from heartbeat.checklist.markdown import MAX_CHECKLIST_BYTES, Item, read_checklist
from heartbeat.values.watch import Reader

DEFAULT_FILE = "HEARTBEAT.md"


@dataclass(frozen=True, slots=True)
class Origin:
    """Where a check was written, and how."""

    document: dict[str, Any]
    file: str | None = None
    line: int | None = None
    """Where its YAML begins, in a checklist."""
    trusted: bool = False
    is_file: bool = False
    """Whether it is a file of checks_dir."""

    @property
    def place(self) -> str | None:
        return f"{self.file}:{self.line}" if self.line else self.file

    def mistake(self, path: Sequence[Hashable], message: str) -> Mistake:
        mistake = locate(self.document, path, message, self.file)
        return replace(mistake, line=mistake.line and mistake.line + (self.line or 1) - 1)


@dataclass(slots=True)
class Definitions:
    job: Job
    path: Path | None = None
    checks: dict[str, Check] = field(default_factory=dict)
    """By the id that topics use."""
    texts: dict[str, str] = field(default_factory=dict)
    """What each check of the file was read from, by its own id."""
    origins: dict[str, Origin] = field(default_factory=dict)
    """By the id that topics use, also of those that are switched off."""
    items: list[Item] = field(default_factory=list)
    """What the model judges of the file."""
    replaced: list[tuple[Item, str]] = field(default_factory=list)
    """The items that are rules now, each with the id of its rule."""
    readable: bool = True
    mistakes: list[Mistake] = field(default_factory=list)
    hints: list[Mistake] = field(default_factory=list)


def define_check(check_id: str, definition: dict[str, Any], label: str | None = None) -> Check:
    """Raises ConfigError."""
    check: Check = validate(partial(_with_id, check_id), definition, label)
    return check


def _with_id(check_id: str, definition: dict[str, Any]) -> Any:
    if definition.get("id") not in (None, check_id):
        raise vol.Invalid(f"differs from the check's id '{check_id}', which is its file's name", ["id"])
    return CHECK(definition | {"id": check_id})


CHECK_FILES = FileKind(
    "check",
    lambda config: config.checks_dir,
    lambda check_id, definition, label, config: define_check(check_id, definition, label),
    # As many again may be switched off or misnamed. A folder with more is not meant for checks.
    max_files=2 * MAX_CHECKS,
)


class ChecksFolder(DefinitionFolder[Check]):
    def __init__(self, current_config: CurrentConfig) -> None:
        super().__init__(CHECK_FILES, current_config)
        self.changed: Signal[[]] = Signal()
        self.deleted: Signal[[Check]] = Signal()
        """By a request, and not by hand: an editor may delete a file to save it."""

    def write(self, check_id: str, text: str) -> None:
        write_atomically(path := self.path_of(check_id), text)
        self._take_written(path)

    def _apply(self, names: list[str]) -> None:
        self._changes()  # a folder that is new or back counts as there once its files are read
        self.changed.emit()


def main_heartbeat(config: Config) -> Job:
    """One that is not declared has the defaults, and no checklist."""
    return config.jobs.get("heartbeat") or define_heartbeat({}, config)


def ids_of(found: Iterable[Definitions]) -> set[str]:
    return {check_id for each in found for check_id in each.origins}


def service_id(own_id: str, job: Job) -> str:
    """Returns the id that topics use for a check of this heartbeat."""
    return own_id if job.id == "heartbeat" else f"{job.id}-{own_id}"


def in_service(check: Check, job: Job) -> Check:
    """Returns the check with what it takes from its heartbeat."""
    assert job.heartbeat
    return replace(
        check,
        id=service_id(check.id, job),
        remind=job.remind if check.remind is None and job.remind else check.remind,
        deliver=check.deliver or job.deliver,
        priority=check.priority or job.priority,
        enabled=job.enabled,
        job=job.id,
        zone=job.timezone,
        every=job.heartbeat.every,
        failure_after=job.failure_after,
    )


def read_definitions(config: Config) -> list[Definitions]:
    """Reads all checks, those of checks_dir last. `with_references` makes them fit for service."""
    found, of_folder = read_checklists(config, {}), Definitions(main_heartbeat(config))
    try:
        of_folder.mistakes = add_files(of_folder, CHECK_FILES.read_all(config), config, ids_of(found))
    except ConfigError as error:
        of_folder.mistakes = error.mistakes
    if rules := replacing(of_folder):
        found = read_checklists(config, rules)
    return [*found, of_folder]


def replacing(of_folder: Definitions) -> dict[str, str]:
    """The ids of the check files in service, by the wording of the item that each replaces."""
    return {" ".join(check.replaces.split()): id_ for id_, check in of_folder.checks.items() if check.replaces}


def read_checklists(config: Config, rules: Mapping[str, str]) -> list[Definitions]:
    """Reads the checks of each heartbeat. Those of config.yaml come first, so a file cannot take an id from them."""
    found = [Definitions(job, _path(job, config)) for job in config.jobs.values() if job.heartbeat]
    taken: set[str] = set()
    for each in found:
        for check, document in _tasks(each.job):
            _add(each, check, Origin(document, config.path.name, trusted=True), taken)
    for each in found:
        if each.path:
            _read_file(each, each.path, config, taken, rules if each.job.id == "heartbeat" else {})
    return found


def add_files(
    found: Definitions, files: Iterable[DefinitionFile[Check]], config: Config, taken: Collection[str]
) -> list[Mistake]:
    """Adds the checks of files in checks_dir, and returns the mistakes of those that are left out."""
    mistakes: list[Mistake] = []
    for file in files:
        check, label = file.defined, label_of(config.checks_dir / file.name)
        origin = Origin(file.definition, label, is_file=True)
        if check is None:
            mistakes += file.mistakes
        elif check.id in taken:
            mistakes.append(Mistake(f"another check has the id '{check.id}'; rename this file", label))
        elif refusal := refusal_of(check, permissions := Permissions(config, Holder("checks", check.id))):
            mistakes.append(origin.mistake(["watch"], refusal))
        elif check.enabled and len(found.checks) >= MAX_CHECKS:
            mistakes.append(Mistake(f"is left out: there are already {MAX_CHECKS} check files", label))
        else:
            _add(found, replace(check, watch=permissions.with_trust(check.watch)), origin, set())
    return mistakes


def keep_last_good(found: Definitions, earlier: Mapping[str, str], config: Config, taken: set[str]) -> None:
    """Adds the checks of an earlier `texts` that a checklist may have lost only to one of its mistakes."""
    name = found.path.name if found.path else DEFAULT_FILE
    for own_id, text in earlier.items():
        if service_id(own_id, found.job) in taken or (own_id == PROSE_ID and found.readable):
            continue
        found.texts[own_id] = text
        with suppress(ConfigError):  # a later release may refuse it
            for check, document in [_prose(found.job, text)] if own_id == PROSE_ID else _checks(text, name):
                if check.id == own_id and not refusal_of(check, Permissions(config)):
                    # A plain dict has no lines, and these would be of a file that is no more.
                    _add(found, check, Origin(dict(document), name), taken)


def _tasks(job: Job) -> Iterable[tuple[Check, dict[str, Any]]]:
    assert job.heartbeat
    section = job.definition if job.id == "heartbeat" else job.definition["heartbeat"]
    documents = section.get("tasks") or []
    return zip(job.heartbeat.tasks, documents if isinstance(documents, list) else [documents], strict=False)


def _path(job: Job, config: Config) -> Path | None:
    assert job.heartbeat
    if job.heartbeat.file:
        return config.workspace / job.heartbeat.file
    # A further heartbeat with tasks of its own would otherwise repeat the checks of the first.
    return config.workspace / DEFAULT_FILE if job.id == "heartbeat" or not job.heartbeat.tasks else None


def _read_file(found: Definitions, path: Path, config: Config, taken: set[str], rules: Mapping[str, str]) -> None:
    name = str(path.relative_to(config.path.parent) if path.is_relative_to(config.path.parent) else path)
    try:
        checklist = read_checklist(_text(path), rules)
    except FileNotFoundError:
        if found.job.heartbeat and (found.job.heartbeat.file or not found.job.heartbeat.tasks):
            found.hints.append(Mistake("there is no such file, so it adds no checks", name))
        return
    except (OSError, ValueError) as error:
        found.mistakes.append(Mistake(f"cannot be read: {getattr(error, 'strerror', error)}", name))
        found.readable = False
        return
    found.hints += [Mistake(hint, name, line) for line, hint in checklist.hints]
    items = list(checklist.items)
    for entry in checklist.entries[:MAX_CHECKS]:
        try:
            for check, document in _checks(entry.yaml, name):
                if refusal := refusal_of(check, Permissions(config)):
                    found.mistakes.append(Mistake(refusal, name, entry.line, check.name))
                    continue
                item = _item_of(check, document, entry)
                items += [item] if check.prompt and check.enabled else []
                judged = replace(check, enabled=False) if item.wording in rules else check
                if _add(found, judged, Origin(document, name, entry.line), taken):
                    found.texts[check.id] = entry.yaml
        except ConfigError as error:
            found.mistakes += [_in_file(mistake, entry) for mistake in error.mistakes]
    items.sort(key=lambda item: item.lines)
    found.items = [item for item in items if item.wording not in rules]
    found.replaced = [(item, rules[item.wording]) for item in items if item.wording in rules]
    for entry in checklist.entries[MAX_CHECKS:][:1]:
        found.mistakes.append(Mistake(f"has more than {MAX_CHECKS} tasks; the rest are not checked", name, entry.line))
    for check in [check for check in found.checks.values() if check.prompt and checklist.guidance]:
        found.checks[check.id] = replace(check, prompt=f"{check.prompt}\n{checklist.guidance}")
    prose, document = _prose(found.job, checklist.prose)
    if checklist.prose and _add(found, prose, Origin(document, name), taken):
        found.texts[PROSE_ID] = checklist.prose


def _prose(job: Job, text: str) -> tuple[Check, dict[str, Any]]:
    return Check(PROSE_ID, job.name, prompt=text), {"prompt": text}


def _item_of(check: Check, document: dict[str, Any], entry: Entry) -> Item:
    """Makes an item of an entry of `tasks:`. Its wording changes with any of its keys."""
    digest = hashlib.sha256(to_json(document).encode()).hexdigest()[:8]
    wording = " ".join(f"{check.name} ({digest})".split())
    return Item(wording, " ".join((check.prompt or "").split()), (entry.line,), entry=document)


def replaced_lines(found: Definitions) -> list[dict[str, Any]]:
    return [{"line": item.lines[0], "text": item.text, "check": check_id} for item, check_id in found.replaced]


def _text(path: Path) -> str:
    if path.stat().st_size > MAX_CHECKLIST_BYTES:
        raise ValueError(f"it is larger than {MAX_CHECKLIST_BYTES // 1024} KiB")
    if not path.is_file():
        raise ValueError("it is not a regular file")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise ValueError("it is not UTF-8 text; save it as UTF-8")
    return text


def _checks(text: str, name: str) -> list[tuple[Check, dict[str, Any]]]:
    document = read_yaml(text, name)
    if not isinstance(document, list):
        raise ConfigError([Mistake("tasks must be a list: start each with '- name:'", name, 1)])
    checks: tuple[Check, ...] = validate(list_of(CHECK, max_items=MAX_CHECKS), document, name)
    return list(zip(checks, document, strict=True))


def _in_file(mistake: Mistake, entry: Entry) -> Mistake:
    key = (mistake.key or "").removeprefix("[0]").removeprefix(".")
    return replace(mistake, line=entry.line + (mistake.line or 1) - 1, key=key or None)


def refusal_of(check: Check, permissions: Permissions) -> str | None:
    try:
        permissions.check_check(check)
    except Refused as refusal:
        return str(refusal)
    return None


def _add(found: Definitions, check: Check, origin: Origin, taken: set[str]) -> bool:
    """Adds a check unless its id is taken. Returns whether it goes in service."""
    serving = in_service(check, found.job)
    id_ = serving.id
    if id_ in taken:
        message = f"another check has the id '{id_}'; give this one an 'id'"
        found.mistakes.append(Mistake(message, origin.file, origin.line, check.name))
        return False
    taken.add(id_)
    found.origins[id_] = origin
    if not check.enabled:
        return False
    reader = Reader(origin.trusted, [each.source for each in check.sources], has_prompt=bool(check.prompt))
    found.checks[id_] = replace(serving, watch={name: each.as_read_by(reader) for name, each in check.watch.items()})
    return True
