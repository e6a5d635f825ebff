"""Tables for people, and JSON for programs."""

import json
import re
import shutil
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

import click

from bridge.util.text import one_line

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")

# Output comes from models and sensors, and must not be able to steer the terminal or to reorder its text.
_CONTROLS = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f"
    r"\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069"  # the direction of writing
    r"\u2028\u2029"  # further ends of a line
    r"\ud800-\udfff]"  # bytes that were not UTF-8, which would be written as they came
)
_WIDTH_WHEN_PIPED = 200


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


def print_table(headers: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = (Column(header, overflow="fold") for header in headers)
    table = Table(*columns, box=None, pad_edge=False, show_header=any(headers))
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    Console(width=shutil.get_terminal_size().columns if sys.stdout.isatty() else _WIDTH_WHEN_PIPED).print(table)
