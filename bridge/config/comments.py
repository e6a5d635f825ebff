"""Changes the keys of a YAML file, and keeps its comments and its layout."""

from collections.abc import Mapping, MutableMapping
from contextlib import suppress
from io import StringIO
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from bridge.config.document import dump_yaml, read_yaml
from bridge.config.mistakes import ConfigError

_NO_FOLDING = 100_000


def with_comments_of(old: bytes, new: str) -> str:
    """Returns a text that says what `new` says, and looks as much like `old` as it can.

    A comment line that has lost its place, as when its key is removed, moves to the end.
    """
    text = new
    # ruamel.yaml gives scalars a type, and shares what an alias names, so it can change more than was asked.
    with suppress(YAMLError, ConfigError, ValueError):
        edited = _edited(old, new)
        text = edited if _meaning(edited) == _meaning(new) else new
    kept = {line.strip() for line in text.splitlines()}
    lines = (line.strip() for line in old.decode("utf-8-sig", errors="replace").splitlines())
    lost = [line for line in lines if line.startswith("#") and line.isprintable() and line not in kept]
    return text + "".join(f"{line}\n" for line in lost)


def _edited(old: bytes, new: str) -> str:
    yaml, stream = YAML(), StringIO()
    yaml.preserve_quotes, yaml.width = True, _NO_FOLDING
    yaml.indent(mapping=2, sequence=4, offset=2)
    document = yaml.load(old)
    _update(document, yaml.load(new), read_yaml(old, "the file"), read_yaml(new, "the file"))
    yaml.dump(document, stream)
    return stream.getvalue()


def _update(
    document: MutableMapping[Any, Any], wanted: Mapping[Any, Any], before: Mapping[str, Any], after: Mapping[str, Any]
) -> None:
    """Touches only the keys that differ. `before` and `after` are those two as the bridge reads them."""
    for key in [key for key in document if key not in wanted]:
        del document[key]
    for key, value in wanted.items():
        was, now = before.get(key), after.get(key)
        if isinstance(was, dict) and isinstance(now, dict):
            _update(document[key], value, was, now)
        elif key not in document or dump_yaml(was) != dump_yaml(now):
            document[key] = value


def _meaning(text: str) -> str:
    """Tells a number from a text that looks like one, and ignores the order of the keys."""

    def ordered(node: object) -> object:
        return {key: ordered(node[key]) for key in sorted(node)} if isinstance(node, dict) else node

    return dump_yaml(ordered(read_yaml(text, "the file")))
