"""A heartbeat's checks: its `tasks` in config.yaml, what its checklist adds, and the files of checks_dir."""

import hashlib
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from bridge.checks.files import CHECK_FILES
from bridge.checks.references import beyond_history, resolve_runs, resolve_unless
from bridge.config.checks import CHECK, MAX_CHECKS
from bridge.config.definition import define_heartbeat
from bridge.config.document import locate, read_yaml
from bridge.config.folders import DefinitionFile, label_of
from bridge.config.grants import Holder
from bridge.config.job import Job
from bridge.config.load import Config
from bridge.config.mistakes import ConfigError, Mistake
from bridge.config.permissions import Permissions, Refused
from bridge.config.sections import list_of, validate
from bridge.util.encoding import to_json
from heartbeat.check import PROSE_ID, Check
from heartbeat.checklist.entries import Entry
from heartbeat.checklist.items import Item
from heartbeat.checklist.markdown import MAX_CHECKLIST_BYTES, read_checklist
from heartbeat.values.watch import Reader

DEFAULT_FILE = "HEARTBEAT.md"


@dataclass(frozen=True, slots=True)
class Origin:
    """Where a check was written, and how."""

    document: dict[str, Any]
    file: str | None = None
    lines_above: int = 0
    """Of the file, before the YAML that holds the check."""
    trusted: bool = False
    is_file: bool = False
    """Whether it is a file of checks_dir."""

    def mistake(self, path: Sequence[Hashable], message: str) -> Mistake:
        mistake = locate(self.document, path, message, self.file)
        return replace(mistake, line=mistake.line and mistake.line + self.lines_above)


@dataclass(slots=True)
class Definitions:
    job: Job
    path: Path | None
    checks: dict[str, Check] = field(default_factory=dict)
    """By the id that topics use."""
    places: dict[str, str] = field(default_factory=dict)
    """Where each check of the file stands."""
    texts: dict[str, str] = field(default_factory=dict)
    """What each check of the file was read from, by its own id."""
    origins: dict[str, Origin] = field(default_factory=dict)
    """By the id that topics use, also of those that are switched off."""
    disabled: set[str] = field(default_factory=set)
    """Own ids."""
    items: list[Item] = field(default_factory=list)
    """What the model judges of the file."""
    replaced: list[tuple[Item, str]] = field(default_factory=list)
    """The items that are rules now, each with the id of its rule."""
    readable: bool = True
    mistakes: list[Mistake] = field(default_factory=list)
    hints: list[Mistake] = field(default_factory=list)

    def take(self, other: "Definitions") -> None:
        """Its checks, without its mistakes."""
        self.checks |= other.checks
        self.places |= other.places
        self.origins |= other.origins


def main_heartbeat(config: Config) -> Job:
    """One that is not declared has the defaults, and no checklist."""
    return config.jobs.get("heartbeat") or define_heartbeat({}, config)


def ids_of(found: Iterable[Definitions]) -> set[str]:
    return {check_id for each in found for check_id in each.origins}


