"""One import, from a path to the written files."""

import os
from dataclasses import replace
from datetime import datetime, tzinfo
from pathlib import Path

from bridge.config.load import Config, default_config, host_zone, load_config
from bridge.importers import hermes, nanobot, openclaw
from bridge.importers.plan import ImportPlan, write_new
from bridge.importers.reading import CannotImport, Unusable
from bridge.importers.source import Destination, ImportSource

_READERS = {"nanobot": nanobot.read, "hermes": hermes.read, "openclaw": openclaw.read}
_FIRST_CONFIG = b"""\
# Written by `heartbeat2mqtt import`. The imported jobs are in jobs.d.
# Add `mqtt`, `models`, `channels` and `heartbeat` here; every key is described in docs/configuration.md.
"""


def run_import(
    tool: str,
    path: Path,
    config_path: Path,
    now: datetime,
    *,
    zone: tzinfo | None = None,
    dry_run: bool = False,
    again: bool = False,
) -> ImportPlan:
    """Raises CannotImport, or ConfigError for our own config.yaml."""
    first = not os.path.lexists(config_path)
    config = default_config(config_path) if first else load_config(config_path)
    host = _host_zone(config)
    here = Destination(replace(config, timezone=host) if first else config, now, host, zone)
    try:
        source = _read(tool, Path(os.path.abspath(path)), here)  # noqa: PTH100 - a linked `cron` keeps its name
        if first and any(folder.resolve() == config_path.parent.resolve() for folder in source.folders):
            raise CannotImport(f"{config_path.parent} is {tool}'s folder. Import from another one, or give --config.")
        plan = ImportPlan(source, here, again=again)
    except OSError as error:
        raise CannotImport(f"{error.filename or path} cannot be read: {error.strerror or error}.") from None
    if first:
        plan.notes.insert(0, f"{config_path} {'would be' if dry_run else 'was'} created, with no settings in it.")
    if not dry_run:
        _write(plan, config_path if first else None)
    return plan


def _read(tool: str, path: Path, here: Destination) -> ImportSource:
    if not (path.is_file() or path.is_dir()):
        raise CannotImport(f"There is no file or folder {path}.")
    try:
        return _READERS[tool](path, here)
    except Unusable as error:  # not a job's, so it is in the tool's settings
        raise CannotImport(f"The settings of {tool} cannot be used: {error}.") from None


def _write(plan: ImportPlan, new_config: Path | None) -> None:
    try:
        if new_config:
            write_new(new_config, _FIRST_CONFIG)
        plan.write()
    except OSError as error:
        raise CannotImport(
            f"{error.filename or 'A file'} cannot be written: {error.strerror}. Import again to finish."
        ) from None


def _host_zone(config: Config) -> tzinfo:
    """Only a zone with a name can be written into a job's file."""
    try:
        zone = host_zone()
    except ValueError:
        return config.timezone
    return config.timezone if str(zone) == "local" else zone
