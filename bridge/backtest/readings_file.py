"""A file of readings, of whichever kind."""

from datetime import tzinfo
from itertools import chain, islice
from operator import attrgetter
from pathlib import Path

from bridge.backtest.averages import warnings_of_averages
from bridge.backtest.capture import read_capture
from bridge.backtest.download import find_header, read_download
from bridge.backtest.lines import BadLine, read_lines
from bridge.backtest.times import TimeReader
from heartbeat.recording import Record, Recording

_MAX_LINES_ABOVE_HEADER = 20
_FOREIGN = (
    "this is neither Home Assistant's history download, with the columns entity_id, state and last_changed, "
    "nor a capture by mosquitto_sub -F %j"
)


def read_readings(path: Path, zone: tzinfo) -> Recording:
    """`zone` is for times without an offset. Raises ConfigError."""
    try:
        times = TimeReader(zone)
        records = _records(path, times)
        if not records:
            raise BadLine(None, "has no readings")
    except BadLine as error:
        raise error.in_file(path) from None
    records.sort(key=attrgetter("time"))
    warnings = (*times.warnings, *warnings_of_averages(records, zone))
    return Recording(records[0].time, records[-1].time, records, warnings)


def _records(path: Path, times: TimeReader) -> list[Record]:
    lines = read_lines(path)
    top = list(islice(lines, _MAX_LINES_ABOVE_HEADER + 1))
    filled = [(number, line) for number, line in enumerate(top, 1) if line.strip()]
    if not filled:
        return []
    number, first = filled[0]
    if any(line.lstrip().startswith("{") for line in top):
        return [*read_capture(chain(top, lines), times)]
    if header := find_header(top):
        return [*read_download(header, chain(top[header.line :], lines), times)]
    if "\0" in first:
        raise BadLine(number, "this is not UTF-8 text; save it as UTF-8, which a spreadsheet calls 'CSV UTF-8'")
    raise BadLine(number, _FOREIGN)
