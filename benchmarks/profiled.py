"""The command, with the timer's claims under cProfile. It leaves claims.prof in the working folder."""

import asyncio
import cProfile

from bridge.cli import main
from cron.scheduler import Scheduler

profiler, claim_due, run = cProfile.Profile(), Scheduler._claim_due, Scheduler.run


async def run_and_save(scheduler):
    try:
        await run(scheduler)
    except asyncio.CancelledError:
        profiler.dump_stats("claims.prof")
        raise


if __name__ == "__main__":
    Scheduler._claim_due = lambda scheduler, now: profiler.runcall(claim_due, scheduler, now)
    Scheduler.run = run_and_save
    main()
