"""Builds the page, and registers the requests that only it needs."""

import os

from bridge.app.core import Core
from bridge.backtest.chart import Charts
from bridge.backtest.service import Backtests
from bridge.checks.feature import Checks
from bridge.config.web import SUPERVISOR_VARIABLE
from bridge.explain.description import Descriptions
from bridge.history.feature import History
from bridge.web.feature import Web


def build_web(core: Core, checks: Checks, history: History, backtests: Backtests) -> Web:
    charts = Charts(core.clock, core.current_config, checks.registry, checks.intake, backtests, history.recorder.flush)
    charts.register(core.operations)
    Descriptions(core.current_config, checks.intake, checks.registry, checks.loader).register(core.operations)
    return Web(
        core.clock,
        core.current_config,
        core.operations,
        core.problems,
        core.tasks,
        core.key_values("web"),
        os.environ.get(SUPERVISOR_VARIABLE) or None,
        core.notices.mark_checked,
    )
