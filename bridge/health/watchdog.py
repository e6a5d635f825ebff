"""Fetches `watchdog.url` for as long as all is well, so that someone else notices when that ends."""

import asyncio
import logging
from dataclasses import dataclass

from bridge.config.current import CurrentConfig
from bridge.mqtt.broker import Broker
from bridge.store.database import Database
from bridge.store.key_value import KeyValueStore
from bridge.util import lazy
from bridge.util.problems import Problems
from cron.clock import Alarm, Clock
from cron.run import new_id

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 10
# Healthchecks answers these with the status 200, and has not counted the fetch.
_NOT_COUNTED = (b"OK (not found)", b"OK (rate limited)")


@dataclass
class Watchdog:
    _clock: Clock
    _database: Database
    _current_config: CurrentConfig
    _problems: Problems
    _broker: Broker
    error: str | None = None
    """Why the last fetch failed. It is no problem of the bridge, which would stop the next fetch."""

    async def run(self) -> None:
        alarm = Alarm(self._clock)
        self._current_config.reloaded.connect(alarm.ring)
        last = None
        while True:
            settings = self._current_config.config.watchdog
            if settings is None:
                self.error = None
                await alarm.wait(None)
            elif last is not None and (left := last + settings.every - self._clock.elapsed()).total_seconds() > 0:
                await alarm.wait(self._clock.now() + left)
            else:
                last = self._clock.elapsed()
                if await self._is_well():
                    self._note(await _fetch(settings.url))

    async def _is_well(self) -> bool:
        if any(self._problems) or not await self._broker.round_trip(TIMEOUT_SECONDS):
            return False
        KeyValueStore(self._database, "watchdog")["probe"] = new_id()  # SQLite may skip a write that changes nothing
        return self._database.is_durable and not any(self._problems)

    def _note(self, error: str | None) -> None:
        if error and not self.error:
            log.warning("The watchdog's address could not be fetched: %s", error)
        elif self.error and not error:
            log.info("The watchdog's address answers again")
        self.error = error


async def _fetch(url: str) -> str | None:
    """Returns why it failed, in words that never hold the address."""
    httpx2 = await lazy.load("httpx2")
    try:
        client = await asyncio.to_thread(httpx2.AsyncClient, timeout=None, follow_redirects=True)  # it reads the CAs
        async with asyncio.timeout(TIMEOUT_SECONDS), client, client.stream("GET", url) as response:
            if not response.is_success:
                return f"it answered with the status {response.status_code}"
            start = (await anext(response.aiter_bytes(), b"")).strip()
            return f"it answered '{start.decode()}'" if start in _NOT_COUNTED else None
    except TimeoutError:
        return f"it did not answer within {TIMEOUT_SECONDS} s"
    except Exception as error:  # the watchdog must never end the bridge
        return f"the request failed with {type(error).__name__}"
