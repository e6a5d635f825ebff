"""What jobs_dir and checks_dir have in common: one `<id>.yaml` for each thing, which anyone may have written."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bridge.config.document import dump_yaml, read_bytes, read_file, read_yaml
from bridge.config.mistakes import ConfigError, Mistake

MAX_FILE_BYTES = 256 * 1024

# Other files, such as an editor's backups, are none of our business. These were surely meant for us.
_MEANT_FOR_US = re.compile(r"[^.#].*\.(ya?ml|ya?ml\.txt)", re.IGNORECASE)
_WELL_NAMED = re.compile(r"[a-z0-9_-]{1,64}\.ya?ml")
_USUAL_KEYS = {"job": ("schedule", "message"), "check": ("watch", "when")}


def is_definition_file(name: str) -> bool:
    return _MEANT_FOR_US.fullmatch(name) is not None


def list_definition_files(folder: Path) -> list[str]:
    try:
        return sorted(filter(is_definition_file, os.listdir(folder)))  # noqa: PTH208 - a Path each is slow
    except FileNotFoundError:
        return []
    except OSError as error:
        raise ConfigError([Mistake(f"cannot be read: {error.strerror}", str(folder))]) from None


def label_of(path: Path) -> str:
    return f"{path.parent.name}/{path.name}"


def naming_mistake(folder: Path, name: str, noun: str) -> str | None:
    if not _WELL_NAMED.fullmatch(name):
        return "must be named <id>.yaml, with an id of 1 to 64 of a-z, 0-9, '_' and '-'"
    if name.endswith(".yml") and (folder / (rival := f"{name.removesuffix('.yml')}.yaml")).exists():
        return f"{rival} already defines this {noun}"
    return None


def read_definition(path: Path, noun: str) -> dict[str, Any]:
    label, (first, second) = label_of(path), _USUAL_KEYS[noun]
    document = read_file(path, label, max_bytes=MAX_FILE_BYTES)
    if not isinstance(document, dict):
        raise ConfigError([Mistake(f"must hold one {noun}'s keys, such as '{first}:' and '{second}:'", label, 1)])
    if len(document) == 1 and isinstance(inner := next(iter(document.values())), dict) and first in inner:
        raise ConfigError([Mistake(f"the file's name is the {noun}'s id; leave out the line above its keys", label, 1)])
    return document


def definition_text(definition: Mapping[str, Any], noun: str, replaces: Path | None = None) -> str:
    """Returns the text of a file, with the comments of the one that it replaces.

    Raises ConfigError if it could not be read again, before a good file is replaced by it.
    """
    text = dump_yaml(definition)
    if replaces and b"#" in (old := read_bytes(replaces, label_of(replaces), max_bytes=MAX_FILE_BYTES)):
        from bridge.config.comments import with_comments_of

        text = with_comments_of(old, text)
    if len(text.encode()) > MAX_FILE_BYTES:
        raise ConfigError([Mistake(f"the {noun}'s file would be larger than {MAX_FILE_BYTES // 1024} KiB")])
    read_yaml(text, f"the {noun}")
    return text
