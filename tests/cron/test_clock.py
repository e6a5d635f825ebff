import os
import subprocess
import sys
from datetime import timedelta

import pytest

from cron.clock import Countdown, StepDetector
from tests.faults.host import FAKETIME, WallClock
from tests.support.clock import FakeClock
from tests.support.process import ROOT


@pytest.mark.parametrize("step", [timedelta(minutes=50), timedelta(days=-20_000)])
async def test_a_step_is_given_once(step):
    clock = FakeClock()
    steps = StepDetector(clock)
    await clock.advance("1h")
    clock.jump(step)
    assert [steps.take(), steps.take()] == [step, None]


def test_drift_and_a_suspension_are_no_steps():
    clock = FakeClock()
    steps = StepDetector(clock)
    clock.suspend(timedelta(hours=8))
    clock.jump(timedelta(seconds=1))
    assert steps.take() is None


@pytest.mark.skipif(not FAKETIME, reason="needs Linux and libfaketime")
def test_a_step_of_the_real_clock_is_noticed(tmp_path):
    program = (
        "import pathlib, sys; from cron.clock import *; steps = StepDetector(Clock());"
        "pathlib.Path(sys.argv[1]).write_text('+3000'); print(round(steps.take().total_seconds()))"
    )
    env = os.environ | WallClock(tmp_path / "offset").env
    output = subprocess.check_output([sys.executable, "-c", program, tmp_path / "offset"], env=env, cwd=ROOT)
    assert int(output) == 3000


async def test_a_countdown_ends_once_and_can_be_put_off_or_cancelled():
    clock, ends = FakeClock(), []
    countdown = Countdown(clock, lambda: ends.append((clock.elapsed().seconds, countdown.is_running)))
    countdown.start(timedelta(seconds=1))
    countdown.start(timedelta(seconds=5))
    countdown.start_if_idle(timedelta(seconds=2))
    await clock.advance("10s")
    countdown.start_if_idle(timedelta(seconds=2))
    await clock.advance("10s")
    countdown.start(timedelta(seconds=1))
    countdown.cancel()
    await clock.advance("10s")
    assert ends == [(5, False), (12, False)]
