"""A history on disk that ends now, written without a bridge."""

import time
from functools import cache

from benchmarks.traffic import FIELDS, Traffic
from bridge.config.settings import HistorySettings
from bridge.history.columns import Columns, key_of, tick_of
from bridge.history.writer import Batch, Writer
from heartbeat.values.past import Point, SourceField
from heartbeat.values.reading import Source

# One compaction is due after this.
PERIOD_SECONDS = 6 * 3600 + 600


def record(folder, devices, seconds, batch_seconds, *, clean_up=True):
    folder.mkdir(parents=True, exist_ok=True)
    writer, start, batch, until = Writer(folder, None), time.time() - seconds, {}, batch_seconds
    for now, topic, payload in Traffic(devices).over(seconds):
        if now > until:
            writer.write(Batch(start, start + until, batch_seconds, batch, {}))
            if clean_up:
                writer.clean_up(HistorySettings())
            batch, until = {}, until + batch_seconds
        for name in FIELDS:
            columns = batch.setdefault(_key(topic, name), Columns(tick_of(start + now)))
            columns.add(Point(start + now, payload[name], start + now))
    writer.write(Batch(start, start + seconds, batch_seconds, batch, {}))
    writer.close()


@cache
def _key(topic, name):
    return key_of(SourceField(Source("topic", topic), name))
