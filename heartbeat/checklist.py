"""HEARTBEAT.md as people write it: prose for the model, and the entries of `tasks:` blocks.

It is read line by line and not as a Markdown tree, because a checklist may lie wholly inside a fence,
and a `tasks:` block may be fenced, indented or flush.
"""

import re
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields

from heartbeat.check import Check

LARGEST_CHECKLIST = 64 * 1024

_KEYS = frozenset(each.name.rstrip("_") for each in fields(Check))
_FINISHED = frozenset({"completed", "done", "已完成"})
_ACTIVE = frozenset({"active tasks", "活动任务", "活跃任务", "当前任务", "进行中的任务", "待办任务", "活動任務"})

_CODE_OR_COMMENT = re.compile(r"`[^`\n]{1,200}`|<!--.*?(-->|\Z)", re.DOTALL)
_HEADING = re.compile(r" {0,3}(#{1,6})(?!#)(.*)")
_BULLET = r"(?:[-*+•]|[0-9]{1,3}[.)])"
_ITEM = re.compile(rf"\s*{_BULLET}\s")
_TICKED = re.compile(rf"\s*(?:{_BULLET}\s*)?\[[xX✓✔]\](?!\()")
_UNTICKED = re.compile(rf"\s*{_BULLET}\s*\[\s?\]")
_FILLER = re.compile(
    rf"#.*|(?:```|~~~)[`~]*\s?[\w-]*|[-*_=|:> ]*|(?:{_BULLET}\s*)?(?:\[\s?\])?|tasks:"
    rf"|{_BULLET}\s+(?:\[[^\]]*\]\([^)]*\)|<?https?://\S+)",
    re.IGNORECASE,
)
_TASKS = re.compile(r"\s*tasks\s*:\s*(?:#.*|(\[\s*(?:\{.*)?\]))?", re.IGNORECASE)
_LIST_ITEM = re.compile(r"\s*[-*+](?:\s+(.*))?")
_KEY = re.compile(r"""\s*["']?([A-Za-z_]+)["']?\s*:(?:\s|$)""")
_TIME = re.compile(r"(?<![0-9])[0-9]{1,2}(?::[0-5][0-9]|\s?[ap]m\b)|(?:[0-9*][0-9*/,-]{0,20} ){4}[0-9*]", re.IGNORECASE)

Lines = dict[int, str]
"""By line number, in order."""


@dataclass(frozen=True, slots=True)
class Entry:
    """One item of a `tasks:` block as a YAML list of its own, so that a mistake in it spoils no other."""

    line: int
    yaml: str


@dataclass(slots=True)
class Checklist:
    prose: str = ""
    """The author's own text, less comments, finished items and tasks. Empty if it asks for nothing."""
    entries: list[Entry] = field(default_factory=list)
    hints: list[tuple[int, str]] = field(default_factory=list)
    """What the author may not expect, by line."""


def read_checklist(text: str) -> Checklist:
    checklist = Checklist()
    text = re.sub(r"\r\n?", "\n", text)
    lines = dict(enumerate(_without_comments(text, checklist).split("\n"), start=1))
    _drop_finished_sections(lines, checklist)
    checklist.entries = list(_take_entries(lines))
    _drop_front_matter(lines)
    _drop_ticked_items(lines)
    headings = _headings(lines)
    live = [n for n, line in lines.items() if n not in headings and not _FILLER.fullmatch(" ".join(line.split()))]
    if live and _is_introduction(live, lines, headings):
        checklist.hints.append((live[0], "this was read as an introduction; put tasks under the Active Tasks heading"))
    elif live:
        checklist.prose = re.sub(r"\n{3,}", "\n\n", "\n".join(lines.values())).strip("\n")
    for number in headings:
        if _TIME.search(lines[number]):
            hint = "nothing enforces the time in this heading; for an exact time use a job, or a task's active_hours"
            checklist.hints.append((number, hint))
    checklist.hints.sort()
    return checklist


def _without_comments(text: str, checklist: Checklist) -> str:
    def blank(match: re.Match[str]) -> str:
        if match[1] == "":
            line = text.count("\n", 0, match.start()) + 1
            checklist.hints.append((line, "this comment is never closed with -->, so it was read as text"))
        return "\n" * match[0].count("\n") if match[1] else match[0]

    return _CODE_OR_COMMENT.sub(blank, text)


def _headings(lines: Lines) -> dict[int, tuple[int, str]]:
    """The level and title of each heading."""
    found = {}
    for number, line in lines.items():
        below = lines.get(number + 1, "").strip()
        if heading := _HEADING.fullmatch(line):
            found[number] = len(heading[1]), heading[2].strip().strip("#*_: ").casefold()
        elif len(below) >= 3 and set(below) in ({"="}, {"-"}):
            title = line.strip().casefold()
            # People also put a rule right under a task, which Markdown would make a heading.
            if line[:1].isalnum() and (below[0] == "=" or title in _FINISHED | _ACTIVE):
                found[number] = (1 if below[0] == "=" else 2), title
    return found


