"""Finds the entries of `tasks:` blocks among the lines of a checklist."""

import re
import textwrap
from collections.abc import Collection, Iterator
from dataclasses import dataclass, fields

from heartbeat.check import Check

_KEYS = frozenset(each.name.rstrip("_") for each in fields(Check))
_TASKS = re.compile(r"\s*tasks\s*:\s*(?:#.*|(\[\s*(?:\{.*)?\]))?", re.IGNORECASE)
_TASKS_TITLE = re.compile(r"[#*_ ]+tasks[:*_ ]*", re.IGNORECASE)
_LIST_ITEM = re.compile(r"\s*[-*+–•](?:\s+(.*))?")
_KEY = re.compile(r"""\s*["']?([A-Za-z_]+)["']?\s*:(?:\s|$)""")
ENTRY_START = re.compile(r"\s*[-*+–•]\s+(?:name|id)\s*[:：]")

# What a word processor or a web page makes of YAML: other bullets, other spaces, and curly quotes around a value.
_OTHER_BULLET = re.compile(r"^(\s*)[*+–•]")
_LINE_START = re.compile(r"^[- \xa0]*(?:\w+:[ \xa0]*)?", re.MULTILINE)
_CURLY_VALUE = re.compile(r"^([- ]*\w+: +)[“„‘]([^“”„‘\n]*)[”“’] *$", re.MULTILINE)

Lines = dict[int, str]
"""By line number, in order."""


@dataclass(frozen=True, slots=True)
class Entry:
    """One item of a `tasks:` block as a YAML list of its own, so that a mistake in it spoils no other."""

    line: int
    yaml: str


def take_entries(lines: Lines) -> Iterator[Entry]:
    """Yields the entries, and removes them from `lines`."""
    for number in list(lines):
        start = _TASKS.fullmatch(lines.get(number, "").rstrip())
        if not start and not _is_titled_block(lines, number):
            continue
        entries = [Entry(number, start[1])] if start and start[1] else list(_take_block(lines, number))
        if entries:
            del lines[number]
        yield from entries


def _is_titled_block(lines: Lines, number: int) -> bool:
    """Tells whether this is a heading `Tasks` with an entry right below it. Mostly it stands above prose."""
    if not _TASKS_TITLE.fullmatch(lines.get(number, "")):
        return False
    first = _next_content(lines, number)
    return first is not None and ENTRY_START.match(lines[first]) is not None


def _take_block(lines: Lines, start: int) -> Iterator[Entry]:
    """Takes the entries of one block. A bullet that is plain prose stays in `lines`, for the model."""
    end = start
    while (first := _next_content(lines, end)) is not None:
        item = _LIST_ITEM.fullmatch(lines[first].rstrip())
        if not item and (end > start or indent(lines[first]) <= indent(lines[start])):
            return
        last = _last_line(lines, first, lines[first], _KEYS) if item else _last_line(lines, first, lines[start], ())
        if _is_entry(item[1] or "" if item else lines[first], several_lines=last > first):
            text = "\n".join(lines.get(number, "") for number in range(first, last + 1))
            for number in range(end + 1, last + 1):
                lines.pop(number, None)
            yield Entry(first, _as_yaml(text))
        end = last


def _as_yaml(text: str) -> str:
    text = _LINE_START.sub(lambda start: start[0].replace("\xa0", " "), _OTHER_BULLET.sub(r"\1-", text))
    text = _CURLY_VALUE.sub(lambda pair: pair[1] + "'{}'".format(pair[2].replace("'", "''")), text)
    return textwrap.dedent(text)


def _is_entry(text: str, *, several_lines: bool) -> bool:
    """Tells an entry from prose such as `- Note: be brief`. One with a misspelt key counts, so it is reported."""
    if key := _KEY.match(text):
        return key[1].lower() in _KEYS or (key[1].islower() and several_lines)
    return text.startswith("{") or (several_lines and (not text or text.startswith(("name:", "id:"))))


def _last_line(lines: Lines, first: int, parent: str, keys: Collection[str]) -> int:
    """Returns the end of the lines that are deeper than `parent`, or that start with one of these keys."""

    def belongs(line: str) -> bool:
        key = _KEY.match(line)
        return indent(line) > indent(parent) or (key is not None and key[1] in keys)

    last = first
    while (following := _next_content(lines, last)) is not None and belongs(lines[following]):
        last = following
    while lines.get(last + 1, "").lstrip().startswith("#") and indent(lines[last + 1]) > indent(lines[first]):
        last += 1
    return last


def _next_content(lines: Lines, after: int) -> int | None:
    """Returns the next line that is not blank, a comment or an opening fence."""
    number = after + 1
    while number in lines:
        line = lines[number].strip()
        if line and not line.startswith(("#", "```y")):
            return number
        number += 1
    return None


def indent(line: str) -> int:
    return len(line) - len(line.lstrip())
