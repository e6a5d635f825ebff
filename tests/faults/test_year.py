"""The year of `script/faults --year`, with its caps lowered so that days do what takes months."""

import pytest

from tests.faults.year import Weighing, growth, moved_in

SMALL_CAPS = {
    "bridge.store.runs.RUNS_PER_JOB": 5,
    "bridge.store.runs.MAX_RUNS": 100,
    "bridge.store.runs._TRIM_EVERY": 10,
    "bridge.store.notifications.MAX_SETTLED": 100,
    "bridge.store.notifications._TRIM_EVERY": 10,
    "bridge.store.alert_history.MAX_EVENTS_OF_CHECK": 10,
    "bridge.channels.local.MAX_FILES_OF_A_JOB": 5,
    "bridge.agent.history.MAX_HISTORY_BYTES": 8000,
    "bridge.agent.turns.MAX_CHARACTERS": 2000,
    "tests.faults.year.ONE_SHOTS_AN_HOUR": 2,
}


async def test_memory_and_files_stop_growing(mosquitto, tmp_path, monkeypatch, caplog):
    for name, cap in SMALL_CAPS.items():
        monkeypatch.setattr(name, cap)
    caplog.set_level("CRITICAL")  # pytest keeps each record
    async with moved_in(tmp_path) as household:
        weighings = [each async for each in household.live(12, weigh_every=1)]
    assert growth(weighings) == [], weighings
    assert {"ok", "error"} <= household.statuses.keys()
    assert {"message", "reminder", "alert", "resolved", "notice", "failure", "recovery", "reply"} <= set(
        household.kinds
    )


@pytest.mark.parametrize("figure", Weighing._fields[2:])
def test_steady_growth_is_noticed(figure):
    flat = Weighing(*[10_000] * len(Weighing._fields))
    [found] = growth([flat._replace(**{figure: 10_000 + 1000 * month}) for month in range(12)])
    assert found.startswith(figure)
