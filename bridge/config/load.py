"""Loads config.yaml and lists all its mistakes at once, or falls back on the last config that a bridge ran with."""

import dataclasses
import json
import logging
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, tzinfo
from functools import partial
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import unquote, urlsplit

import tzlocal
import voluptuous as vol

from bridge.config import rules
from bridge.config.channels import with_phones
from bridge.config.data_dir import possible_data_dirs, remember_data_dir
from bridge.config.definition import define_dream, define_heartbeat, define_job, endless_chain
from bridge.config.document import PartlyRead
from bridge.config.job import DREAM, HEARTBEAT, JOB, MAX_JOBS, RESERVED_IDS, Job
from bridge.config.mistakes import BadConfig, ConfigError, Mistake
from bridge.config.models import Model
from bridge.config.sections import UnknownKey, as_mistake, flatten, keys, named, rules_of
from bridge.config.settings import Mqtt, Settings
from bridge.config.tags import Sources, TrustedReader
from bridge.util.files import stamp, write_atomically
from bridge.util.redaction import Redactor
from cron.text import did_you_mean

Section = TypeVar("Section", "Config", Mqtt)

_SETTINGS = rules_of(Settings)
CONFIG = keys(_SETTINGS | {"jobs": named(JOB, rules.identifier), "heartbeat": HEARTBEAT, "dream": DREAM})
"""The whole file, for describing it. Loading goes section by section, so that one mistake hides no other."""
_SECTION_NAMES = keys(dict.fromkeys(CONFIG.json_schema["properties"], rules.anything))
log = logging.getLogger(__name__)

LAST_GOOD_FILE = "last-good-config.json"


@dataclass(frozen=True, kw_only=True)
class Config(Settings):
    sources: Sources = field(default_factory=Sources, repr=False, compare=False)


def load_config(path: Path, saved: Sources | None = None) -> Config:
    path = path.absolute()
    reader = TrustedReader(path.parent, saved)
    if not saved and not path.exists():
        raise BadConfig([Mistake("there is no such file; 'heartbeat2mqtt init' writes one", str(path))], [path])
    try:
        loading = _Loading(reader.read(path), path, [])
    except PartlyRead as error:
        loading = _Loading(error.document, path, error.mistakes)
    except ConfigError as error:
        raise BadConfig(error.mistakes, reader.files) from None
    config = loading.config(reader)
    if loading.mistakes:
        redact = Redactor(config.secrets)
        mistakes = sorted(loading.mistakes, key=lambda mistake: (mistake.file or "", mistake.line or 0))
        raise BadConfig([replace(mistake, message=redact(mistake.message)) for mistake in mistakes], reader.files)
    return config


def default_config(path: Path) -> Config:
    """Returns the defaults, with the folders beside a config.yaml at `path`, which need not exist."""
    return replace(_paths_from(path.parent, Config()), path=path)


def _paths_from(folder: Path, section: Section) -> Section:
    paths: dict[str, Any] = {name: value for name, value in vars(section).items() if isinstance(value, Path)}
    return replace(section, **{name: folder / path for name, path in paths.items()})


def host_zone() -> tzinfo:
    try:
        return tzlocal.get_localzone()
    except (LookupError, ValueError) as error:
        raise ValueError(f"the host's time zone cannot be told ({error}); name one") from None


