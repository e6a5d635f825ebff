"""Builds the page, and registers the requests that only it needs."""

from bridge.app.core import Core
from bridge.backtest.chart import Charts
from bridge.backtest.service import Backtests
from bridge.checks.feature import Checks
from bridge.explain.description import Descriptions
from bridge.history.feature import History
from bridge.intake.adapter import Services
from bridge.web.feature import Web


def build_web(core: Core, services: Services, checks: Checks, history: History, backtests: Backtests) -> Web:
    charts = Charts(core.clock, core.current_config, checks.registry, checks.intake, backtests, history.recorder.flush)
    charts.register(core.operations)
    Descriptions(core.current_config, checks.intake, checks.registry, checks.loader).register(core.operations)
    return Web(services)
