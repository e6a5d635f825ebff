import asyncio
import os
from datetime import UTC, datetime, timedelta

import pytest


@pytest.fixture(autouse=True)
def quick_polling(monkeypatch):
    monkeypatch.setattr("bridge.health.gaps.MAX_POLL", timedelta(milliseconds=10))


async def polled():
    await asyncio.sleep(0.1)


async def test_a_long_stop_is_told_once_with_its_span(home):
    await home.start("")
    await home.advance("1h")
    await home.restart(down_for="119s")
    assert home.core.last_alive == home.clock.now() - timedelta(seconds=119)
    await home.restart(down_for="3h")
    await home.until(home.problem_notices)
    await home.restart()
    await polled()
    (notice,) = home.problem_notices()
    assert "from 2027-01-11 13:01:59+01:00 to 2027-01-11 16:01:59+01:00" in notice["message"]
    assert "could not be recovered" in notice["message"]


@pytest.mark.parametrize(("down", "notices"), [(timedelta(seconds=30), 0), (timedelta(hours=5), 1)])
@pytest.mark.parametrize("hardware_clock", ["1970", "stood still"])
async def test_a_gap_is_measured_once_the_clock_is_set(home, down, notices, hardware_clock):
    await home.start("")
    await home.stop()
    home.write("data/alive", "an earlier boot")
    stopped = home.clock.now()
    mark = home.folder / "data/alive"
    os.utime(mark, (stopped.timestamp(), stopped.timestamp()))
    if hardware_clock == "1970":
        home.clock.jump(datetime(1970, 1, 2, tzinfo=UTC) - stopped)
    await home.start()
    await polled()
    assert not home.problem_notices()
    home.clock.jump(stopped + down - home.clock.now())
    await polled()
    assert len(home.problem_notices("gap")) == notices


async def test_a_step_while_it_runs_invents_no_gap(home):
    await home.start("")
    await home.restart(down_for="10s")
    home.clock.jump(timedelta(days=2))
    await polled()
    await home.restart()
    await polled()
    assert not home.problem_notices()
