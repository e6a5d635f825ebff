"""Reads a file of readings: Home Assistant's history download, or what `mosquitto_sub -F %j` or `%J` printed."""

import gzip
import io
import json
import zlib
from collections.abc import Iterable, Iterator
from datetime import tzinfo
from itertools import chain, islice
from operator import attrgetter
from pathlib import Path
from typing import Any

from bridge.backtest.download import find_header, read_download, warnings_of_averages
from bridge.backtest.times import BadLine, TimeReader
from bridge.config.mistakes import ConfigError, Mistake
from heartbeat.replay import Record, RecordedMessage, Recording

MAX_FILE_CHARACTERS = 500_000_000
MAX_FILE_LINES = 3_000_000
# Zigbee2MQTT lists all its devices in one message.
MAX_LINE_CHARACTERS = 16_000_000

_MAX_LINES_ABOVE_HEADER = 20
_FOREIGN = (
    "this is neither Home Assistant's history download, with the columns entity_id, state and last_changed, "
    "nor a capture by mosquitto_sub -F %j"
)
_CAPTURE_KEYS = ("tst", "topic", "payload")
_GZIP_START = b"\x1f\x8b"


def read_readings(path: Path, zone: tzinfo) -> Recording:
    """Reads it whole. `zone` is for times without an offset. Raises ConfigError."""
    try:
        times = TimeReader(zone)
        records = _records(path, times)
        if not records:
            raise BadLine(None, "has no readings")
    except BadLine as error:
        raise ConfigError([Mistake(str(error), str(path), error.line)]) from None
    records.sort(key=attrgetter("time"))
    warnings = (*times.warnings, *warnings_of_averages(records, zone))
    return Recording(records[0].time, records[-1].time, records, warnings)


def _records(path: Path, times: TimeReader) -> list[Record]:
    lines = _read_lines(path)
    top = list(islice(lines, _MAX_LINES_ABOVE_HEADER + 1))
    filled = [(number, line) for number, line in enumerate(top, 1) if line.strip()]
    if not filled:
        return []
    number, first = filled[0]
    if any(line.lstrip().startswith("{") for line in top):
        return [*_read_capture(chain(top, lines), times)]
    if header := find_header(top):
        return [*read_download(header, chain(top[header.line :], lines), times)]
    if "\0" in first:
        raise BadLine(number, "this is not UTF-8 text; save it as UTF-8, which a spreadsheet calls 'CSV UTF-8'")
    raise BadLine(number, _FOREIGN)


def _read_capture(lines: Iterable[str], times: TimeReader) -> Iterator[RecordedMessage]:
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            fields = json.loads(line, strict=False)
            message = _message(fields, number, times)
        except (json.JSONDecodeError, RecursionError):
            raise BadLine(number, "the line is cut off, or is not the JSON of mosquitto_sub -F %j") from None
        except ValueError as error:
            raise BadLine(number, str(error)) from None
        yield message


def _message(fields: Any, number: int, times: TimeReader) -> RecordedMessage:
    if lacking := [key for key in _CAPTURE_KEYS if not isinstance(fields, dict) or key not in fields]:
        raise ValueError(f"the line has no '{lacking[0]}', so it is not from mosquitto_sub -F %j")
    topic, retain = fields["topic"], fields.get("retain", 0)
    if not isinstance(topic, str) or not topic:
        raise ValueError("'topic' must be text")
    topic.encode()  # raises if it is not
    if retain not in (0, 1):
        raise ValueError("'retain' must be 0 or 1")
    # Mosquitto 2.0 writes local time, a Z that means nothing, and then the offset.
    stamp = str(fields["tst"]).replace("Z+", "+").replace("Z-", "-")
    return RecordedMessage(times.read(stamp, number), topic, _payload(fields), bool(retain))


def _payload(fields: dict[str, Any]) -> bytes:
    """%j gives it as text, and %J as the JSON that it is."""
    payload, length = fields["payload"], fields.get("payloadlen")
    if payload is None and not length:
        return b""
    text = payload if isinstance(payload, str) else json.dumps(payload, ensure_ascii=False, separators=(",", ":"))
    return text.encode(errors="surrogateescape")


def _read_lines(path: Path) -> Iterator[str]:
    """Bytes that are not UTF-8 stay as surrogates, since a capture holds binary payloads as they came."""
    number = size = 0
    try:
        with path.open("rb") as file:
            content = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP_START) else file
            with io.TextIOWrapper(content, encoding="utf-8-sig", errors="surrogateescape") as text:
                while line := text.readline(MAX_LINE_CHARACTERS + 1):
                    number += 1
                    size += len(line)
                    if len(line) > MAX_LINE_CHARACTERS:
                        raise BadLine(number, f"the line is longer than {MAX_LINE_CHARACTERS:,} characters")
                    if size > MAX_FILE_CHARACTERS or number > MAX_FILE_LINES:
                        limit = f"{MAX_FILE_LINES:,} lines or {MAX_FILE_CHARACTERS:,} characters"
                        raise BadLine(number, f"the file has more than {limit}; take a shorter span")
                    yield line
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise BadLine(number + 1, f"the gzip file is damaged or cut off ({error})") from None
    except OSError as error:
        raise BadLine(None, f"cannot be read: {error.strerror}") from None
