"""Builds the checks."""

from bridge.agent.feature import Agent
from bridge.app.core import Core
from bridge.checks.feature import Checks


def build_checks(core: Core, agent: Agent) -> Checks:
    return Checks(core, agent)
