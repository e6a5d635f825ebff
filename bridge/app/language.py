"""Keeps the home's language in use: that of config.yaml, or else Home Assistant's."""

import asyncio
import logging
from collections.abc import Callable, Coroutine

from bridge.app.core import Core
from bridge.homeassistant.connection import TokenRefused, connect
from bridge.homeassistant.link import FIRST_RETRY_SECONDS, MAX_RETRY_SECONDS
from bridge.util.catalogues import ENGLISH, closest_language, use_language
from cron.run import RunError

log = logging.getLogger(__name__)

_KEY = "homeassistant"


class Language:
    def __init__(self, core: Core, reload: Callable[[], Coroutine[None, None, None]]) -> None:
        self._core = core
        self._reload = reload
        self._stored = core.key_values("language")
        """Home Assistant's is kept, so that an alarm is in the same language while Home Assistant is down."""
        self._in_use = ENGLISH
        self._asked: object = None
        self._asking: asyncio.Task[None] | None = None

    def load(self) -> None:
        """Comes before all other parts, which then word their texts in the new language at a reload."""
        self._apply()
        self._core.current_config.reloaded.connect(self._apply)

    def start(self) -> None:
        self._follow_settings()
        self._core.current_config.reloaded.connect(self._follow_settings)

    def stop(self) -> None:
        use_language(ENGLISH)

    def _wanted(self) -> str:
        config = self._core.config
        return config.language or closest_language(self._stored.get(_KEY) if config.homeassistant.url else None)

    def _apply(self) -> None:
        if (wanted := self._wanted()) != self._in_use:
            self._in_use = wanted
            use_language(wanted)
            self._core.current_config.report_problems()

    def _follow_settings(self) -> None:
        config = self._core.config
        settings = (config.language, config.homeassistant.url, config.homeassistant.token)
        if settings == self._asked:
            return
        self._asked = settings
        if self._asking:
            self._asking.cancel()
        if config.homeassistant.url and not config.language:
            self._asking = self._core.tasks.spawn(self._ask_homeassistant(), "Home Assistant's language")

    async def _ask_homeassistant(self) -> None:
        """Tries until it is reached. The parts that depend on Home Assistant tell the user if it is not."""
        pause = FIRST_RETRY_SECONDS
        while True:
            try:
                async with connect(self._core.config.homeassistant) as connection:
                    self._remember(await connection.ask("get_config"))
                return
            except TokenRefused:
                return
            except (RunError, AttributeError, TypeError) as error:  # the last two for a message of a wrong shape
                log.debug("Home Assistant's language is not known: %s", error)
            await asyncio.sleep(pause)
            pause = min(pause * 2, MAX_RETRY_SECONDS)

    def _remember(self, answer: object) -> None:
        if isinstance(answer, dict) and isinstance(code := answer.get("language"), str):
            self._stored[_KEY] = code
        if self._wanted() != self._in_use:
            self._apply()
            self._core.tasks.spawn(self._reload())  # for the checks that the bridge words itself
