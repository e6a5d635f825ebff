"""Starts and stops the recording, and the loading of series from it."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from bridge.history.preloading import Preloading
from bridge.history.recorder import Recorder
from bridge.util.tasks import Tasks
from bridge.util.waiting import wait_at_most

_LOAD_SECONDS = 1.5
_STOP_SECONDS = 1


@dataclass(frozen=True, slots=True)
class History:
    tasks: Tasks
    recorder: Recorder
    preloading: Preloading
    last_alive: Callable[[], datetime | None]

    def load(self) -> None:
        """A command records nothing."""

    async def start(self) -> None:
        """Before the checks start, so that their first look has the past, unless that takes long to read."""
        self.recorder.start(self.last_alive())
        self.preloading.start()
        self.tasks.spawn(self.preloading.run(), "loading the history")
        self.tasks.spawn(self.preloading.fetch_earlier(), "fetching the past of entities")
        await wait_at_most(self.preloading.done.wait(), _LOAD_SECONDS)

    async def stop(self) -> None:
        await wait_at_most(self.recorder.stop(), _STOP_SECONDS)
