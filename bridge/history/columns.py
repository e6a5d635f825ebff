"""How points are written down: one line of text for each field, which compresses to about three bytes a point.

A line has the field's name, its first and last time, and then the columns: steps of time, marks and values.
Two lines of one field are joined without reading their columns, which is what makes compaction cheap.
"""

import json
import math
import zlib
from collections.abc import Iterator, Mapping
from itertools import accumulate
from typing import Any, Literal

from heartbeat.values.past import Point, SourceField
from heartbeat.values.payload import abridged, as_state, typed, untyped
from heartbeat.values.reading import Source

TICKS_PER_SECOND = 10
MAX_VALUE_BYTES = 1024
MAX_LIST_BYTES = 16 * 1024  # two days of hourly forecasts
# A mark from zero up is the age of the value in seconds.
_UNHEARD = -1
_MARKS: dict[Literal["offline", "blind"], int] = {"offline": -2, "blind": -3}
_GAPS = {mark: gap for gap, mark in _MARKS.items()}
_decode_at = json.JSONDecoder().raw_decode


def tick_of(time: float) -> int:
    return round(time * 1000) * TICKS_PER_SECOND // 1000


def key_of(field: SourceField) -> bytes:
    return json.dumps([*field.source, field.field]).encode()


def field_of(key: bytes) -> SourceField:
    kind, name, field = json.loads(key)
    return SourceField(Source(kind, name), field)


class Columns:
    """Each entry of a column has a comma before it."""

    __slots__ = ("_marks", "_steps", "_values", "first", "last")

    def __init__(self, first: int) -> None:
        self.first = first
        self.last = first
        self._steps = bytearray()
        self._marks = bytearray()
        self._values = bytearray()

    def add(self, point: Point) -> int:
        """Returns about how many bytes that took."""
        tick = tick_of(point.time)
        age = _UNHEARD if point.heard is None else max(int(point.time - point.heard), 0)
        value = _as_json(point.value).encode()
        if len(value) > MAX_VALUE_BYTES and isinstance(point.value, dict):
            value = json.dumps(abridged(point.value)).encode()
        if len(value) > (MAX_LIST_BYTES if isinstance(point.value, list) else MAX_VALUE_BYTES):
            value = json.dumps(as_state(point.value)).encode()
        if self._marks:
            self._steps += b",%d" % (tick - self.last)
        self._marks += b",%d" % (_MARKS[point.gap] if point.gap else age)
        self._values += b"," + value
        self.last = tick
        return len(value) + 8

    def extend(self, line: bytes) -> None:
        """`line` is without its key."""
        first, last, steps, marks, values = line.split(b"\t")
        if self._marks:
            self._steps += b",%d" % (int(first) - self.last)
        else:
            self.first = int(first)
        self._steps += steps
        self._marks += marks
        self._values += values
        self.last = int(last)

    def shift(self, seconds: float) -> None:
        ticks = tick_of(seconds)
        self.first += ticks
        self.last += ticks

    def line(self) -> bytes:
        return b"\t".join((b"%d" % self.first, b"%d" % self.last, self._steps, self._marks, self._values))


def _as_json(value: Any) -> str:
    """Most values are flags or plain numbers, for which the encoder is a slow way to their text."""
    if type(value) is bool:
        return "true" if value else "false"
    is_plain_number = type(value) is int or (type(value) is float and math.isfinite(value))
    return repr(value) if is_plain_number else json.dumps(untyped(value))


def pack(columns: Mapping[bytes, Columns]) -> bytes:
    return zlib.compress(b"\n".join(b"%b\t%b" % (key, each.line()) for key, each in columns.items()))


def unpack(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Each key, with the rest of its line."""
    for line in zlib.decompress(data).split(b"\n"):
        key, _, rest = line.partition(b"\t")
        yield key, rest


def read_points(line: bytes) -> Iterator[Point]:
    """One at a time, since a backtest reads the lines of all its fields side by side."""
    first, _, steps, marks, values = line.decode().split("\t")
    return map(
        _point, zip(accumulate(_entries(steps), initial=int(first)), _entries(marks), _entries(values), strict=True)
    )


def _entries(column: str) -> Iterator[Any]:
    position = 0
    while position < len(column):
        entry, position = _decode_at(column, position + 1)
        yield entry


def _point(entries: tuple[int, int, Any]) -> Point:
    tick, mark, value = entries
    time = tick / TICKS_PER_SECOND
    return Point(time, typed(value), time - mark if mark >= 0 else None, _GAPS.get(mark))
