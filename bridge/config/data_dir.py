"""Finds the data folder while config.yaml has a mistake, which may hide `data_dir`."""

import os
from contextlib import suppress
from pathlib import Path

from bridge.config.document import PartlyRead, read_yaml
from bridge.config.mistakes import ConfigError
from bridge.config.tags import TrustedReader
from bridge.util.files import write_atomically

_DEFAULT = "data"


def possible_data_dirs(config_path: Path) -> list[Path]:
    """Returns the one that the file seems to name, and the one that a bridge last ran on."""
    last = config_path.parent / _DEFAULT
    with suppress(OSError, ValueError):
        last = config_path.parent / _pointer(config_path).read_text(encoding="utf-8")
    return list(dict.fromkeys([_named(config_path), last]))


def remember_data_dir(config_path: Path, data_dir: Path) -> None:
    """Notes the folder beside the config. Where that is read-only, what the file seems to name must do."""
    pointer, folder = _pointer(config_path), config_path.parent
    name = str(data_dir.relative_to(folder) if data_dir.is_relative_to(folder) else data_dir)
    with suppress(OSError, ValueError):
        if name == _DEFAULT:
            pointer.unlink(missing_ok=True)
        elif not pointer.exists() or pointer.read_text(encoding="utf-8") != name:
            write_atomically(pointer, name)


def _pointer(config_path: Path) -> Path:
    return config_path.with_name(f".{config_path.name}.data_dir")


def _named(path: Path) -> Path:
    try:
        document = TrustedReader(path.parent).read(path)
    except PartlyRead as error:
        document = error.document
    except ConfigError:
        document = None
        with suppress(OSError, ConfigError):
            lines = [line for line in path.read_bytes().splitlines() if line.startswith(b"data_dir:")]
            document = read_yaml(b"".join(lines[:1]), path.name)
    named = document.get("data_dir") if isinstance(document, dict) else None
    return path.parent / os.path.expanduser(named if isinstance(named, str) else _DEFAULT)  # noqa: PTH111 - it never raises
