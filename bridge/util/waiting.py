"""Waiting for something that the caller can do without."""

import asyncio
from collections.abc import Coroutine
from typing import Any


async def wait_at_most(work: Coroutine[Any, Any, object], seconds: float) -> None:
    """Cancels `work` after that time, and returns.

    On Python 3.11, `asyncio.wait_for` loses a cancellation that comes together with the result, so a stop would hang.
    """
    task = asyncio.create_task(work)
    try:
        await asyncio.wait([task], timeout=seconds)
    finally:
        if task.cancel():
            await asyncio.wait([task])
    if not task.cancelled():
        task.result()