def _section(start: int, lines: Lines, headings: dict[int, tuple[int, str]]) -> list[int]:
    end = start + 1
    while end in lines and not (end in headings and headings[end][0] <= headings[start][0]):
        end += 1
    return list(range(start, end))


def _drop_finished_sections(lines: Lines, checklist: Checklist) -> None:
    headings = _headings(lines)
    for start, (_, title) in headings.items():
        if title in _FINISHED and start in lines:
            dropped = [lines.pop(number) for number in _section(start, lines, headings)]
            if any(_UNTICKED.match(line) or _TASKS.fullmatch(line) for line in dropped):
                checklist.hints.append((start, "all under this heading counts as finished, and is not checked"))


def _drop_front_matter(lines: Lines) -> None:
    numbers = [number for number, line in lines.items() if line.strip()]
    if not numbers or lines[numbers[0]].strip() != "---":
        return
    for index, number in enumerate(numbers[1:], start=1):
        line = lines[number]
        if line.strip() == "---":
            for each in numbers[: index + 1]:
                del lines[each]
            return
        if not (re.match(r"[\w-]+:(\s|$)|#", line) or (index > 1 and line.startswith((" ", "- ")))):
            return  # the first line was a rule


def _drop_ticked_items(lines: Lines) -> None:
    ticked_at = None
    for number, line in list(lines.items()):
        if ticked_at is not None and line.strip() and _indent(line) > ticked_at and not _UNTICKED.match(line):
            del lines[number]
        elif _TICKED.match(line):
            ticked_at = _indent(lines.pop(number))
        else:
            ticked_at = None


def _is_introduction(live: list[int], lines: Lines, headings: dict[int, tuple[int, str]]) -> bool:
    """Whether all the text stands above an Active Tasks heading, and none of it looks like a task."""
    active = next((number for number, (_, title) in headings.items() if title in _ACTIVE), 0)
    subsection = next((number for number, (level, _) in headings.items() if level > 1), active)
    return live[-1] < active and not any(
        _UNTICKED.match(lines[number]) or (number > subsection and _ITEM.match(lines[number])) for number in live
    )


def _take_entries(lines: Lines) -> Iterator[Entry]:
    for number in list(lines):
        if number not in lines or not (start := _TASKS.fullmatch(lines[number].rstrip())):
            continue
        entries = [Entry(number, start[1])] if start[1] else list(_take_block(lines, number))
        if entries:
            del lines[number]
        yield from entries


def _take_block(lines: Lines, start: int) -> Iterator[Entry]:
    """A bullet that is plain prose stays in `lines`, for the model."""
    end = start
    while (first := _next_content(lines, end)) is not None:
        item = _LIST_ITEM.fullmatch(lines[first].rstrip())
        if not item and (end > start or _indent(lines[first]) <= _indent(lines[start])):
            return
        last = _last_line(lines, first, _continues(lines[first]) if item else _deeper_than(lines[start]))
        if _is_entry(item[1] or "" if item else lines[first], several_lines=last > first):
            text = "\n".join(lines.get(number, "") for number in range(first, last + 1))
            for number in range(end + 1, last + 1):
                lines.pop(number, None)
            yield Entry(first, textwrap.dedent(re.sub(r"^(\s*)[*+]", r"\1-", text)))
        end = last


def _is_entry(text: str, *, several_lines: bool) -> bool:
    """A misspelt key makes an entry too, so that it is reported. `- Note: be brief` does not."""
    if key := _KEY.match(text):
        return key[1].lower() in _KEYS or (key[1].islower() and several_lines)
    return text.startswith("{") or (several_lines and (not text or text.startswith(("name:", "id:"))))


def _continues(item: str) -> Callable[[str], bool]:
    def continues(line: str) -> bool:
        key = _KEY.match(line)
        return _indent(line) > _indent(item) or (key is not None and key[1] in _KEYS)

    return continues


def _deeper_than(parent: str) -> Callable[[str], bool]:
    return lambda line: _indent(line) > _indent(parent)


def _last_line(lines: Lines, first: int, belongs: Callable[[str], bool]) -> int:
    last = first
    while (following := _next_content(lines, last)) is not None and belongs(lines[following]):
        last = following
    while lines.get(last + 1, "").lstrip().startswith("#") and _indent(lines[last + 1]) > _indent(lines[first]):
        last += 1
    return last


def _next_content(lines: Lines, after: int) -> int | None:
    """The next line that is not blank, a comment or an opening fence."""
    number = after + 1
    while number in lines:
        line = lines[number].strip()
        if line and not line.startswith(("#", "```y")):
            return number
        number += 1
    return None


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
