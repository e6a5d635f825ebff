import asyncio
from datetime import timedelta

import pytest

from bridge.util.processes import run_process
from cron.clock import Clock
from tests.support.brokers import PATIENCE


@pytest.mark.parametrize("steps", range(1, 14))
async def test_a_cancel_at_any_step_of_the_start_ends_it(tmp_path, steps):
    command = ["/bin/sh", "-c", "sleep 1000 & wait"]
    task = asyncio.create_task(run_process(command, folder=tmp_path, clock=Clock(), timeout=timedelta(hours=1)))
    for _ in range(steps):
        await asyncio.sleep(0)
    task.cancel()
    await asyncio.wait([task], timeout=PATIENCE)
    assert task.cancelled()
