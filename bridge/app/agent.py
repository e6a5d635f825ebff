"""Builds the models and the agent on the core."""

from collections.abc import Callable

from bridge.agent.feature import Agent
from bridge.agent.services import Services
from bridge.app.core import Core
from bridge.config.sections import keys
from bridge.homeassistant.tools import homeassistant_tools
from bridge.models.feature import Models
from bridge.models.spending import Spending, total_tokens


def build_models(core: Core) -> Models:
    spending = Spending(core.clock, core.database, core.current_config, core.notifier)
    models = Models(core.clock, core.current_config, spending, core.key_values("model_habits"))

    core.status.health_fields |= {
        "tokens_today": lambda: total_tokens(spending.used_today()),
        "cost_today": lambda: spending.used_today().cost,
        "budget_reached": lambda: spending.stop_reason() is not None,
    }
    spending.changed.connect(core.status.refresh)
    core.current_config.reloaded.connect(core.status.refresh)
    core.operations.register(
        "usage/list", lambda _: {"days": spending.days(), "stopped": spending.stop_reason()}, keys({}), "read"
    )
    return models


def build_agent(core: Core, models: Models, overview: Callable[[], str]) -> Agent:
    """`overview` says how the checks stand, which are built after the agent."""
    services = Services(
        clock=core.clock,
        current_config=core.current_config,
        redact=core.redact,
        database=core.database,
        tasks=core.tasks,
        jobs=core.jobs,
        runs=core.runs,
        runner=core.runner,
        notifier=core.notifier,
        operations=core.operations,
        commands=core.commands,
        broker=core.broker,
        models=models,
    )
    return Agent(services, homeassistant_tools, overview)
