"""Decides what all that is not config.yaml may do. Each refusal names the line that would grant it.

`allow` holds for all. `granted.yaml` has what the owner has let single check files and job files do beyond that.
It stands beside config.yaml, since whoever can write those files must not be able to grant them anything.
"""

import json
import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

from bridge.config import rules
from bridge.config.agent import web_host
from bridge.config.document import dump_yaml, read_file
from bridge.config.homeassistant import HomeAssistantAction
from bridge.config.job import RESERVED_IDS, Job
from bridge.config.mistakes import ConfigError
from bridge.config.sections import keys, list_of, named, validate
from bridge.config.settings import Settings
from bridge.util.files import Stamp, stamp, write_atomically
from cron.errors import CodedError
from cron.run import RunError
from heartbeat.check import Check
from heartbeat.kinds.probe import NetworkWatch, ProbeWatch, Target
from heartbeat.values.topics import covers, overlaps
from heartbeat.values.watch import Watch

log = logging.getLogger(__name__)

FILE_NAME = "granted.yaml"
MAX_FILE_BYTES = 1024 * 1024

Grants = Mapping[str, Sequence[str]]
"""Names, by their key of `allow`."""

_HEADER = "# What you have let single files do beyond `allow`, by adding them on the command line or the page.\n"
_OF_FOLDER = named(named(list_of(rules.text)))
_FILE = keys({"checks": _OF_FOLDER, "jobs": _OF_FOLDER})
_ACTING_KEYS = ("publish", "actions", "control", "run")

_Matches = Callable[[Iterable[str], str], bool]


class Holder(NamedTuple):
    kind: Literal["checks", "jobs"]
    id: str


def grants_of(settings: Settings, holder: Holder) -> Grants:
    """Returns none while the file has a mistake. Each file that needs one then has a mistake of its own."""
    path = settings.path.parent / FILE_NAME
    return _read_or_log(path, stamp(path)).get(holder.kind, {}).get(holder.id, {})


def jobs_of(settings: Settings, holder: Holder, job_ids: Sequence[str]) -> list[str]:
    """Returns those of these jobs that came with the file, and that no other file may run."""
    return [job_id for job_id in job_ids if job_id in grants_of(settings, holder).get("run", ())]


def grant(settings: Settings, holder: Holder, wanted: Grants) -> None:
    """Adds to what a file may do, and forgets the files that are gone. Raises ConfigError or OSError."""
    if not (wanted := {key: names for key, names in wanted.items() if names}):
        return
    path, folders = settings.path.parent / FILE_NAME, {"checks": settings.checks_dir, "jobs": settings.jobs_dir}
    kept = {
        kind: {
            id_: {key: list(names) for key, names in grants.items()}
            for id_, grants in holders.items()
            if (kind, id_) == holder or any((folders[kind] / f"{id_}.{end}").exists() for end in ("yaml", "yml"))
        }
        for kind, holders in _read(path).items()
    }
    own = kept.setdefault(holder.kind, {}).setdefault(holder.id, {})
    for key, names in wanted.items():
        own[key] = sorted({*own.get(key, ()), *names})
    write_atomically(path, _HEADER + dump_yaml(kept))


def _read(path: Path) -> dict[str, dict[str, Grants]]:
    return validate(_FILE, read_file(path, FILE_NAME, max_bytes=MAX_FILE_BYTES), FILE_NAME) if path.exists() else {}


@lru_cache(maxsize=1)
def _read_or_log(path: Path, seen: Stamp) -> dict[str, dict[str, Grants]]:
    try:
        return _read(path)
    except ConfigError as error:
        log.error("%s", error)
        return {}


class Refused(RunError, CodedError):
    code = "refused"


