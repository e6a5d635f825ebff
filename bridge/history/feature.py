"""Starts and stops the recording, and the loading of series from it."""

from bridge.config.sections import keys
from bridge.history.preloading import FetchPast, Preloading
from bridge.history.recorder import Recorder
from bridge.intake.adapter import Services
from bridge.operations.table import Data, Request
from bridge.util.tasks import wait_at_most
from cron.clock import iso

_LOAD_SECONDS = 1.5
_STOP_SECONDS = 1


class History:
    def __init__(self, services: Services, fetch_past: FetchPast) -> None:
        self._services = services
        self.recorder = Recorder(services)
        self.preloading = Preloading(services, self.recorder, fetch_past)
        services.operations.register("history/flush", self._flush, keys({}), "read")

    def load(self) -> None:
        """A command records nothing."""

    async def start(self) -> None:
        """Waits a moment for the past, so that the checks have it at their first look."""
        self.recorder.start()
        self.preloading.start()
        self._services.tasks.spawn(self.preloading.run(), "loading the history")
        self._services.tasks.spawn(self.preloading.fetch_earlier(), "fetching the past of entities")
        await wait_at_most(self.preloading.done.wait(), _LOAD_SECONDS)

    async def stop(self) -> None:
        await wait_at_most(self.recorder.stop(), _STOP_SECONDS)

    async def _flush(self, request: Request) -> Data:
        return {"until": iso(await self.recorder.flush(), self._services.current_config.config.timezone)}
