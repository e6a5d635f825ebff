"""Background tasks. If one dies, so does the bridge: a process that looks alive but is not helps nobody."""

import asyncio
from collections.abc import Coroutine
from typing import Any


class Tasks:
    def __init__(self, parent: "Tasks | None" = None) -> None:
        """With a `parent`, these tasks are cancelled separately, but their failure is its failure too."""
        self._parent = parent
        self._running: set[asyncio.Task[Any]] = set()
        self.failure: BaseException | None = None
        self.failed = asyncio.Event()

    def spawn(self, coroutine: Coroutine[Any, Any, Any], name: str | None = None) -> asyncio.Task[Any]:
        task = asyncio.create_task(coroutine, name=name)
        self._running.add(task)
        task.add_done_callback(self._ended)
        return task

    def fail(self, error: BaseException) -> None:
        if self._parent:
            self._parent.fail(error)
        self.failure = self.failure or error
        self.failed.set()

    async def cancel_all(self, timeout: float) -> None:
        """Cancels all, and leaves those behind that take longer than `timeout` seconds to end."""
        running = self._running
        self._running = set()
        for task in running:
            task.cancel()
        if running:
            await asyncio.wait(running, timeout=timeout)

    def _ended(self, task: asyncio.Task[Any]) -> None:
        self._running.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self.fail(error)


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
