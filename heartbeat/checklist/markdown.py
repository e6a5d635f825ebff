"""HEARTBEAT.md as people write it: prose for the model, and the entries of `tasks:` blocks.

It is read line by line and not as a Markdown tree, because a checklist may lie wholly inside a fence,
and a `tasks:` block may be fenced, indented or flush.
"""

import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from heartbeat.checklist.entries import ENTRY_START, Entry, Lines, indent, take_entries
from heartbeat.checklist.guidance import is_commented_guidance, is_guidance

MAX_CHECKLIST_BYTES = 64 * 1024

_FINISHED = frozenset({"completed", "done", "已完成"})
_ACTIVE = frozenset({"active tasks", "活动任务", "活跃任务", "当前任务", "进行中的任务", "待办任务", "活動任務"})
_UNFINISHED = _ACTIVE | {"todo", "to do", "to-do"}

_CODE_OR_COMMENT = re.compile(r"`[^`\n]{1,200}`|<!--.*?(-->|\Z)", re.DOTALL)
_HEADING = re.compile(r" {0,3}(#{1,6})(?!#)(.*)")
_BULLET = r"(?:[-*+•]|[0-9]{1,3}[.)])"
_ITEM = re.compile(rf"\s*{_BULLET}\s")
_MARKER = re.compile(rf"\s*{_BULLET}(?:\s*\[\s?\]|\s)\s*")
_QUALIFIER = re.compile(r"\W*(?:only|unless|except|but|not|and|or|nur|außer|aber|sauf|mais|solo|salvo|pero)\b", re.I)
_TICKED = re.compile(rf"\s*(?:{_BULLET}\s*)?(?:\[[xX✓✔]\](?!\()|~~[^~]+~~\s*$)")
_UNTICKED = re.compile(rf"\s*{_BULLET}\s*\[\s?\]")
_FILLER = re.compile(
    rf"#.*|(?:```|~~~)[`~]*\s?[\w-]*|[-*_=|:> ]*|(?:{_BULLET}\s*)?(?:\[\s?\])?|tasks:"
    rf"|{_BULLET}\s+(?:\[[^\]]*\]\([^)]*\)|<?https?://\S+)"
    rf"|(?:{_BULLET} )?[*_(]*(?:none|no (?:active )?tasks(?: yet)?|empty|n/a)[.*_)]*",
    re.IGNORECASE,
)
_FENCE = re.compile(r"\s*(`{3,}|~{3,})\s*([\w-]*)\s*")
_EMPTY_FENCE = re.compile(r"^ *```ya?ml\n\s*```$", re.MULTILINE)
_TABLE_RULE = re.compile(r"[|: ]*-[-|: ]*")
_CUT_BY_COMMENT = re.compile(r"""[- ]*(?:prompt|message): +[^\s"'|>#][^#]* #\w""")
_TIME = re.compile(r"(?<![0-9])[0-9]{1,2}(?::[0-5][0-9]|\s?[ap]m\b)|(?:[0-9*][0-9*/,-]{0,20} ){4}[0-9*]", re.IGNORECASE)

Headings = dict[int, tuple[int, str]]
"""The level and the title, by line number."""


@dataclass(frozen=True, slots=True)
class Item:
    """One thing that a checklist asks for, which a rule may replace."""

    wording: str
    """What a rule's `replaces` must say."""
    text: str
    lines: tuple[int, ...]
    context: tuple[str, ...] = ()
    """The headings above it, and the line that leads into its list."""
    lead_in: int | None = None
    entry: Mapping[str, Any] = field(default_factory=dict)
    """Its keys, if it is an entry of `tasks:`."""


@dataclass(slots=True)
class Checklist:
    prose: str = ""
    """The author's own text, less comments, finished items and tasks. Empty if it asks for nothing."""
    entries: list[Entry] = field(default_factory=list)
    guidance: str = ""
    """Text beside the entries that says how to answer. It goes along with each of their prompts."""
    hints: list[tuple[int, str]] = field(default_factory=list)
    """What the author may not expect, by line."""
    items: list[Item] = field(default_factory=list)
    """Of the prose, with those that are replaced."""


