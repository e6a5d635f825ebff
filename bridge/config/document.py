"""YAML in and out. Scalars stay the text that was typed, and each value remembers its line."""

import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from pathlib import Path
from typing import Any

import yaml

from bridge.config.mistakes import ConfigError, Mistake

MAX_YAML_DEPTH = 32
MAX_VALUES = 500_000
MAX_CHARACTERS = 32_000_000
NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,29})(\.[0-9]+)?\Z")

_NULLS = ("", "~", "null", "Null", "NULL")
_HINTS = {
    r"^\s*\t": "indent with spaces, not tabs",
    r"^\s*```": "remove the Markdown fence",
    r"^ *\u00a0|:\u00a0": "there are non-breaking spaces here, as in text from a web page; retype them",
    r"(:|^\s*-)\s+([*@%`]|\{[{%])": "put the value in quotes",
    r"^[^:#]*:\s+[^\"'\s{\[][^#]*:(\s|$)": "a value that holds ': ' needs quotes",
    r"\"[^\"]*\\": "inside double quotes a backslash starts an escape; use single quotes",
}

TagReader = Callable[[str, str], object]
"""Gives the value for a tag and its argument, or raises ValueError."""


class Plain(str):
    """A scalar without quotes. Only such a one can be a number or a boolean inside a payload."""

    __slots__ = ()


class Mapping(dict[str, Any]):
    __slots__ = ("file", "lines")
    file: str
    lines: dict[Hashable, int]


class Items(list[Any]):
    __slots__ = ("file", "lines")
    file: str
    lines: dict[Hashable, int]


def read_file(path: Path, name: str, *, max_bytes: int, tags: TagReader | None = None) -> Any:
    return read_yaml(read_bytes(path, name, max_bytes=max_bytes), name, tags=tags)


def read_bytes(path: Path, name: str, *, max_bytes: int) -> bytes:
    try:
        if path.exists() and not path.is_file():
            raise ConfigError([Mistake("is not a regular file", name)])
        with path.open("rb") as file:
            content = file.read(max_bytes + 1)
    except OSError as error:
        raise ConfigError([Mistake(f"cannot be read: {error.strerror}", name)]) from None
    if len(content) > max_bytes:
        raise ConfigError([Mistake(f"is larger than {max_bytes // 1024} KiB", name)])
    return content


def read_yaml(content: str | bytes, name: str, *, tags: TagReader | None = None) -> Any:
    """Returns the document as Mapping, Items, str and None. Without `tags`, each tag is refused."""
    builder = _Builder(yaml.parse(content, Loader=yaml.CSafeLoader), name, tags)
    try:
        document = builder.document()
    except yaml.MarkedYAMLError as error:
        raise ConfigError([*builder.mistakes, _explain(error, content, name)]) from None
    except yaml.reader.ReaderError as error:
        line = content[: error.position].count(b"\n") + 1 if isinstance(content, bytes) else None
        raise ConfigError(
            [Mistake(f"is not plain UTF-8 text ({error.reason}); save it as UTF-8", name, line)]
        ) from None
    if builder.mistakes:
        raise PartlyRead(builder.mistakes, document)
    return document


class PartlyRead(ConfigError):
    """The syntax is sound, so the rest of the document can still be checked."""

    def __init__(self, mistakes: list[Mistake], document: Any) -> None:
        super().__init__(mistakes)
        self.document = document


def locate(document: object, path: Sequence[Hashable], message: str, file: str | None = None) -> Mistake:
    """Places a mistake at the line of `path`, or of as much of it as exists."""
    line = None
    for step in path:
        if not isinstance(document, Mapping | Items) or step not in document.lines:
            break
        file, line = document.file, document.lines[step]
        document = document[step]  # type: ignore[index, call-overload]  # `lines` has only this container's keys
    key = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).removeprefix(".")
    # In `{password:abc}` the value is part of the key.
    return Mistake(message, file, line, key.partition(":")[0][:200] or None)


def dump_yaml(data: object) -> str:
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=120)


