"""Reads Home Assistant's history download, also as a spreadsheet saves it again."""

import csv
import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta, tzinfo
from itertools import pairwise
from typing import NamedTuple

from bridge.backtest.times import BadLine, TimeReader
from cron.text import encodable
from heartbeat.replay import Record, RecordedState
from heartbeat.values.payload import is_number, typed

_COLUMNS = ("entity_id", "state", "last_changed")
_DELIMITERS = ",;\t|"
_MAX_HEADER_CHARACTERS = 10_000
_ENTITY = re.compile(r"[a-z0-9_]+\.[a-z0-9_]+")
_SPACES = " \u00a0\u202f'’"
_WHOLE = r"[-+]?(?:[0-9]+|[1-9][0-9]{0,2}(?:[%s][0-9]{3})+)"
_NUMBER = {
    point: re.compile(_WHOLE % (other + _SPACES) + rf"(?:[{point}][0-9]+)?(?:[eE][-+]?[0-9]+)?")
    for point, other in (".,", ",.")
}
_IP_ADDRESS = re.compile(r"[0-9]{1,3}(?:\.[0-9]{3}){3}")
_HOUR = timedelta(hours=1)
# A download may well begin on the hour, and one reading may come an hour later by chance.
_MIN_HOURLY_STEPS = 2
_MAX_NAMED_ENTITIES = 10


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
    plain = _plain_numbers(first_lines, header.delimiter)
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


def _plain_numbers(first_lines: Mapping[str, int], delimiter: str) -> dict[str, str]:
    """Rewrites each value as Home Assistant would write it. The others say what one such as 1,234 means."""
    readings = {text: _readings(text.strip().replace("\u2212", "-")) for text in first_lines}
    points = {point for each in readings.values() if len(each) == 1 for point in each}
    plain = {}
    for text, by_point in readings.items():
        if len(set(by_point.values())) <= 1:
            plain[text] = next(iter(by_point.values()), text.strip())
        elif "." in text and points != {","}:
            plain[text] = by_point["."]
        elif "," in text and (len(points) == 1 or delimiter == ";"):
            plain[text] = by_point["." if points == {"."} else ","]
        else:
            doubt = f"{text!r} may be {by_point['.']} or {by_point[',']}"
            raise BadLine(first_lines[text], f"{doubt}; save the numbers with a decimal point and no separator")
    return plain


def _readings(text: str) -> dict[str, str]:
    """Returns the number that it is, for each sign that may be the decimal one."""
    if _IP_ADDRESS.fullmatch(text):
        return {}
    return {
        point: re.sub(rf"[^-+0-9eE{point}]", "", text).replace(point, ".")
        for point, number in _NUMBER.items()
        if number.fullmatch(text)
    }


def warnings_of_averages(records: Iterable[Record], zone: tzinfo) -> Iterator[str]:
    """Warns of the hourly averages that Home Assistant gives, unmarked, for days whose states it has purged."""
    entities_by_end: defaultdict[datetime, list[str]] = defaultdict(list)
    for entity, times in _first_rows_on_the_hour(records).items():
        if sum(later - earlier == _HOUR for earlier, later in pairwise(times)) >= _MIN_HOURLY_STEPS:
            entities_by_end[times[-1]].append(entity)
    for end, entities in sorted(entities_by_end.items()):
        names = ", ".join(entities[:_MAX_NAMED_ENTITIES])
        if more := entities[_MAX_NAMED_ENTITIES:]:
            names += f" and {len(more):,} more"
        yield (
            f"Up to {end.astimezone(zone):%a %Y-%m-%d %H:%M}, the rows of {names} look like Home Assistant's "
            "hourly averages. Those hide short peaks and dips, so alerts of that time may be false or missing."
        )


def _first_rows_on_the_hour(records: Iterable[Record]) -> dict[str, list[datetime]]:
    """Gives the times of each entity's rows, up to the first that is no number or is not on a full hour."""
    times: defaultdict[str, list[datetime]] = defaultdict(list)
    ended: set[str] = set()
    for record in records:
        if isinstance(record, RecordedState) and record.entity not in ended:
            if record.time.timestamp() % _HOUR.total_seconds() == 0 and is_number(typed(str(record.state))):
                times[record.entity].append(record.time)
            else:
                ended.add(record.entity)
    return times
