"""`!secret`, `!env_var` and `!include`, which only config.yaml and what it includes may use."""

import os
from functools import partial
from pathlib import Path
from typing import Any

from bridge.config.document import read_file
from bridge.config.rules import suggestion
from bridge.util.files import Stamp, stamp
from bridge.util.redaction import Secret, Tagged

MAX_FILE_BYTES = 8 * 1024 * 1024
MAX_INCLUDE_DEPTH = 8
MAX_INCLUDES = 200


class TrustedReader:
    """Reads config.yaml, and notes each file and each secret that it meets."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._secret_files: dict[Path, dict[str, Any]] = {}
        self._includes = 0
        self.files: dict[Path, Stamp] = {}
        self.secrets: set[str] = set()

    def read(self, path: Path, including: tuple[Path, ...] = ()) -> Any:
        self.files[path] = stamp(path)
        return read_file(path, self._name(path), largest=MAX_FILE_BYTES, tags=partial(self._tag, (*including, path)))

    def _tag(self, chain: tuple[Path, ...], tag: str, argument: str) -> object:
        if tag not in ("!secret", "!env_var", "!include"):
            raise ValueError("the only tags are !secret, !env_var and !include; put text that starts with ! in quotes")
        if not argument.strip():
            raise ValueError(f"{tag} needs a name after it")
        if tag == "!secret":
            return self._secret(argument, chain[-1].parent)
        return _environment(argument) if tag == "!env_var" else self._include(argument, chain)

    def _include(self, name: str, chain: tuple[Path, ...]) -> object:
        path = Path(os.path.normpath(chain[-1].parent / name))
        if path in chain:
            raise ValueError(f"{name} includes itself")
        self._includes += 1
        if len(chain) > MAX_INCLUDE_DEPTH or self._includes > MAX_INCLUDES:
            raise ValueError(f"there are at most {MAX_INCLUDES} includes, nested at most {MAX_INCLUDE_DEPTH} deep")
        if not path.exists():
            self.files[path] = stamp(path)
            raise ValueError(f"there is no file {self._name(path)} to include")
        return self.read(path, chain)

    def _secret(self, name: str, folder: Path) -> object:
        """From the secrets.yaml beside the file, or else the nearest one above it, up to config.yaml's folder."""
        folders = [each for each in (folder, *folder.parents) if each == folder or each.is_relative_to(self._root)]
        known: dict[str, Any] = {}
        for each in dict.fromkeys([*folders, self._root]):
            known = self._secrets_in(each / "secrets.yaml") | known
        if known.get(name) is None:
            raise ValueError(f"secrets.yaml has no '{name}'{suggestion(name, known.keys() - {name})}")
        return self._mark(known[name])

    def _secrets_in(self, path: Path) -> dict[str, Any]:
        if path not in self._secret_files:
            self.files[path] = stamp(path)
            self._secret_files[path] = {}
            if path.exists():
                secrets = read_file(path, self._name(path), largest=MAX_FILE_BYTES, tags=_only_environment) or {}
                if not isinstance(secrets, dict):
                    raise ValueError("secrets.yaml must have one 'name: value' on each line")
                self._secret_files[path] = secrets
        return self._secret_files[path]

    def _mark(self, value: object) -> object:
        if isinstance(value, list):
            return [self._mark(item) for item in value]
        if isinstance(value, dict):
            return {key: self._mark(item) for key, item in value.items()}
        if isinstance(value, str):
            self.secrets.add(str(value))
            return Secret(value)
        return value

    def _name(self, path: Path) -> str:
        return os.path.relpath(path, self._root)


def _only_environment(tag: str, argument: str) -> object:
    if tag != "!env_var" or not argument.strip():
        raise ValueError("a value that starts with ! needs quotes")
    return _environment(argument)


def _environment(argument: str) -> Tagged:
    name, *default = argument.split()
    if name not in os.environ and not default:
        raise ValueError(f"the environment variable {name} is not set")
    return Tagged(os.environ.get(name, " ".join(default)))
