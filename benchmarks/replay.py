"""The CPU time of a backtest, against that of only parsing the same readings."""

import asyncio
import csv
import gzip
import json
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median

from benchmarks.figures import Figure
from benchmarks.recorded import record
from benchmarks.rig import with_checks
from benchmarks.traffic import DAY, Traffic, field_check
from bridge.backtest.history import read_history
from bridge.backtest.plan import CHECKS, Plan, as_if_in_service
from bridge.backtest.readings_file import read_readings
from bridge.config.load import Config, load_config

FLAT_CHECKS = [
    {"name": "threshold", "watch": {"h": "sensor.bathroom_humidity"}, "when": "h > 80", "for": "30m"},
    {"name": "frost", "watch": {"all": "sensor.*_temperature"}, "for_each": "all", "when": "value < 0", "for": "30m"},
]


def measure(options):
    if options.readings:
        yield from _flat(options.readings)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "config.yaml")
        path.write_text(with_checks([]))
        config = load_config(path)
        record(config.data_dir, 1, 30 * DAY, 3600)
        month, _ = _cpu_seconds(_replay_history, config, "avg(value, '1h') > 24", 30)
        usual, _ = _cpu_seconds(_replay_history, config, "avg(value, '1h') > usual(avg(value, '1h')) + 2", 1)
    lines = [json.dumps([datetime.fromtimestamp(t, UTC).isoformat(), data]) for t, _, data in Traffic(1).over(30 * DAY)]
    yield Figure("A month of one sensor under `avg`", month, "s")
    yield Figure("That month, against a bare parse", month / _median_cpu_seconds(_parse_json, lines), "times", 50)
    yield Figure("A day of it under `usual(avg(...))`, with the 28 days before", usual, "s")


def _flat(path):
    config = Config()
    plan = Plan(as_if_in_service(CHECKS(FLAT_CHECKS), config), {}, config)
    seconds, report = _cpu_seconds(lambda: plan.run(read_readings(path, UTC)))
    assert not any(result.problem for result in report.results), [result.problem for result in report.results]
    yield Figure("The flat, read and replayed", seconds, "s")
    yield Figure("The flat, against a bare parse", seconds / _median_cpu_seconds(_parse_csv, path), "times", 50)


def _replay_history(config, when, days):
    plan, now = (
        Plan(as_if_in_service(CHECKS([field_check("temperature", when)]), config), {}, config),
        datetime.now(UTC),
    )
    [result] = plan.run(asyncio.run(read_history(config, plan.watches, now - timedelta(days=days), now))).results
    assert result.known > 0.95, result.unknown_cause


def _parse_csv(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", newline="") as file:
        rows = csv.reader(file)
        next(rows)
        return [(entity, state, datetime.fromisoformat(changed)) for entity, state, changed in rows]


def _parse_json(lines):
    for line in lines:
        datetime.fromisoformat(json.loads(line)[0])


def _cpu_seconds(work, *arguments):
    began = time.process_time()
    result = work(*arguments)
    return time.process_time() - began, result


def _median_cpu_seconds(work, *arguments):
    return median(_cpu_seconds(work, *arguments)[0] for _ in range(3))
