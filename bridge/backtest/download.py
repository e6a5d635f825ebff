"""Home Assistant's history download, also as a spreadsheet saves it again."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from bridge.backtest.lines import BadLine
from bridge.backtest.numbers import plain_numbers
from bridge.backtest.times import TimeReader
from cron.text import encodable
from heartbeat.recording import RecordedState

_COLUMNS = ("entity_id", "state", "last_changed")
_DELIMITERS = ",;\t|"
_MAX_HEADER_CHARACTERS = 10_000
_ENTITY = re.compile(r"[a-z0-9_]+\.[a-z0-9_]+")


class Header(NamedTuple):
    line: int
    delimiter: str
    names: list[str]


class _Row(NamedTuple):
    line: int
    entity: str
    state: str
    time: str
    attributes: dict[str, str] | None


def find_header(lines: Sequence[str]) -> Header | None:
    for number, line in enumerate(lines, 1):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line[:_MAX_HEADER_CHARACTERS]], delimiter=delimiter, skipinitialspace=True), [])
            names = [_column_name(cell) for cell in cells]
            if twice := [name for name in _COLUMNS if names.count(name) > 1]:
                raise BadLine(number, f"two columns are named {twice[0]}; remove one")
            lacking = [name for name in _COLUMNS if name not in names]
            if not lacking:
                return Header(number, delimiter, names)
            if len(lacking) == 1:
                raise BadLine(number, f"the column {lacking[0]} is missing")
    return None


def read_download(header: Header, lines: Iterable[str], times: TimeReader) -> list[RecordedState]:
    """`lines` are those below the header. Further columns are attributes, as the download gives them for a climate."""
    first_lines: dict[str, int] = {}
    rows = deque(_rows(header, lines, first_lines))
    for text, line in first_lines.items():
        if encodable(text) != text:
            raise BadLine(line, "this is not UTF-8 text; from a spreadsheet, save it as 'CSV UTF-8'")
    plain = plain_numbers(first_lines, header.delimiter)
    times.learn_order((row.time, row.line) for row in rows)
    states = []
    while rows:  # each is let go once it is converted, so that the file is not in memory twice
        line, entity, state, time, attributes = rows.popleft()
        attributes = attributes and {name: plain[text] for name, text in attributes.items()}
        states.append(RecordedState(times.read(time, line), entity, plain[state], attributes))
    # Rows with the same time stay in their order, so the newest must not come first.
    if states and states[0].time > next(each.time for each in reversed(states) if each.entity == states[0].entity):
        states.reverse()
    return states


def _rows(header: Header, lines: Iterable[str], first_lines: dict[str, int]) -> Iterator[_Row]:
    """Notes in `first_lines` where each value first stands."""
    entity_at, state_at, time_at = map(header.names.index, _COLUMNS)
    needed, width = max(entity_at, state_at, time_at) + 1, len(header.names)
    others = [(at, name) for at, name in enumerate(header.names) if name and name not in _COLUMNS]
    entities: dict[str, str] = {}
    reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True)
    next_line = header.line + 1
    try:
        for cells in reader:
            line = next_line
            next_line = header.line + reader.line_num + 1
            if len(cells) != width or cells[entity_at] not in entities:
                if not "".join(cells).strip() or [_column_name(cell) for cell in cells] == header.names:
                    continue
                if len(cells) < needed or "".join(cells[width:]).strip():
                    raise BadLine(line, f"the header has {width} columns, but this row has {len(cells)}")
                entities[cells[entity_at]] = _entity(cells[entity_at], line)
            attributes = None
            if others:  # a row of hourly statistics is shorter, and has none
                attributes = {name: cells[at] for at, name in others if at < len(cells) and cells[at]}
                for text in attributes.values():
                    first_lines.setdefault(text, line)
            first_lines.setdefault(cells[state_at], line)
            yield _Row(line, entities[cells[entity_at]], cells[state_at], cells[time_at], attributes)
    except csv.Error as error:
        raise BadLine(next_line, f"this row is not CSV ({error}); is a quote left open?") from None


def _column_name(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.strip().lstrip("\ufeff").lower())


def _entity(cell: str, line: int) -> str:
    entity = cell.strip().lower()
    if not _ENTITY.fullmatch(entity):
        raise BadLine(line, f"{cell[:60]!r} is not an entity id, such as sensor.freezer")
    return entity
