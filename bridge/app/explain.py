"""Builds what explains values, checks and past alerts, and registers its requests."""

from bridge.app.core import Core
from bridge.backtest.service import Backtests
from bridge.checks.feature import Checks
from bridge.explain.service import Explanations
from bridge.store.alert_history import AlertHistory


def build_explanations(core: Core, checks: Checks, backtests: Backtests) -> Explanations:
    history = AlertHistory(core.database)
    explanations = Explanations(
        core.current_config, checks.intake, checks.registry, core.jobs, checks.job_watches, backtests, history
    )
    explanations.register(core.operations)
    return explanations
