"""Builds the backtests, and registers their request."""

from bridge.app.core import Core
from bridge.backtest.service import Backtests
from bridge.checks.feature import Checks
from bridge.history.feature import History


def build_backtests(core: Core, checks: Checks, history: History) -> Backtests:
    backtests = Backtests(core.clock, core.current_config, checks.registry, history.recorder.flush)
    backtests.register(core.operations)
    return backtests
