"""Builds the models and the agent, and registers their actions and operations."""

from collections.abc import Callable
from functools import partial

from bridge.agent.ask import ASK_RULE, ask
from bridge.agent.chat import CHAT_RULE, Chat
from bridge.agent.dream import Dream
from bridge.agent.feature import Agent
from bridge.agent.history import HistoryLog
from bridge.agent.services import Services
from bridge.agent.tools.checks import checks_tools
from bridge.agent.tools.cron import cron_tools
from bridge.agent.tools.files import file_tools
from bridge.agent.tools.message import message_tools
from bridge.agent.tools.mqtt import LastMessages, mqtt_tools
from bridge.agent.tools.shell import Shell
from bridge.agent.tools.web import web_tools
from bridge.agent.turns import Turns
from bridge.app.core import Core
from bridge.config.sections import keys
from bridge.homeassistant.tools import HomeAssistantTools
from bridge.models.feature import Models
from bridge.models.spending import Spending, total_tokens
from bridge.runs.active import Action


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
    shell, last_messages, history = Shell(services), LastMessages(services), HistoryLog(services)
    of_homeassistant = HomeAssistantTools(core.clock, core.current_config).all()
    sources = (file_tools, shell.tools, web_tools, message_tools, lambda _: of_homeassistant, cron_tools, checks_tools)
    turns = Turns(services, (*sources, partial(mqtt_tools, last_messages)))
    chat, dream = Chat(services, turns, history, overview), Dream(services, history)
    agent = Agent(services, turns, chat, history, on_start=(last_messages.start, shell.start, chat.start))

    core.runner.actions["prompt"] = Action(agent.perform_prompt, queued=True, preview=agent.preview_prompt)
    core.runner.actions["dream"] = Action(dream.perform, queued=True, preview=dream.preview)
    core.operations.register("agent/chat", chat.answer_terminal, CHAT_RULE, "edit")
    core.operations.register("agent/ask", partial(ask, services, turns), ASK_RULE, "edit")
    return agent
