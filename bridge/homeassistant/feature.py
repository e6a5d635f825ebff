"""Wires Home Assistant into the bridge."""

import asyncio
from contextlib import suppress
from datetime import timedelta
from typing import TYPE_CHECKING

from bridge.app.core import Core
from bridge.homeassistant.actions import call_action
from bridge.homeassistant.discovery import Discovery
from bridge.homeassistant.entity_source import NOT_CONNECTED, EntitySource
from bridge.homeassistant.events import Events
from bridge.homeassistant.presence import Presence
from bridge.homeassistant.tools import Tools
from bridge.runs.active import Action, ActiveRun
from bridge.util.encoding import to_json
from bridge.util.text import shorten
from cron.duration import format_duration
from cron.run import Result

if TYPE_CHECKING:
    from bridge.agent.feature import Agent
    from bridge.checks.feature import Checks

LONGEST_RESPONSE = 64_000
FIRST_VALUES_SECONDS = 2
# Connecting takes a moment, which even `catch_up: 0` must allow.
ALWAYS_IN_TIME = timedelta(seconds=5)


class _TooLate(Exception):
    pass


class HomeAssistant:
    def __init__(self, core: Core, agent: "Agent", checks: "Checks") -> None:
        self._core = core
        self._agent = agent
        self._checks = checks
        self._events = Events(core)
        self._discovery = Discovery(core, checks)
        self._presence = Presence(core, self._events, self._discovery)
        self._settings = core.config.homeassistant
        self._entity_source: EntitySource | None = None
        self._mirroring: asyncio.Task[None] | None = None
        self._mirrored: object = None

    def load(self) -> None:
        self._core.runner.actions["action"] = Action(self._perform)
        self._events.load()
        for tool in Tools(self._core).all():
            self._agent.add_tool(tool)
        self._checks.values.set_entities_problem(NOT_CONNECTED)

    async def start(self) -> None:
        self._discovery.start()
        self._presence.start()
        self._announce()
        self._follow_entities()
        self._checks.values.on_wanted.append(self._follow_entities)
        self._core.current_config.reloaded.connect(self._reloaded)

    async def stop(self) -> None:
        self._presence.stop()

    async def fetch_entities(self) -> None:
        """Gives the watched entities a moment to arrive, for the runs that are due right at the start."""
        self._follow_entities()
        if self._entity_source:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._entity_source.tried.wait(), FIRST_VALUES_SECONDS)

    def _reloaded(self) -> None:
        if self._core.config.homeassistant != self._settings:
            self._settings = self._core.config.homeassistant
            self._announce()
            self._follow_entities()

    def _announce(self) -> None:
        discovery = self._settings.discovery
        undiscovered = discovery and self._discovery.is_new
        self._discovery.rebuild()
        self._presence.follow(self._settings.status_topic if discovery else None, undiscovered=undiscovered)

    def _follow_entities(self) -> None:
        values = self._checks.values
        wanted = (values.wanted_entities, self._settings.url, self._settings.token)
        if wanted == self._mirrored:
            return
        self._mirrored = wanted
        if self._mirroring:
            self._mirroring.cancel()
        self._entity_source = EntitySource(values, self._settings) if values.wanted_entities else None
        if self._entity_source:
            self._mirroring = self._core.tasks.spawn(self._entity_source.run(), "Home Assistant's entities")
        else:
            values.set_entities_problem(NOT_CONNECTED)

    async def _perform(self, active: ActiveRun) -> Result:
        core, job, call = self._core, active.job, active.job.action
        assert call is not None

        def about_to_call() -> None:
            waited = core.clock.now() - active.run.due
            if waited > max(job.catch_up, ALWAYS_IN_TIME):
                raise _TooLate
            active.run.late = active.run.late or waited > ALWAYS_IN_TIME
            active.will_change()

        try:
            response = await active.retrying(
                lambda: call_action(
                    core.config.homeassistant, call, None if job.trusted else core.permissions, about_to_call
                )
            )
        except _TooLate:
            reason = f"Home Assistant was not reached within {format_duration(job.catch_up)}, and nothing was called"
            return Result("missed", reason=reason)
        if not response:
            return Result("ok", f"Called {call.action}" + (f" on {', '.join(call.entities)}" if call.entities else ""))
        return Result("ok", shorten(core.redact(to_json(response)), LONGEST_RESPONSE))
