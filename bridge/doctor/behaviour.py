"""Whether two rules do the same, by a replay of invented readings that keep crossing the limits of both."""

import random
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from heartbeat.check import Check
from heartbeat.kinds.device import DeviceWatch, channel_source
from heartbeat.recording import RecordedPoints, Recording
from heartbeat.replay import Replay
from heartbeat.values.past import Point
from heartbeat.values.types import DeviceChannel, DeviceType

_START = datetime(2027, 1, 4, tzinfo=UTC)
_END = _START + timedelta(days=8)
_NUMERIC = ("temperature", "humidity", "co2", "power", "battery")
_NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
_NEAR_A_LIMIT = 0.2
# From bursts to long spells, so that counts, waits and averages all have something to tell apart.
_MINUTES_HELD = (1, 1, 2, 4, 7, 12, 18, 27, 40, 75, 110, 200, 800)
_TOLERANCE = timedelta(seconds=61)


def behave_alike(wanted: Check, offered: Check, channels: Mapping[str, DeviceChannel]) -> bool:
    """Whether they tell at the same moments. Whether a limit itself counts, and how alerts end, is not compared."""
    checks = [replace(check, clear_for=timedelta()) for check in (wanted, offered)]
    expected, actual = _moments_told(checks, channels)
    if not expected:
        raise ValueError(f"the readings never make '{wanted.when}' true, so they show nothing")
    is_alike = len(expected) == len(actual)
    return is_alike and all(abs(one - other) <= _TOLERANCE for one, other in zip(expected, actual, strict=True))


def _moments_told(checks: Sequence[Check], channels: Mapping[str, DeviceChannel]) -> list[list[datetime]]:
    numbers = {float(text) for check in checks for each in check.conditions for text in _NUMBER.findall(each.source)}
    levels = sorted({number + offset for number in numbers for offset in (-_NEAR_A_LIMIT, _NEAR_A_LIMIT)} | {-50, 5000})
    watches = [watch for check in checks for watch in check.watch.values() if isinstance(watch, DeviceWatch)]
    watched = {(key, watch.type) for key, each in channels.items() for watch in watches if watch.takes(each)}
    records = [record for key, kind in sorted(watched) for record in _readings(key, kind, levels)]
    recording = Recording(_START, _END, sorted(records, key=lambda record: record.time), channels=channels)
    return [
        [told.time for told in Replay([check], recording).run()[0].notifications if told.kind in ("alert", "notice")]
        for check in checks
    ]


def _readings(key: str, kind: DeviceType, levels: Sequence[float]) -> Iterator[RecordedPoints]:
    chance, time, state = random.Random(f"{key} {kind}"), _START, kind != "online"
    while time < _END:
        minutes = chance.choice(_MINUTES_HELD)
        for _ in range(chance.choice((1, 1, 15)) if minutes == 1 else 1):
            state = not state
            point = Point(time.timestamp(), chance.choice(levels) if kind in _NUMERIC else state, time.timestamp())
            yield RecordedPoints(time, channel_source(key), {kind: point})
            time += timedelta(minutes=minutes, seconds=7)