class _Builder:
    """Builds from parser events, because PyYAML's own composer has no limits and lets a duplicate key win."""

    def __init__(self, events: Iterator[yaml.Event], name: str, tags: TagReader | None) -> None:
        self._events = events
        self._name = name
        self._tags = tags
        self._anchors: dict[str, tuple[object, int, int, int]] = {}
        self._values = self._characters = self._max_depth = 0
        self.mistakes: list[Mistake] = []

    def document(self) -> object:
        document = None
        for event in self._events:
            if isinstance(event, yaml.NodeEvent) and (value := self._value(event, 0)) is not None:
                if document is not None:
                    raise self._fatal(event, "a second document starts here; remove the '---' above it")
                document = value
        return document

    def _value(self, event: Any, depth: int) -> object:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event, depth)
        before, outer_max_depth = (self._values, self._characters), self._max_depth
        self._max_depth = depth
        self._count(event, 1, len(getattr(event, "value", "")), depth)
        if isinstance(event, yaml.ScalarEvent):
            value = self._scalar(event)
        elif event.tag:
            raise self._fatal(event, f"the tag {event.tag} is not allowed here")
        elif isinstance(event, yaml.MappingStartEvent):
            value = self._mapping(depth + 1)
        else:
            value = self._items(depth + 1)
        if event.anchor:
            size = self._values - before[0], self._characters - before[1], self._max_depth - depth
            self._anchors[event.anchor] = (value, *size)
        self._max_depth = max(self._max_depth, outer_max_depth)
        return value

    def _alias(self, event: Any, depth: int) -> object:
        if event.anchor not in self._anchors:
            raise self._fatal(event, "this '*' names no anchor; if it is text, put the value in quotes")
        value, values, characters, height = self._anchors[event.anchor]
        self._count(event, values, characters, depth + height)
        return value

    def _count(self, event: Any, values: int, characters: int, depth: int) -> None:
        self._values += values
        self._characters += characters
        self._max_depth = max(self._max_depth, depth)
        if depth > MAX_YAML_DEPTH:
            raise self._fatal(event, f"is nested more than {MAX_YAML_DEPTH} levels deep")
        max_values = MAX_VALUES if self._tags else MAX_VALUES // 50
        if self._values > max_values or self._characters > max_values * (MAX_CHARACTERS // MAX_VALUES):
            raise self._fatal(event, f"is too large with its aliases written out; the limit is {max_values:,} values")

    def _scalar(self, event: Any) -> object:
        if event.tag is None:
            if event.style:
                return event.value
            return None if event.value in _NULLS else Plain(event.value)
        try:
            if self._tags is None:
                raise ValueError(f"tags such as {event.tag} work only in config.yaml; if it is text, put it in quotes")
            return self._tags(event.tag, event.value)
        except ConfigError as error:
            self.mistakes += error.mistakes
        except ValueError as error:
            self.mistakes.append(self._mistake(event, str(error)))
        return None

    def _items(self, depth: int) -> Items:
        items = Items()
        items.file = self._name
        items.lines = {}
        while not isinstance(event := next(self._events), yaml.SequenceEndEvent):
            items.lines[len(items)] = _line(event)
            items.append(self._value(event, depth))
        return items

    def _mapping(self, depth: int) -> Mapping:
        mapping = Mapping()
        mapping.file = self._name
        mapping.lines = {}
        merged: list[object] = []
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                raise self._fatal(event, "a key must be plain text; if this is a template, put the value in quotes")
            key, value = event.value, self._value(next(self._events), depth)
            if key == "<<" and not event.style:
                merged += value if isinstance(value, list) else [value]
            elif key in mapping:
                self.mistakes.append(self._mistake(event, f"'{key}' is already set in line {mapping.lines[key]}"))
            else:
                mapping[key] = value
                mapping.lines[key] = _line(event)
        for source in merged:
            if not isinstance(source, Mapping):
                raise self._fatal(event, "'<<' merges only mappings")
            for key in (key for key in source if key not in mapping):
                mapping[key] = source[key]
                mapping.lines[key] = source.lines[key]
        return mapping

    def _mistake(self, event: Any, message: str) -> Mistake:
        return Mistake(message, self._name, _line(event))

    def _fatal(self, event: Any, message: str) -> ConfigError:
        return ConfigError([*self.mistakes, self._mistake(event, message)])


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


def _explain(error: yaml.MarkedYAMLError, content: str | bytes, name: str) -> Mistake:
    """PyYAML's own text quotes the line, which may hold a password."""
    unclosed = error.context_mark and ("quoted" in (error.context or "") or "simple key" in (error.context or ""))
    mark = error.context_mark if unclosed else error.problem_mark
    number = mark.line if mark else 0
    lines = (content.decode(errors="replace") if isinstance(content, bytes) else content).splitlines()
    # The parser may stumble only on the line after the slip.
    suspects = reversed(lines[max(number - 1, 0) : number + 1])
    hint = next(
        (f"; {hint}" for line in suspects for pattern, hint in _HINTS.items() if re.search(pattern, line[:500])), ""
    )
    cause = " ".join(part for part in (error.problem, error.context) if part)
    return Mistake(f"is not valid YAML: {cause}{hint}", name, number + 1)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        if re.search("[\x85\u2028\u2029]", text):  # in any other style, these come back as a different line break
            return self.represent_scalar("tag:yaml.org,2002:str", str(text), style='"')
        return self.represent_scalar("tag:yaml.org,2002:str", str(text), style="|" if "\n" in text else None)

    def represent_plain(self, text: Plain) -> yaml.ScalarNode:
        if NUMBER.match(text) or text in ("true", "false"):
            return self.represent_scalar(self.resolve(yaml.ScalarNode, text, (True, False)), str(text))  # type: ignore[no-untyped-call]  # a gap in the stubs
        return self.represent_text(text)

    def represent_decimal(self, number: float) -> yaml.ScalarNode:
        from decimal import Decimal

        digits = format(Decimal(repr(number)), "f")  # NUMBER has no exponents, so that `1e3` can stay text
        return self.represent_scalar("tag:yaml.org,2002:float", digits if "." in digits else f"{digits}.0")


_Dumper.add_representer(str, _Dumper.represent_text)
_Dumper.add_representer(Plain, _Dumper.represent_plain)
_Dumper.add_representer(float, _Dumper.represent_decimal)
_Dumper.add_representer(Mapping, _Dumper.represent_dict)
_Dumper.add_representer(Items, _Dumper.represent_list)