class Permissions:
    def __init__(self, settings: Settings, holder: Holder | None = None) -> None:
        """With a holder, what the owner has granted to that file counts too."""
        self._settings = settings
        self._holder = holder
        self._owners_jobs = settings.jobs
        self._private = (settings.mqtt.base_topic, settings.homeassistant.discovery_prefix)

    def of(self, holder: Holder) -> "Permissions":
        return Permissions(self._settings, holder)

    def check_check(self, check: Check) -> None:
        """Leaves out the jobs that it runs, since it stays in service without them."""
        self.check_watches(check.watch)
        if check.image:
            self.check_entity(check.image.source)

    def check_job(self, job: Job) -> None:
        if not job.trusted:
            self.of(Holder("jobs", job.id))._check_job(job)

    def _check_job(self, job: Job) -> None:
        if job.heartbeat:
            raise Refused("only config.yaml can define a heartbeat")
        if job.publish:
            self.check_publish(job.publish.topic)
        if job.action:
            self.check_call(job.action)
        for watch in (watch for watch in job.watch.values() if not watch.grants):  # `allow` could not limit it
            reason = f"a job that is not in config.yaml cannot watch by '{watch.main_key}'; name a topic or an entity"
            self._require("watch", watch.main_key, _matches, Refused(reason))
        self.check_watches(job.watch)
        if job.image:
            self.check_entity(job.image)
        for button in job.buttons:
            self.check_run(button.run)

    def check_run(self, job_id: str) -> None:
        """Lets a button or an escalation run a job of the owner's only if it could have made that job itself."""
        if job_id in RESERVED_IDS:
            raise Refused("only config.yaml can have a built-in job run")
        if job := self._owners_jobs.get(job_id):
            Permissions(self._settings)._check_job(replace(job, buttons=()))
        elif "actions" in grants_of(self._settings, Holder("jobs", job_id)):
            self._require(
                "run", job_id, _matches, Refused("it may do more than `allow` grants, and only for its button")
            )

    def check_watches(self, watches: Mapping[str, Watch]) -> None:
        for watch in watches.values():
            if isinstance(watch, ProbeWatch) and self._is_granted(watch):
                continue
            for used in watch.keys_of_the_owner:
                raise Refused(
                    f"a watch with {used} must be in config.yaml, or be added on the command line or the page"
                )
            for key, name in watch.grants:
                if key == "read":
                    self.check_read(name)
                elif key == "web":
                    self.check_web(*web_host(name))
                else:
                    self._require(key, name, _matches)

    def with_trust(self, watches: Mapping[str, Watch]) -> dict[str, Watch]:
        """Marks the probes that the owner has added. Wherever they are redirected, `allow.web` does not hold them."""
        return {
            name: replace(each, trusted=True) if isinstance(each, NetworkWatch) and self._is_granted(each) else each
            for name, each in watches.items()
        }

    def check_web(self, host: str, port: int | None) -> bool:
        return check_host(self._settings.allow.web, host, port)

    def check_call(self, call: HomeAssistantAction) -> None:
        self._require("actions", call.action, _matches)
        if call.target.keys() - {"entity_id"} or "all" in call.target.get("entity_id", ()):
            raise Refused("name each entity by its id: only config.yaml can target an area, a device, a label or all")
        for entity in call.entities:
            self.check_control(entity)

    def check_read(self, topic_filter: str) -> None:
        self._check_topic("read", topic_filter)

    def check_publish(self, topic: str) -> None:
        self._check_topic("publish", topic)

    def check_entity(self, entity: str) -> None:
        """`entity` may be a glob, if all that it can match is allowed."""
        self._require("entities", entity, _matches)

    def check_control(self, entity: str) -> None:
        self._require("control", entity, _matches)

    def _is_granted(self, probe: ProbeWatch) -> bool:
        return bool(self._holder and probe.grant_name in grants_of(self._settings, self._holder).get("probes", ()))

    def _check_topic(self, key: str, topic: str) -> None:
        for prefix in self._private:
            if overlaps(f"{prefix}/#", topic):
                raise Refused(f"'{topic}' reaches into {prefix}/, which only config.yaml can use")
        self._require(key, topic, lambda granted, name: any(covers(each, name) for each in granted))

    def _require(self, key: str, name: str, matches: _Matches, error: Refused | None = None) -> None:
        if matches(getattr(self._settings.allow, key, ()), name):
            return
        if not (self._holder and matches(grants_of(self._settings, self._holder).get(key, ()), name)):
            self._refuse(key, name, error or refusal(key, name))

    def _refuse(self, key: str, name: str, error: Refused) -> None:
        raise error


class Application(Permissions):
    """Checks what a request would write. What the owner wants to watch is noted in `wanted`, and not refused.

    Anyone else has only `allow`, whatever was granted to the file before.
    """

    def __init__(self, settings: Settings, holder: Holder, *, by_owner: bool, may_act: bool = False) -> None:
        super().__init__(settings, holder if by_owner else None)
        self._file = Permissions(settings, holder)
        self._file_controls = "control" in grants_of(settings, holder)
        self._may_act = may_act
        self.wanted: dict[str, list[str]] = {}

    def of(self, holder: Holder) -> "Permissions":
        return self

    def check_call(self, call: HomeAssistantAction) -> None:
        super().check_call(call)
        if self._file_controls and not self._holder:  # A template names its entity only in the run, as the file.
            raise Refused("the owner has let the job with this id control more than `allow` grants; use another id")

    def _is_granted(self, probe: ProbeWatch) -> bool:
        if not probe.grants and not probe.keys_of_the_owner:
            return False
        if self._holder:
            self.wanted.setdefault("probes", []).append(probe.grant_name)
        elif self._file._is_granted(probe):  # It would keep its trust, and could be made to tell what it reads.
            raise Refused("the owner has added this probe, so only the owner can change it")
        return bool(self._holder)

    def _refuse(self, key: str, name: str, error: Refused) -> None:
        if not self._holder or (key in _ACTING_KEYS and not self._may_act):
            raise error
        self.wanted.setdefault(key, []).append(name)


def check_host(allowed: Iterable[str], host: str, port: int | None) -> bool:
    """Returns whether `allow.web` lists the host by name. Raises if it does not list it at all."""
    entries = []
    for entry in allowed:
        with suppress(ValueError):
            entries.append(web_host(entry))
    patterns = [pattern for pattern, only_port in entries if only_port in (None, port)]
    if not any(fnmatchcase(host, pattern) for pattern in patterns):
        # To an owner who granted one port, suggest one more port, and not the whole host.
        by_port = any(fnmatchcase(host, pattern) for pattern, _ in entries)
        raise refusal("web", str(Target(host, port)) if by_port and port else host)
    return host in patterns and "*" not in host


def refusal(key: str, name: str) -> Refused:
    line = f"allow: {{{key}: [{json.dumps(name, ensure_ascii=False)}]}}"
    return Refused(f"'{name}' is not in allow.{key}; this line in config.yaml would grant it: {line}")


def _matches(granted: Iterable[str], name: str) -> bool:
    # Only a '*' of the owner's can stand for a wildcard in `name`: a '?' would let 'a*' pass for 'a?'.
    is_glob = any(character in name for character in "*?[")
    patterns = [each for each in granted if not (is_glob and each != name and ("?" in each or "[" in each))]
    return name in patterns or ("[" not in name and any(fnmatchcase(name, each) for each in patterns))