def read_checklist(text: str, replaced: Collection[str] = ()) -> Checklist:
    """Reads the file's text. An item whose wording is in `replaced` is left out of the prose."""
    checklist = Checklist()
    text = re.sub(r"\r\n?", "\n", re.sub("[\u200b\ufeff]", "", text))
    lines = dict(enumerate(_without_comments(text, checklist).split("\n"), start=1))
    headings = _headings(lines)
    _drop_finished_sections(lines, headings, checklist)
    checklist.entries = list(take_entries(lines))
    _drop_front_matter(lines)
    _drop_ticked_items(lines)
    headings = {number: heading for number, heading in headings.items() if number in lines}
    content = [number for number in lines if number not in headings and not _is_filler(lines, number)]
    guiding = _take_guidance(checklist, lines, content) if checklist.entries else set()
    if content and _is_introduction(content, lines, headings) and not guiding.issuperset(content):
        checklist.hints.append(
            (content[0], "this was read as an introduction; put tasks under the Active Tasks heading")
        )
    elif not guiding.issuperset(content):
        asking = [number for number in content if not is_guidance(lines[number])]
        checklist.items = list(_prose_items(lines, asking, headings))
        checklist.prose = _prose(lines, headings, checklist.items, replaced)
    checklist.hints = sorted([*checklist.hints, *_surprises(lines, headings, checklist.entries)])
    return checklist


def _prose_items(lines: Lines, content: Collection[int], headings: Collection[int]) -> Iterator[Item]:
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


def _prose(lines: Lines, headings: Headings, items: list[Item], replaced: Collection[str]) -> str:
    left = [item for item in items if item.wording not in replaced]
    numbers = [number for item in left for number in item.lines]
    if len(left) < len(items) and (not left or _is_introduction(numbers, lines, headings)):
        return ""
    gone = {number for item in items for number in (*item.lines, item.lead_in)}
    gone -= {*numbers, *(item.lead_in for item in left)}
    prose = _EMPTY_FENCE.sub("", "\n".join(line.rstrip() for number, line in lines.items() if number not in gone))
    return re.sub(r"\n{3,}", "\n\n", prose).strip("\n")


def _take_guidance(checklist: Checklist, lines: Lines, content: list[int]) -> set[int]:
    """Notes the guidance, and returns its line numbers. They stay in `lines`: the prose is sent as it was written."""
    plain = {number for number in content if is_guidance(lines[number])}
    numbers = plain | {number for number, line in lines.items() if is_commented_guidance(line)}
    checklist.guidance = "\n".join(lines[number].strip().lstrip("#").strip() for number in sorted(numbers))
    for number in (number for number in numbers if number - 1 not in numbers):
        checklist.hints.append((number, "this was read as an instruction: it goes with the tasks, and is no check"))
    return numbers


def _is_filler(lines: Lines, number: int) -> bool:
    line, below = " ".join(lines[number].split()), lines.get(number + 1, "").strip()
    heads_table = "|" in line and "|" in below and _TABLE_RULE.fullmatch(below)
    return bool(heads_table or _FILLER.fullmatch(line))


def _surprises(lines: Lines, headings: Headings, entries: list[Entry]) -> Iterator[tuple[int, str]]:
    for number, line in lines.items():
        if number in headings and _TIME.search(line):
            yield number, "nothing enforces the time in this heading; for an exact time use a job, or active_hours"
        if ENTRY_START.match(line):
            yield number, "this looks like a task, but was read as prose; tasks stand right below a line 'tasks:'"
    for entry in entries:
        for number, line in enumerate(entry.yaml.split("\n"), start=entry.line):
            if _CUT_BY_COMMENT.match(line):
                yield number, "all from ' #' on is a comment; if it belongs to the text, put the text in quotes"


