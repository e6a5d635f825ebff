"""The last config that a bridge ran with, for a start at which config.yaml has a mistake."""

import json
import logging
import os
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from bridge.config.data_dir import possible_data_dirs, remember_data_dir
from bridge.config.load import Config, load_config
from bridge.config.mistakes import BadConfig, ConfigError, Mistake
from bridge.config.tags import Sources
from bridge.util.files import stamp, write_atomically

log = logging.getLogger(__name__)

FILE_NAME = "last-good-config.json"


def save_last_good(config: Config) -> None:
    path, text = config.data_dir / FILE_NAME, json.dumps(asdict(config.sources))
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
            if _is_private(folder / FILE_NAME):
                config = load_config(path, Sources(**json.loads((folder / FILE_NAME).read_bytes())))
                if config.data_dir.samefile(folder):
                    return config
    return None


def _is_private(path: Path) -> bool:
    """Says whether nobody else could have written the copy. A config grants rights."""
    status = path.stat()
    return status.st_uid == os.geteuid() and not status.st_mode & 0o077
