"""Lets the loops that poll share one wake-up, which costs an idle bridge more than their work does."""

import asyncio


async def until_next_poll(interval: float) -> None:
    """Sleeps until the next multiple of so many seconds."""
    now = asyncio.get_running_loop().time()
    await asyncio.sleep(interval - now % interval)
