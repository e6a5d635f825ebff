"""The adapter of all probes. It loads the code that makes them only once one is watched."""

from typing import TYPE_CHECKING

from bridge.intake.adapter import Adapter, Services
from bridge.util import lazy
from heartbeat.kinds.probe import ProbeWatch

if TYPE_CHECKING:
    from bridge.probes.schedule import Schedule


class ProbeAdapter(Adapter):
    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self.schedule: Schedule | None = None

    async def start(self) -> None:
        self.services.intake.wanted_changed.connect(lambda _: self.services.tasks.spawn(self._follow(), "probes"))
        await self._follow()

    async def until_first_values(self) -> None:
        await self._follow()  # for a command, which starts nothing
        if self.schedule:
            await self.schedule.until_each_has_run()

    async def stop(self) -> None:
        if self.schedule:
            self.schedule.stop()

    async def _follow(self) -> None:
        intake = self.services.intake
        if intake.watches(ProbeWatch):
            module = await lazy.load("bridge.probes.schedule")
            self.schedule = self.schedule or module.Schedule(self.services)
        if self.schedule:
            self.schedule.follow(intake.watches(ProbeWatch))
