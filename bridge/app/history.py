"""Builds the history of the values, and registers its request."""

from bridge.app.core import Core
from bridge.checks.feature import Checks
from bridge.config.sections import keys
from bridge.history.feature import History
from bridge.history.preloading import Preloading
from bridge.history.recorder import Recorder
from bridge.homeassistant.recorder import fetch_past
from bridge.operations.table import Data, Request
from cron.clock import iso
from heartbeat.values.past import Point, SourceField


def build_history(core: Core, checks: Checks) -> History:
    recorder = Recorder(core.clock, core.current_config, core.problems, core.tasks, checks.intake)

    async def fetch(field: SourceField, since: float, until: float) -> list[Point]:
        return await fetch_past(core.config.homeassistant, field, since, until)

    async def flush(_: Request) -> Data:
        return {"until": iso(await recorder.flush(), core.config.timezone)}

    core.operations.register("history/flush", flush, keys({}), "read")
    preloading = Preloading(core.clock, core.current_config, checks.intake, recorder, fetch)
    return History(core.tasks, recorder, preloading, lambda: core.last_alive)
