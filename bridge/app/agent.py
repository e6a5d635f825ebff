"""Builds the models and the agent."""

from bridge.agent.feature import Agent
from bridge.app.core import Core
from bridge.models.feature import Models


def build_models(core: Core) -> Models:
    return Models(core)


def build_agent(core: Core, models: Models) -> Agent:
    return Agent(core, models)
