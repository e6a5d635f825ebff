"""A heartbeat's checks: its `tasks` in config.yaml, and what its file adds."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from bridge.config.checks import CHECK, MAX_CHECKS
from bridge.config.document import read_yaml
from bridge.config.job import Job
from bridge.config.load import Config
from bridge.config.mistakes import ConfigError, Mistake
from bridge.config.permissions import Permissions, Refused
from bridge.config.sections import list_of, validate
from heartbeat.check import PROSE_ID, Check
from heartbeat.checklist.entries import Entry
from heartbeat.checklist.markdown import MAX_CHECKLIST_BYTES, read_checklist

DEFAULT_FILE = "HEARTBEAT.md"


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
    disabled: set[str] = field(default_factory=set)
    """Own ids."""
    readable: bool = True
    mistakes: list[Mistake] = field(default_factory=list)
    hints: list[Mistake] = field(default_factory=list)


def in_service(check: Check, job: Job) -> Check:
    """With the id that topics use, and what it takes from its heartbeat."""
    assert job.heartbeat
    return replace(
        check,
        id=check.id if job.id == "heartbeat" else f"{job.id}-{check.id}",
        remind=(job.remind,) if check.remind is None and job.remind else check.remind,
        deliver=check.deliver or job.deliver,
        priority=check.priority or job.priority,
        enabled=job.enabled,
        job=job.id,
        zone=job.timezone,
        every=job.heartbeat.every,
        failure_after=job.failure_after,
    )


def read_definitions(config: Config) -> list[Definitions]:
    """Of every heartbeat. Those of config.yaml come first, so a file cannot take an id from them."""
    found = [Definitions(job, _path(job, config)) for job in config.jobs.values() if job.heartbeat]
    taken: set[str] = set()
    for each in found:
        for check in each.job.heartbeat.tasks if each.job.heartbeat else ():
            _add(each, check, taken, Mistake("", config.path.name))
    for each in found:
        if each.path:
            _read_file(each, each.path, config, taken)
    return found


def check_from_text(own_id: str, text: str, job: Job, config: Config) -> Check | None:
    """From one of `Definitions.texts`, if it is still valid and allowed."""
    if own_id == PROSE_ID:
        return Check(PROSE_ID, job.name, prompt=text)
    try:
        return next((c for c in _checks(text, "") if c.id == own_id and not _refusal(c, config)), None)
    except ConfigError:
        return None


def _path(job: Job, config: Config) -> Path | None:
    assert job.heartbeat
    if job.heartbeat.file:
        return config.workspace / job.heartbeat.file
    # A further heartbeat with tasks of its own would otherwise repeat the checks of the first.
    return config.workspace / DEFAULT_FILE if job.id == "heartbeat" or not job.heartbeat.tasks else None


def _read_file(found: Definitions, path: Path, config: Config, taken: set[str]) -> None:
    name = str(path.relative_to(config.path.parent) if path.is_relative_to(config.path.parent) else path)
    try:
        checklist = read_checklist(_text(path))
    except FileNotFoundError:
        if found.job.heartbeat and (found.job.heartbeat.file or not found.job.heartbeat.tasks):
            found.hints.append(Mistake("there is no such file, so it adds no checks", name))
        return
    except (OSError, ValueError) as error:
        found.mistakes.append(Mistake(f"cannot be read: {getattr(error, 'strerror', error)}", name))
        found.readable = False
        return
    found.hints += [Mistake(hint, name, line) for line, hint in checklist.hints]
    for entry in checklist.entries[:MAX_CHECKS]:
        place = Mistake("", name, entry.line)
        try:
            for check in _checks(entry.yaml, name):
                if refusal := _refusal(check, config):
                    found.mistakes.append(replace(place, key=check.name, message=refusal))
                elif id_ := _add(found, check, taken, place):
                    found.places[id_] = f"{name}:{entry.line}"
                    found.texts[check.id] = entry.yaml
        except ConfigError as error:
            found.mistakes += [_in_file(mistake, entry) for mistake in error.mistakes]
    for entry in checklist.entries[MAX_CHECKS:][:1]:
        found.mistakes.append(Mistake(f"has more than {MAX_CHECKS} tasks; the rest are not checked", name, entry.line))
    for check in [check for check in found.checks.values() if check.prompt and checklist.guidance]:
        found.checks[check.id] = replace(check, prompt=f"{check.prompt}\n{checklist.guidance}")
    prose = Check(PROSE_ID, found.job.name, prompt=checklist.prose)
    if checklist.prose and (id_ := _add(found, prose, taken, Mistake("", name))):
        found.places[id_] = name
        found.texts[PROSE_ID] = checklist.prose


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


def _checks(text: str, name: str) -> tuple[Check, ...]:
    document = read_yaml(text, name)
    if not isinstance(document, list):
        raise ConfigError([Mistake("tasks must be a list: start each with '- name:'", name, 1)])
    checks: tuple[Check, ...] = validate(list_of(CHECK, most=MAX_CHECKS), document, name)
    return checks


def _in_file(mistake: Mistake, entry: Entry) -> Mistake:
    key = (mistake.key or "").removeprefix("[0]").removeprefix(".")
    return replace(mistake, line=entry.line + (mistake.line or 1) - 1, key=key or None)


def _refusal(check: Check, config: Config) -> str | None:
    try:
        Permissions(config).check_watches(check.watch)
    except Refused as refusal:
        return str(refusal)
    return None


def _add(found: Definitions, check: Check, taken: set[str], place: Mistake) -> str | None:
    serving = in_service(check, found.job)
    id_ = serving.id
    if id_ in taken:
        message = f"another check has the id '{id_}'; give this one an 'id'"
        found.mistakes.append(replace(place, key=check.name, message=message))
        return None
    taken.add(id_)
    if not check.enabled:
        found.disabled.add(check.id)
        return None
    found.checks[id_] = serving
    return id_
