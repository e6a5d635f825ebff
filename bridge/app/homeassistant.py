"""Builds the link to Home Assistant."""

from bridge.agent.feature import Agent
from bridge.app.core import Core
from bridge.checks.feature import Checks
from bridge.homeassistant.feature import HomeAssistant


def build_homeassistant(core: Core, agent: Agent, checks: Checks) -> HomeAssistant:
    return HomeAssistant(core, agent, checks)
