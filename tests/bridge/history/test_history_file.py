"""The writer and the archive, on a real file."""

import random
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.config.settings import HISTORY, HistorySettings
from bridge.history.archive import Archive
from bridge.history.columns import Columns, key_of, read_points
from bridge.history.writer import Batch, Writer
from heartbeat.values.past import Point, SourceField
from heartbeat.values.payload import typed, untyped
from heartbeat.values.reading import Source

FIELD = SourceField(Source("topic", "a\tb\n"), "t")
START, HOUR = 1_800_000_000, 3600


def columns_of(points):
    columns = Columns(round(points[0].time * 10))
    for point in points:
        columns.add(point)
    return columns


def record(writer, hours, settings=HistorySettings(), start=START, values=lambda hour: [hour]):  # noqa: B008
    for hour in range(hours):
        time = start + hour * HOUR
        points = [Point(time + n, value, time + n) for n, value in enumerate(values(hour))]
        writer.write(Batch(start, time + HOUR, HOUR, {key_of(FIELD): columns_of(points)}, {}))
        writer.clean_up(settings)


def read(folder, since=0, until=2 * START):
    archive = Archive(folder, lambda _: True)
    points = [(each.time - START, each.gap or each.value) for each in archive.points(FIELD, since, until)]
    archive.close()
    return points


VALUES = st.one_of(
    st.none(), st.booleans(), st.integers(), st.floats(), st.text(max_size=40), st.sampled_from(["ON", "007", [1, {}]])
)


@given(st.lists(st.lists(st.tuples(st.integers(0, 10**6), VALUES), min_size=1, max_size=4), min_size=1, max_size=3))
def test_joined_lines_give_back_what_was_written(batches):
    joined, written = Columns(0), []
    for batch in batches:
        points = [Point(START + tick / 10, typed(value)) for tick, value in batch]
        joined.extend(columns_of(points).line())
        written += points
    assert [(p.time, untyped(p.value)) for p in read_points(joined.line())] == [
        (pytest.approx(p.time, abs=0.001), untyped(p.value)) for p in written
    ]


def test_a_span_begins_with_the_value_that_held_then_and_ends_with_the_run(tmp_path):
    record(Writer(tmp_path, None), 20)
    hours = [(hour * HOUR, hour) for hour in range(6, 20)]
    assert read(tmp_path, START + 6.5 * HOUR) == [*hours, (20 * HOUR, "blind")]


def test_the_oldest_goes_by_age(tmp_path):
    record(Writer(tmp_path, None), 100, HistorySettings(keep=timedelta(days=1)))
    assert 24 <= 100 - read(tmp_path)[0][1] <= 32


def test_the_oldest_goes_by_size_and_the_file_shrinks(tmp_path):
    writer, noise = Writer(tmp_path, None), random.Random(1)
    record(writer, 100, values=lambda hour: [noise.random() for _ in range(2000)])
    assert writer.path.stat().st_size > 1_500_000
    writer.clean_up(HistorySettings(max_size=10**6))
    writer.close()
    assert 700_000 < writer.path.stat().st_size <= 10**6
    assert read(tmp_path)[0][0] > 0
    assert read(tmp_path)[-1] == (100 * HOUR, "blind")


def test_a_clock_that_is_years_ahead_wipes_nothing(tmp_path):
    writer = Writer(tmp_path, None)
    record(writer, 20)
    record(writer, 10, start=START + 10**8)
    record(writer, 1, start=START + 30 * HOUR)
    hours = [(hour * HOUR, hour) for hour in range(20)]
    assert read(tmp_path, until=START + 31 * HOUR) == [*hours, (20 * HOUR, "blind"), (30 * HOUR, 0)]


@pytest.mark.parametrize(("killed", "gap_from"), [(True, 10 * HOUR - 360), (False, HOUR)])
def test_a_kill_loses_minutes_though_the_last_write_was_hours_before(tmp_path, killed, gap_from):
    first = Writer(tmp_path, None)
    record(first, 1)
    if not killed:  # as after a write that failed
        first.close()
    record(Writer(tmp_path, datetime.fromtimestamp(START + 10 * HOUR, UTC)), 1, start=START + 11 * HOUR)
    assert read(tmp_path)[:3] == [(0, 0), (gap_from, "blind"), (11 * HOUR, 0)]


def test_the_settings():
    assert HISTORY({"max_size": "1.5 gb", "keep": "7d"}) == HistorySettings(keep=timedelta(7), max_size=1_500_000_000)
    assert HISTORY({}).shortfall(timedelta(30)) is None
    assert "`history.keep` is 30d" in HISTORY({}).shortfall(timedelta(31))
    assert "is off" in HISTORY("false").shortfall(timedelta())
    for wrong, message in [("30d", "must be false, or a mapping"), ({"max_size": "200"}, "such as 200MB")]:
        with pytest.raises(Exception, match=message):
            HISTORY(wrong)
