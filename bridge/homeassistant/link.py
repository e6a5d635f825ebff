"""Keeps a connection to Home Assistant up for one user of it, and says when there is none."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from bridge.config.homeassistant import HomeAssistantSettings
from bridge.homeassistant.connection import NOT_SET_UP, ApiConnection, TokenRefused, Unreachable, connect
from bridge.intake.adapter import Services
from cron.run import RunError

FIRST_RETRY_SECONDS = 0.5
MAX_RETRY_SECONDS = 10.0
REFUSED_RETRY_SECONDS = 900.0

log = logging.getLogger(__name__)

Phase = Callable[[ApiConnection], Awaitable[None]]


async def stay_connected(
    settings: HomeAssistantSettings, load: Phase, follow: Phase, lost: Callable[[RunError], None]
) -> None:
    """Connects again and again. On each connection, `load` runs and then `follow`, which ends only by an error."""
    pause = FIRST_RETRY_SECONDS
    while True:
        try:
            async with connect(settings) as connection:
                await load(connection)
                pause = FIRST_RETRY_SECONDS
                await follow(connection)
        except RunError as error:
            lost(error)
            if isinstance(error, TokenRefused):
                await asyncio.sleep(REFUSED_RETRY_SECONDS)
        except (LookupError, TypeError, AttributeError, ValueError):
            log.debug("Home Assistant's message could not be read", exc_info=True)
            lost(Unreachable("Home Assistant sent a message that the bridge cannot read"))
        await asyncio.sleep(pause)
        pause = min(pause * 2, MAX_RETRY_SECONDS)


@dataclass(slots=True)
class Link:
    """Stays connected while anything is wanted, and connects anew when that or the settings change."""

    services: Services
    load: Phase
    follow: Phase
    lost: Callable[[RunError], None]
    reset: Callable[[], None]
    """Is called before each such change takes effect."""
    _task: asyncio.Task[None] | None = None
    _made_for: object = None

    def want(self, wanted: object) -> None:
        settings = self.services.current_config.config.homeassistant
        if (wanted, settings.url, settings.token) == self._made_for:
            return
        self._made_for = wanted, settings.url, settings.token
        if self._task:
            self._task.cancel()
        self.reset()
        if wanted and not settings.url:
            self.lost(RunError(NOT_SET_UP))
        elif wanted:
            link = stay_connected(settings, self.load, self.follow, self.lost)
            self._task = self.services.tasks.spawn(link, self.follow.__qualname__)
