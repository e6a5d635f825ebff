"""Builds the link to Home Assistant."""

from functools import partial

from bridge.app.checks import Checks
from bridge.app.core import Core
from bridge.homeassistant.actions import run_action
from bridge.homeassistant.discovery import Discovery
from bridge.homeassistant.entity_list import LIST_RULE, list_entities
from bridge.homeassistant.events import EventPublisher
from bridge.homeassistant.feature import HomeAssistant
from bridge.runs.active import Action


def build_homeassistant(core: Core, checks: Checks) -> HomeAssistant:
    clock, database, config, jobs = core.clock, core.database, core.current_config, core.jobs

    def priority_of(check_id: str) -> str:
        check = checks.registry.checks[check_id]
        job = jobs.job(check.job)
        return check.priority or (job and job.priority) or "normal"

    events = EventPublisher(clock, database, config, jobs, core.outbox)
    discovery = Discovery(
        clock, database, config, core.broker, core.retained, jobs, core.runs.outputs, checks.topics, priority_of
    )
    core.runner.actions["action"] = Action(partial(run_action, clock, config))
    core.operations.register("entity/list", partial(list_entities, config), LIST_RULE, "read")
    return HomeAssistant(clock, config, core.broker, core.commands, core.operations, core.tasks, events, discovery)
