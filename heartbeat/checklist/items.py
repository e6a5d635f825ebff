"""The separate things that a checklist asks for, each of which a rule may replace."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from heartbeat.checklist.entries import Lines, indent

_MARKER = re.compile(r"\s*(?:[-*+•]|[0-9]{1,3}[.)])(?:\s*\[\s?\]|\s)\s*")
_QUALIFIER = re.compile(r"\W*(?:only|unless|except|but|not|and|or|nur|außer|aber|sauf|mais|solo|salvo|pero)\b", re.I)


@dataclass(frozen=True, slots=True)
class Item:
    wording: str
    """What a rule's `replaces` must say."""
    text: str
    lines: tuple[int, ...]
    context: tuple[str, ...] = ()
    """The headings above it, and the line that leads into its list."""
    lead_in: int | None = None
    entry: Mapping[str, Any] = field(default_factory=dict)
    """Its keys, if it is an entry of `tasks:`."""


def prose_items(lines: Lines, content: Collection[int], headings: Collection[int]) -> Iterator[Item]:
    """Yields the items. A bullet with all that is nested in it is one, since a nested line may qualify it."""
    titles: dict[int, str] = {}
    lead_in = None
    for numbers in _groups(lines, sorted({*content, *headings}), headings):
        first = lines[numbers[0]]
        if numbers[0] in headings:
            level = len(first.strip()) - len(first.strip().lstrip("#"))
            titles = {each: title for each, title in titles.items() if each < level} | {level: first.strip("# ")}
            lead_in = None
        elif len(numbers) == 1 and first.rstrip("*_ ").endswith((":", "：")) and not _MARKER.match(first):
            lead_in = numbers[0]
        else:
            marker = _MARKER.match(first)
            text = " ".join(" ".join(lines[number] for number in numbers)[marker.end() if marker else 0 :].split())
            context = (*titles.values(), *([lines[lead_in].strip()] if lead_in else []))
            yield Item(text, text, tuple(numbers), context, lead_in)


def _groups(lines: Lines, numbers: list[int], headings: Collection[int]) -> list[list[int]]:
    groups: list[list[int]] = []
    for number in numbers:
        if (
            groups
            and groups[-1][0] not in headings
            and number not in headings
            and _continues(lines, groups[-1], number)
        ):
            groups[-1].append(number)
        else:
            groups.append([number])
    return groups


def _continues(lines: Lines, group: list[int], number: int) -> bool:
    line, first = lines[number], lines[group[0]]
    if _MARKER.match(line):
        return bool(_MARKER.match(first)) and indent(line) > indent(first)
    is_wrapped = number == group[-1] + 1 and (line.lstrip()[0].islower() or not line.lstrip()[0].isalpha())
    return indent(line) > indent(first) or is_wrapped or bool(_QUALIFIER.match(line))