def in_service(check: Check, job: Job) -> Check:
    """With the id that topics use, and what it takes from its heartbeat."""
    assert job.heartbeat
    return replace(
        check,
        id=check.id if job.id == "heartbeat" else f"{job.id}-{check.id}",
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
    """All that the files say now. The last is of checks_dir. `with_references` makes the checks fit for service."""
    found = read_checklists(config)
    try:
        of_folder = define_files(CHECK_FILES.read_all(config), config, ids_of(found))
    except ConfigError as error:
        of_folder = Definitions(main_heartbeat(config), None, mistakes=error.mistakes)
    if rules := replacing(of_folder):
        found = read_checklists(config, rules)
    return [*found, of_folder]


def replacing(of_folder: Definitions) -> dict[str, str]:
    """The ids of the check files in service, by the wording of the item that each replaces."""
    return {" ".join(check.replaces.split()): id_ for id_, check in of_folder.checks.items() if check.replaces}


def read_checklists(config: Config, rules: Mapping[str, str] | None = None) -> list[Definitions]:
    """Of each declared heartbeat. Those of config.yaml come first, so a file cannot take an id from them."""
    found = [Definitions(job, _path(job, config)) for job in config.jobs.values() if job.heartbeat]
    taken: set[str] = set()
    for each in found:
        for check, document in _tasks(each.job):
            origin = Origin(document, config.path.name, trusted=True)
            _add(each, check, origin, taken, Mistake("", config.path.name))
    for each in found:
        if each.path:
            _read_file(each, each.path, config, taken, (rules or {}) if each.job.id == "heartbeat" else {})
    return found


def define_files(files: Iterable[DefinitionFile[Check]], config: Config, taken: Collection[str]) -> Definitions:
    found = Definitions(main_heartbeat(config), None)
    for file in files:
        label = label_of(config.checks_dir / file.name)
        origin = Origin(file.definition, label, is_file=True)
        if file.defined is None:
            found.mistakes += file.mistakes
        elif file.id in taken:
            found.mistakes.append(Mistake(f"another check has the id '{file.id}'; rename this file", label))
        elif refusal := refusal_of(file.defined, permissions := Permissions(config, Holder("checks", file.defined.id))):
            found.mistakes.append(origin.mistake(["watch"], refusal))
        elif file.defined.enabled and len(found.checks) >= MAX_CHECKS:
            found.mistakes.append(Mistake(f"is left out: there are already {MAX_CHECKS} check files", label))
        else:
            check = replace(file.defined, watch=permissions.with_trust(file.defined.watch))
            if id_ := _add(found, check, origin, set(), Mistake("", label)):
                found.places[id_] = label
    return found


def with_references(
    found: Sequence[Definitions], jobs: Mapping[str, Job | None], config: Config, only: str | None = None
) -> tuple[list[Check], list[Mistake]]:
    """All checks without their wrong references, and the mistakes in those: of all checks, or `only` of one."""
    origins = {id_: origin for each in found for id_, origin in each.origins.items()}
    checks = {id_: check for each in found for id_, check in each.checks.items()}
    held = resolve_unless(checks.values(), origins.keys() - checks.keys())
    limits = {id_: Permissions(config) for id_, origin in origins.items() if not origin.trusted}
    limits |= {id_: Permissions(config, Holder("checks", id_)) for id_, origin in origins.items() if origin.is_file}
    running = resolve_runs(held.checks, limits, jobs)
    mistakes = [
        replace(origins[bad.check_id].mistake(bad.path, bad.message), code=bad.code)
        for bad in (*held.bad, *running.bad, *beyond_history(running.checks, config.history))
        if only in (None, bad.check_id)
    ]
    return running.checks, mistakes


def keep_last_good(found: Definitions, own_id: str, text: str, config: Config, taken: set[str]) -> None:
    """Adds the check from one of an earlier `Definitions.texts`, if it is still valid and allowed."""
    name = found.path.name if found.path else DEFAULT_FILE
    try:
        checks = [(Check(PROSE_ID, found.job.name, prompt=text), {"prompt": text})] if own_id == PROSE_ID else None
        for check, document in checks or _checks(text, name):
            if (
                check.id == own_id
                and not refusal_of(check, Permissions(config))
                and in_service(check, found.job).id not in taken
            ):
                # A plain dict has no lines, and these would be of a file that is no more.
                _add(found, check, Origin(dict(document), name), taken, Mistake("", name))
    except ConfigError:
        return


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
        place = Mistake("", name, entry.line)
        try:
            for check, document in _checks(entry.yaml, name):
                if refusal := refusal_of(check, Permissions(config)):
                    found.mistakes.append(replace(place, key=check.name, message=refusal))
                    continue
                item = _item_of(check, document, entry)
                items += [item] if check.prompt and check.enabled else []
                judged = replace(check, enabled=False) if item.wording in rules else check
                if id_ := _add(found, judged, Origin(document, name, entry.line - 1), taken, place):
                    found.places[id_] = f"{name}:{entry.line}"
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
    prose = Check(PROSE_ID, found.job.name, prompt=checklist.prose)
    if checklist.prose and (
        id_ := _add(found, prose, Origin({"prompt": checklist.prose}, name), taken, Mistake("", name))
    ):
        found.places[id_] = name
        found.texts[PROSE_ID] = checklist.prose


def _item_of(check: Check, document: dict[str, Any], entry: Entry) -> Item:
    """Its wording changes with any of its keys."""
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


def _add(found: Definitions, check: Check, origin: Origin, taken: set[str], place: Mistake) -> str | None:
    serving = in_service(check, found.job)
    id_ = serving.id
    if id_ in taken:
        message = f"another check has the id '{id_}'; give this one an 'id'"
        found.mistakes.append(replace(place, key=check.name, message=message))
        return None
    taken.add(id_)
    found.origins[id_] = origin
    if not check.enabled:
        found.disabled.add(check.id)
        return None
    reader = Reader(origin.trusted, [each.source for each in check.sources], has_prompt=bool(check.prompt))
    found.checks[id_] = replace(serving, watch={name: each.as_read_by(reader) for name, each in check.watch.items()})
    return id_
