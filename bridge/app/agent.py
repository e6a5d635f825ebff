"""Builds the models and the agent, and registers their actions and operations."""

from collections.abc import Callable

from bridge.agent.ask import ASK_RULE, Ask
from bridge.agent.chat import CHAT_RULE, Chat
from bridge.agent.context import PromptBuilder
from bridge.agent.dream import Dream
from bridge.agent.feature import Agent
from bridge.agent.history import HistoryLog
from bridge.agent.prompt_action import PromptAction
from bridge.agent.tools.checks import ChecksTool
from bridge.agent.tools.cron import CronTool
from bridge.agent.tools.files import FileTools
from bridge.agent.tools.last_messages import LastMessages
from bridge.agent.tools.mcp import McpTools
from bridge.agent.tools.message import MessageTool
from bridge.agent.tools.mqtt import MqttTools
from bridge.agent.tools.shell import Shell
from bridge.agent.tools.web import WebTools
from bridge.agent.turns import Turns
from bridge.app.core import Core
from bridge.config.sections import keys
from bridge.homeassistant.tools import HomeAssistantTools
from bridge.models.feature import Models
from bridge.models.spending import Spending
from bridge.models.usage import total_tokens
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
        "usage/list", lambda _: {"days": spending.daily.days(), "stopped": spending.stop_reason()}, keys({}), "read"
    )
    return models


def build_agent(core: Core, models: Models, overview: Callable[[], str]) -> Agent:
    """`overview` says how the checks stand, which are built after the agent."""
    clock, config, runner, notifier = core.clock, core.current_config, core.runner, core.notifier

    shell = Shell(clock, config, runner, notifier, core.operations, core.tasks)
    cron = CronTool(clock, config, core.jobs, core.operations, core.key_values("heartbeat_jobs"))
    last_messages = LastMessages(clock, config, core.broker)
    mqtt = MqttTools(clock, config, core.broker, core.device_publisher, last_messages)
    tools = [*FileTools(config).all(), shell.tool, *WebTools(clock, config).all(), MessageTool(config, notifier).tool]
    tools += HomeAssistantTools(clock, config).all()

    prompts, mcp = PromptBuilder(clock, config, core.jobs, core.runs), McpTools(clock, config)
    sources = (lambda _: tools, cron.tools, ChecksTool(core.operations).tools, mqtt.tools)
    turns = Turns(clock, core.database, core.redact, core.runs, notifier, models, prompts, mcp, sources)
    history = HistoryLog(clock, config, core.jobs, notifier, runner)
    chat = Chat(clock, core.database, config, runner, notifier, core.commands, turns, history, overview)
    prompt = PromptAction(runner, core.scripts, turns)
    dream = Dream(config, models, history, core.key_values("dream"))

    runner.actions["prompt"] = Action(prompt.perform, queued=True, preview=prompt.preview)
    runner.actions["dream"] = Action(dream.perform, queued=True, preview=dream.preview)
    core.operations.register("agent/chat", chat.answer_terminal, CHAT_RULE, "edit")
    core.operations.register("agent/ask", Ask(clock, config, runner, turns).answer, ASK_RULE, "edit")
    return Agent(turns, chat, history, on_start=(last_messages.start, shell.start, chat.start))
