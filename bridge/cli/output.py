"""Text and tables for people, and JSON for programs."""

import json
import os
import re
import shutil
import textwrap
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import zip_longest
from typing import Any
from unicodedata import category, east_asian_width

import click

from bridge.util.diagnosis import Diagnosis
from bridge.util.text import one_line

# Output comes from models and sensors, and must not be able to steer the terminal or to reorder its text.
_CONTROLS = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f"
    r"\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069"  # the direction of writing
    r"\u2028\u2029"  # further ends of a line
    r"\ud800-\udfff]"  # bytes that were not UTF-8, which would be written as they came
)
_WIDTH_WHEN_PIPED = 200
_GAP = "  "
_COLOURS = {"ok": "green", "warning": "yellow", "error": "red"}

json_option = click.option(
    "--json",
    is_flag=True,
    expose_value=False,
    callback=lambda context, _, given: context.meta.update(json=given),
    help="Print JSON.",
)


class JsonCommand(click.Command):
    """A command that takes --json."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        json_option(self)


class JsonGroup(click.Group):
    command_class = JsonCommand


def wants_json() -> bool:
    return bool(click.get_current_context().meta["json"])


def exit_if_json(data: object, status: int = 0) -> None:
    """With --json, prints the data and ends the command."""
    if wants_json():
        print_json(data)
        raise SystemExit(status)


def print_json(data: object, *, indent: int | None = 2) -> None:
    text = json.dumps(data, indent=indent, ensure_ascii=False)
    click.echo(_CONTROLS.sub(lambda control: f"\\u{ord(control[0]):04x}", text))


def printable(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if value is None else _CONTROLS.sub("", str(value))


def brief(value: object, max_characters: int = 100) -> str:
    return one_line(printable(value), max_characters)


def short_time(moment: str | None) -> str:
    return f"{datetime.fromisoformat(moment):%a %Y-%m-%d %H:%M:%S}".removesuffix(":00") if moment else ""


def echo(text: object = "", *, err: bool = False) -> None:
    click.echo(printable(text), err=err)


def say(text: str = "", indent: int = 0, hanging: int = 0) -> None:
    """Prints a paragraph. It is wrapped only at spaces, so that a topic or a key can be copied."""
    lines = textwrap.wrap(
        printable(text),
        max(_terminal_width() - 1, indent + hanging + 20),
        initial_indent=" " * indent,
        subsequent_indent=" " * (indent + hanging),
        break_on_hyphens=False,
        break_long_words=False,
    )
    click.echo("\n".join(lines))


def print_finding(finding: Diagnosis) -> None:
    status = click.style(f"{finding.status:<8}", fg=_COLOURS[finding.status])
    click.echo(f"{status} {printable(f'{finding.subject}: {finding.message}')}")
    if finding.fix:
        echo(textwrap.indent(finding.fix, " " * 9))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Prints aligned columns, and wraps the widest ones until the table fits the terminal."""
    table = [[printable(cell).expandtabs() for cell in row] for row in ([headers, *rows] if any(headers) else rows)]
    widths = [max(map(_width, "\n".join(column).split("\n"))) for column in zip(*table, strict=True)]
    room = (_terminal_width() if os.isatty(1) else _WIDTH_WHEN_PIPED) - len(_GAP) * (len(widths) - 1)
    limit = next((each for each in range(room, 2, -1) if sum(min(width, each) for width in widths) <= room), 2)
    widths = [min(width, limit) for width in widths]
    lines = []
    for number, row in enumerate(table):
        for cells in zip_longest(*map(_wrapped, row, widths), fillvalue=""):
            padded = (text + " " * (width - _width(text)) for text, width in zip(cells, widths, strict=True))
            lines.append(click.style(_GAP.join(padded).rstrip(), bold=number == 0 and any(headers)) + "\n")
    click.echo("".join(lines), nl=False)  # in one write, which `head` cannot cut short with a broken pipe


def _wrapped(text: str, width: int) -> list[str]:
    """Wraps a cell. textwrap counts characters and not columns, so it is given ever fewer until each line fits."""
    lines, characters = text.splitlines(), width
    while any(_width(line) > width for line in lines):
        lines = [part for line in text.splitlines() for part in textwrap.wrap(line, characters, break_on_hyphens=False)]
        characters -= 1
    return lines


def _width(text: str) -> int:
    """Counts the columns that a text takes in a terminal: two for a Chinese character, and none for an accent."""
    if text.isascii():
        return len(text)
    return sum(2 if east_asian_width(each) in "WF" else 1 for each in text if category(each) not in ("Mn", "Me", "Cf"))


def _terminal_width() -> int:
    return shutil.get_terminal_size((_WIDTH_WHEN_PIPED, 0)).columns
