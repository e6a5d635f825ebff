"""Builds the link to Home Assistant."""

from functools import partial

from bridge.app.core import Core
from bridge.checks.feature import Checks
from bridge.homeassistant.actions import run_action
from bridge.homeassistant.discovery import Discovery
from bridge.homeassistant.events import EventPublisher
from bridge.homeassistant.feature import HomeAssistant
from bridge.homeassistant.presence import Presence
from bridge.homeassistant.upcoming import Upcoming
from bridge.runs.active import Action


def build_homeassistant(core: Core, checks: Checks) -> HomeAssistant:
    clock, database, config, jobs = core.clock, core.database, core.current_config, core.jobs
    events = EventPublisher(clock, database, config, jobs, core.outbox)
    upcoming = Upcoming(clock, config, jobs)
    discovery = Discovery(
        database, config, core.broker, core.retained, jobs, core.runs.outputs, checks.topics, upcoming
    )
    presence = Presence(clock, core.broker, events, discovery)
    core.notifier.released.connect(events.add)
    core.runner.actions["action"] = Action(partial(run_action, clock, config))
    return HomeAssistant(config, core.tasks, checks.values, events, discovery, presence)
