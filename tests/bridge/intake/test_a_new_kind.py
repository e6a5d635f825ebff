"""A kind of watch takes one class for its meaning, one for its I/O, and a line in the table."""

import sys
from dataclasses import dataclass
from types import SimpleNamespace

import pytest

from bridge.config import watches
from bridge.config.load import load_config
from bridge.config.mistakes import ConfigError
from bridge.intake.adapter import Adapter
from heartbeat.values.latest import Observation
from heartbeat.values.reading import Link, Reading, Source
from heartbeat.values.trust import LIVE
from heartbeat.values.watch import Watch, key

CONFIG = """
heartbeat:
  tasks:
    - {name: deep, watch: {well: {gauge: north, field: metres}}, when: "well > 5 and avg(well, '10m') > 5"}
"""


@dataclass(frozen=True, eq=False, kw_only=True)
class GaugeWatch(Watch):
    kind = main_key = "gauge"

    gauge: str = key("text")


class GaugeAdapter(Adapter):
    def measure(self, metres):
        intake = self.services.intake
        for watch in intake.watches(GaugeWatch):
            intake.take(Observation(Source(watch.kind, watch.gauge), Reading({"metres": metres}, intake.now()), LIVE))


@pytest.fixture(autouse=True)
def table(monkeypatch):
    monkeypatch.setitem(sys.modules, "gauges", SimpleNamespace(GaugeAdapter=GaugeAdapter))
    monkeypatch.setitem(watches.KINDS, GaugeWatch, "gauges:GaugeAdapter")
    before = watches.WATCH.convert
    object.__setattr__(watches.WATCH, "convert", watches.watch_rule().convert)
    yield
    object.__setattr__(watches.WATCH, "convert", before)


async def test_it_alerts_and_has_values_a_history_a_backtest_and_an_outage(home):
    await home.start(CONFIG)
    for metres in (1, 9):
        home.features.adapters[GaugeAdapter].measure(metres)
        await home.advance("20m")
    assert [each["kind"] for each in home.notifications()] == ["alert"]

    await home.restart()
    [value] = (await home.ask("value/list"))["values"]
    assert (value["source"], value["value"]) == ("north", 9)
    [replayed] = (await home.ask("check/backtest", id="deep", since="1h"))["checks"]
    assert len(replayed["alerts"]) == 1
    assert "north" in (await home.ask("check/describe", id="deep"))["words"]
    assert "well > 5" in str(await home.ask("check/explain", id="deep"))
    assert await home.ask("check/chart", id="deep")

    home.features.intake.set_sight({Link("gauge"): "the gauges are unplugged"})
    await home.advance("2s")
    assert home.features.checks.state_of("deep")["message"] == "the gauges are unplugged"


@pytest.mark.parametrize(
    ("more", "mistake"),
    [("topic: a", "exactly one of the keys 'topic', .*'gauge'"), ("area: a", "goes only with 'type'")],
)
def test_its_keys_are_checked(home, more, mistake):
    home.configure(CONFIG.replace("field: metres", more))
    with pytest.raises(ConfigError, match=mistake):
        load_config(home.config_path)
