"""`!secret`, `!env_var` and `!include`, which only config.yaml and what it includes may use."""

import os
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from bridge.config.document import TagReader, read_bytes, read_yaml
from bridge.config.mistakes import ConfigError, Mistake
from bridge.util.files import Stamp, stamp
from bridge.util.redaction import Secret, Tagged
from cron.text import did_you_mean

MAX_FILE_BYTES = 8 * 1024 * 1024
MAX_INCLUDE_DEPTH = 8
MAX_INCLUDES = 200


@dataclass(frozen=True, slots=True)
class Sources:
    """All that a config was read from. Files go by their path from its folder."""

    files: dict[str, str] = field(default_factory=dict)
    environment: dict[str, str] = field(default_factory=dict)


class TrustedReader:
    """Reads config.yaml, and notes each file and each secret that it meets."""

    def __init__(self, root: Path, saved: Sources | None = None) -> None:
        """With `saved`, it reads those instead of the files and the environment."""
        self._saved = saved
        self._root = root
        self._secret_files: dict[Path, dict[str, Any]] = {}
        self._includes = 0
        self.files: dict[Path, Stamp] = {}
        self.secrets: set[str] = set()
        self.sources = Sources()

    def read(self, path: Path, including: tuple[Path, ...] = ()) -> Any:
        self.files[path] = stamp(path)
        return self._read_yaml(path, partial(self._tag, (*including, path)))

    def _tag(self, chain: tuple[Path, ...], tag: str, argument: str) -> object:
        if tag not in ("!secret", "!env_var", "!include"):
            raise ValueError("the only tags are !secret, !env_var and !include; put text that starts with ! in quotes")
        if not argument.strip():
            raise ValueError(f"{tag} needs a name after it")
        if tag == "!secret":
            return self._secret(argument, chain[-1].parent)
        return self._environment(argument) if tag == "!env_var" else self._include(argument, chain)

    def _include(self, name: str, chain: tuple[Path, ...]) -> object:
        path = Path(os.path.normpath(chain[-1].parent / name))
        if path in chain:
            raise ValueError(f"{name} includes itself")
        self._includes += 1
        if len(chain) > MAX_INCLUDE_DEPTH or self._includes > MAX_INCLUDES:
            raise ValueError(f"there are at most {MAX_INCLUDES} includes, nested at most {MAX_INCLUDE_DEPTH} deep")
        if not self._exists(path):
            self.files[path] = stamp(path)
            raise ValueError(f"there is no file {self._name(path)} to include")
        return self.read(path, chain)

    def _secret(self, name: str, folder: Path) -> object:
        """Looks in the secrets.yaml beside the file, and then in each one above it, up to config.yaml's folder."""
        folders = [each for each in (folder, *folder.parents) if each == folder or each.is_relative_to(self._root)]
        known: dict[str, Any] = {}
        for each in dict.fromkeys([*folders, self._root]):
            known = self._secrets_in(each / "secrets.yaml") | known
        if known.get(name) is None:
            raise ValueError(f"secrets.yaml has no '{name}'{did_you_mean(name, known.keys() - {name})}")
        return self._mark(known[name])

    def _secrets_in(self, path: Path) -> dict[str, Any]:
        if path not in self._secret_files:
            self.files[path] = stamp(path)
            self._secret_files[path] = {}
            if self._exists(path):
                secrets = self._read_yaml(path, self._only_environment) or {}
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

    def _exists(self, path: Path) -> bool:
        return self._name(path) in self._saved.files if self._saved else path.exists()

    def _read_yaml(self, path: Path, tags: TagReader) -> Any:
        name = self._name(path)
        if self._saved is None:
            content = read_bytes(path, name, max_bytes=MAX_FILE_BYTES)
        elif name in self._saved.files:
            content = self._saved.files[name].encode(errors="surrogateescape")
        else:
            raise ConfigError([Mistake("is not in the saved copy", name)])
        self.sources.files[name] = content.decode(errors="surrogateescape")
        return read_yaml(content, name, tags=tags)

    def _only_environment(self, tag: str, argument: str) -> object:
        if tag != "!env_var" or not argument.strip():
            raise ValueError("a value that starts with ! needs quotes")
        return self._environment(argument)

    def _environment(self, argument: str) -> Tagged:
        name, *default = argument.split()
        environment = self._saved.environment if self._saved else os.environ
        if name in environment:
            self.sources.environment[name] = environment[name]
        elif not default:
            raise ValueError(f"the environment variable {name} is not set")
        return Tagged(environment.get(name, " ".join(default)))