def _without_comments(text: str, checklist: Checklist) -> str:
    def blank(match: re.Match[str]) -> str:
        if match[1] == "":
            line = text.count("\n", 0, match.start()) + 1
            checklist.hints.append((line, "this comment is never closed with -->, so it was read as text"))
        return "\n" * match[0].count("\n") if match[1] else match[0]

    return _CODE_OR_COMMENT.sub(blank, text)


def _headings(lines: Lines) -> Headings:
    found = {}
    for number, line in _outside_code(lines):
        if heading := _HEADING.fullmatch(line):
            found[number] = len(heading[1]), _title(line)
        # People also put a rule right under a task, which Markdown would make a heading.
        elif (sign := _underline(lines, number)) == "=" or (sign and _title(line) in _FINISHED | _ACTIVE):
            found[number] = (1 if sign == "=" else 2), _title(line)
    return found


def _outside_code(lines: Lines) -> Iterator[tuple[int, str]]:
    """Yields the lines outside of code, where `# Done` is a comment. A fence of Markdown or at the top is no code."""
    first = next((number for number, line in lines.items() if line.strip()), None)
    opener, is_code = "", False
    for number, line in lines.items():
        fence = _FENCE.fullmatch(line)
        if fence and not opener:
            opener, is_code = fence[1], fence[2] not in ("md", "markdown") and bool(fence[2] or number != first)
        elif fence and fence[1].startswith(opener):
            opener, is_code = ("", False) if not fence[2] else (fence[1], True)
        elif not is_code:
            yield number, line


def _title(line: str) -> str:
    without_emoji = "".join(sign for sign in line if unicodedata.category(sign) not in ("So", "Mn"))
    return " ".join(without_emoji.split()).strip("#*_: ").casefold()


def _underline(lines: Lines, number: int) -> str | None:
    below = lines.get(number + 1, "").strip()
    return below[0] if lines[number][:1].isalnum() and len(below) >= 3 and set(below) in ({"="}, {"-"}) else None


def _finished_section(start: int, lines: Lines, headings: Headings) -> range:
    """Returns its lines. In doubt it ends early: a finished item costs tokens, and a dropped one is never checked."""

    def ends_it(number: int) -> bool:
        if _title(lines[number]) in _UNFINISHED and not _ITEM.match(lines[number]):
            return True
        if number in headings:
            return headings[number][0] <= headings[start][0]
        return bool(_underline(lines, number)) and not lines[number - 1].strip()

    end = start + 1
    while end in lines and not ends_it(end):
        end += 1
    return range(start, end)


def _drop_finished_sections(lines: Lines, headings: Headings, checklist: Checklist) -> None:
    for start, (_, title) in headings.items():
        if title in _FINISHED and start in lines:
            dropped = [lines.pop(number) for number in _finished_section(start, lines, headings)]
            # Below a rule, people may well mean to start afresh.
            below_rule = "\n".join(dropped[2:]).partition("\n---")[2].strip("-\n ")
            if below_rule or any(_UNTICKED.match(line) or ENTRY_START.match(line) for line in dropped):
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
        if ticked_at is not None and line.strip() and indent(line) > ticked_at and not _UNTICKED.match(line):
            del lines[number]
        elif _TICKED.match(line):
            ticked_at = indent(lines.pop(number))
        else:
            ticked_at = None


def _is_introduction(content: list[int], lines: Lines, headings: Headings) -> bool:
    """Tells whether all the text stands above an Active Tasks heading, and none of it looks like a task."""
    active = next((number for number, (_, title) in headings.items() if title in _ACTIVE), 0)
    subsection = next((number for number, (level, _) in headings.items() if level > 1), active)
    return content[-1] < active and not any(
        _UNTICKED.match(lines[number]) or (number > subsection and _ITEM.match(lines[number])) for number in content
    )
