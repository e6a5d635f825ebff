"""Builds the link to Home Assistant."""

from functools import partial

from bridge.app.core import Core
from bridge.checks.feature import Checks
from bridge.homeassistant.actions import run_action
from bridge.homeassistant.controls import Controls
from bridge.homeassistant.discovery import Discovery
from bridge.homeassistant.entity_list import EntityListing
from bridge.homeassistant.events import EventPublisher
from bridge.homeassistant.feature import HomeAssistant
from bridge.homeassistant.status_listener import StatusListener
from bridge.homeassistant.upcoming import Upcoming
from bridge.runs.active import Action


def build_homeassistant(core: Core, checks: Checks) -> HomeAssistant:
    clock, database, config, jobs = core.clock, core.database, core.current_config, core.jobs

    def priority_of(check_id: str) -> str:
        check = checks.registry.checks[check_id]
        job = jobs.job(check.job)
        return check.priority or (job and job.priority) or "normal"

    events = EventPublisher(clock, database, config, jobs, core.outbox)
    upcoming = Upcoming(clock, config, jobs)
    discovery = Discovery(
        database, config, core.broker, core.retained, jobs, core.runs.outputs, checks.topics, priority_of, upcoming
    )
    status_listener = StatusListener(clock, core.broker, events, discovery)
    core.runner.actions["action"] = Action(partial(run_action, clock, config))
    EntityListing(config).register(core.operations)
    controls = Controls(core.commands, core.operations, core.tasks, checks.topics)
    return HomeAssistant(config, events, discovery, status_listener, controls)
