"""Builds the backtests, and registers their request."""

from bridge.app.core import Core
from bridge.backtest.service import Backtests
from bridge.checks.feature import Checks


def build_backtests(core: Core, checks: Checks) -> Backtests:
    backtests = Backtests(core.clock, core.current_config, checks.registry)
    backtests.register(core.operations)
    return backtests