class _Loading:
    def __init__(self, document: Any, path: Path, mistakes: list[Mistake]) -> None:
        self._document = document
        self._path = path
        self._explained = {(mistake.file, mistake.line) for mistake in mistakes}
        self.mistakes = mistakes

    def config(self, reader: TrustedReader) -> Config:
        self._attempt(partial(_SECTION_NAMES, self._document))
        document = self._document if isinstance(self._document, dict) else {}
        settings = self._settings(document)
        secrets = reader.secrets | set(_credentials(settings))
        config = replace(
            settings, path=self._path, files=reader.files, secrets=frozenset(secrets), sources=reader.sources
        )
        jobs = self._attempt(partial(named(rules.anything, max_items=MAX_JOBS), document.get("jobs")), "jobs") or {}
        for job_id, definition in jobs.items():
            self._add(config, partial(define_job, job_id, definition, config, trusted=True), "jobs", job_id)
        if "heartbeat" in document:
            self._add(config, partial(define_heartbeat, document["heartbeat"], config), "heartbeat")
        if "dream" in document or config.models:
            self._add(config, partial(define_dream, document.get("dream"), config), "dream")
        for job in config.jobs.values():
            if message := endless_chain(job, config.jobs.get):
                self._report(vol.Invalid(message, [*([] if job.id in RESERVED_IDS else ["jobs"]), job.id, "schedule"]))
        return config

    def _settings(self, document: dict[str, Any]) -> Config:
        given = [key for key in _SETTINGS if document.get(key) is not None]
        values = {key: self._attempt(partial(_SETTINGS[key], document[key]), key) for key in given}
        if "timezone" not in given:
            values["timezone"] = self._attempt(lambda: rules.Rule(lambda _: host_zone(), {})(None), "timezone") or UTC
        if values.get("models") is None and isinstance(document.get("models"), dict):
            # Their mistakes are listed already; the jobs that name them are not at fault.
            values["models"] = {name: Model(model=name) for name in document["models"]}
        config = Config(**{key: value for key, value in values.items() if value is not None})
        if config.devices.homeassistant and not config.homeassistant.url:
            self._report(vol.Invalid("needs 'url' and 'token' under 'homeassistant'", ["devices", "homeassistant"]))
        config = self._with_channels_resolved(config)
        for name, model in config.models.items():
            for unknown in (each for each in model.fallback if each not in config.models):
                message = f"there is no model '{unknown}'{did_you_mean(unknown, config.models)}"
                self._report(vol.Invalid(message, ["models", name, "fallback"]))
        if self._path.parent / config.checks_dir == self._path.parent / config.jobs_dir:
            self._report(vol.Invalid("must not be the same folder as jobs_dir", ["checks_dir"]))
        return replace(_paths_from(self._path.parent, config), mqtt=_paths_from(self._path.parent, config.mqtt))

    def _with_channels_resolved(self, config: Config) -> Config:
        if config.people and "people" in config.channels:
            self._report(vol.Invalid("cannot be a channel's name beside the section 'people'", ["channels", "people"]))
        readers: dict[str, str] = {}
        for name, channel in config.channels.items():
            if channel.telegram and (first := readers.setdefault(channel.telegram, name)) != name:
                mistake = (
                    f"is the bot of the channel {first}, and only one can read it; deliver to {first}:CHAT instead"
                )
                self._report(vol.Invalid(mistake, ["channels", name, "telegram"]))
        if url := config.homeassistant.url:
            return replace(config, channels={name: with_phones(each, url) for name, each in config.channels.items()})
        for name in (name for name, channel in config.channels.items() if channel.uses_homeassistant):
            self._report(vol.Invalid("needs 'url' and 'token' under 'homeassistant'", ["channels", name]))
        return config

    def _add(self, config: Config, define: Callable[[], Job], *path: str) -> None:
        if job := self._attempt(define, *path):
            config.jobs[job.id] = job

    def _attempt(self, step: Callable[[], Any], *path: str) -> Any:
        try:
            return step()
        except vol.Invalid as error:
            error.prepend(list(path))
            for each in flatten(error):
                self._report(each)
            return None

    def _report(self, error: vol.Invalid) -> None:
        mistake = as_mistake(error, self._document, self._path.name)
        if (mistake.file, mistake.line) not in self._explained or isinstance(error, UnknownKey):
            self.mistakes.append(mistake)


def _credentials(settings: Settings) -> Iterator[str]:
    """Yields what is secret because of the key that holds it, whatever its source."""
    yield from _marked_credentials(settings)
    for address in (settings.mqtt.url, settings.homeassistant.url, *(m.base_url for m in settings.models.values())):
        if password := urlsplit(address or "").password:
            yield from (password, unquote(password))


def _marked_credentials(value: object) -> Iterator[str]:
    if isinstance(value, rules.Credential):
        yield str(value)
    elif isinstance(value, dict | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _marked_credentials(item)
    elif dataclasses.is_dataclass(value):
        for each in dataclasses.fields(value):
            yield from _marked_credentials(getattr(value, each.name))


def json_schema() -> str:
    """Describes config.yaml for editors, from the rules that load it."""
    header = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "heartbeat2mqtt config.yaml"}
    return json.dumps(header | CONFIG.json_schema, indent=1) + "\n"


def save_last_good(config: Config) -> None:
    path, text = config.data_dir / LAST_GOOD_FILE, json.dumps(asdict(config.sources))
    try:
        if not (path.exists() and _is_private(path) and path.read_bytes() == text.encode()):
            write_atomically(path, text, mode=0o600)
    except OSError as error:
        log.warning("The copy of the config in %s could not be saved: %s", config.data_dir, error.strerror)
    remember_data_dir(config.path, config.data_dir)


def load_or_last_good(path: Path) -> tuple[Config, list[Mistake]]:
    """Returns the config, or else the last good one with the file's mistakes. With neither, it raises BadConfig."""
    path = path.absolute()
    try:
        config = load_config(path)
    except BadConfig as error:
        if (last_good := _load_last_good(path)) is None:
            raise
        last_good.files.update({each: stamp(each) for each in error.files})
        return last_good, error.mistakes
    if (empty := emptiness(config)) and (last_good := _load_last_good(path)) and last_good.sources != config.sources:
        return last_good, [empty]
    return config, []


def emptiness(config: Config) -> Mistake | None:
    """Returns a mistake for an empty file, which is valid, but hardly meant where there was more before."""
    if config.sources.files[config.path.name]:
        return None
    return Mistake("is empty, as after a save that was cut short", config.path.name)


def _load_last_good(path: Path) -> Config | None:
    for folder in possible_data_dirs(path):
        with suppress(OSError, ValueError, TypeError, ConfigError):
            if _is_private(folder / LAST_GOOD_FILE):
                config = load_config(path, Sources(**json.loads((folder / LAST_GOOD_FILE).read_bytes())))
                if config.data_dir.samefile(folder):
                    return config
    return None


def _is_private(path: Path) -> bool:
    """Says whether nobody else could have written the copy. A config grants rights."""
    status = path.stat()
    return status.st_uid == os.geteuid() and not status.st_mode & 0o077
