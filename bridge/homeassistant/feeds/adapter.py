"""The adapter of all feeds. It keeps one connection to Home Assistant for as long as any of them is watched."""

import asyncio
import time
from datetime import timedelta

from bridge.homeassistant.connection import ApiConnection, TokenRefused, Unreachable
from bridge.homeassistant.entity_adapter import (
    IDLE_SECONDS,
    IDLE_SECONDS_WHILE_STARTING,
    NOT_CONNECTED,
    RESTARTING,
    SETTLING,
)
from bridge.homeassistant.entity_adapter import PROBLEM as ENTITY_PROBLEM
from bridge.homeassistant.feeds import health, lists
from bridge.homeassistant.feeds.feed import STARTED, EventFeed, Feed, StartFeed
from bridge.homeassistant.link import Link
from bridge.intake.adapter import Adapter, Services
from cron.clock import Countdown
from cron.language import _, translate
from cron.run import RunError
from heartbeat.kinds.entity import EntityWatch
from heartbeat.values.watch import Watch

PROBLEM = "homeassistant_feeds"
_FEEDS: dict[str | tuple[str, str], type[Feed]] = {
    "calendar": lists.CalendarFeed,
    "forecast": lists.ForecastFeed,
    "todo": lists.TodoFeed,
    "event": EventFeed,
    ("event", STARTED): StartFeed,
    ("homeassistant", "repairs"): health.RepairsFeed,
    ("homeassistant", "integrations"): health.IntegrationsFeed,
    ("homeassistant", "automations"): health.AutomationsFeed,
    ("homeassistant", "backup"): health.BackupFeed,
    ("homeassistant", "notifications"): health.NotificationsFeed,
}
"""By the kind of watch, or by the kind and the name."""


def _feed_of(watch: Watch) -> type[Feed] | None:
    return _FEEDS.get((watch.kind, "".join(watch.patterns[:1]))) or _FEEDS.get(watch.kind)


class FeedAdapter(Adapter):
    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self._watches: set[Watch] = set()
        self._feeds: list[Feed] = []
        self._link = Link(services, self._load, self._serve, self._lost, self._reset)
        self._timer = Countdown(services.clock, self._on_minute)
        self._may_have_restarted = False
        self._settled_at = timedelta()

    def load(self) -> None:
        self.services.intake.wanted_changed.connect(lambda _: self._note_watches())

    async def start(self) -> None:
        self._link.want(self._watches)
        self.services.intake.wanted_changed.connect(lambda _: self._link.want(self._watches))
        self.services.current_config.reloaded.connect(lambda: self._link.want(self._watches))

    async def until_first_values(self) -> None:
        self._link.want(self._watches)  # for a command, which starts nothing
        while not self._may_have_restarted and not self._watches.isdisjoint(self.services.intake.values.outages):
            await asyncio.sleep(0.02)

    async def stop(self) -> None:
        self._drop_feeds()

    def _note_watches(self) -> None:
        """Makes each new watch blind, since what is stored of it may be old."""
        before, self._watches = self._watches, set(filter(_feed_of, self.services.intake.values.watches))
        if new := self._watches - before:
            self.services.intake.set_sight(dict.fromkeys(new, translate(NOT_CONNECTED)))

    def _reset(self) -> None:
        self._drop_feeds()
        if not self._watches:
            self.services.problems.clear(PROBLEM)

    async def _load(self, connection: ApiConnection) -> None:
        """Makes the feeds. Some wait after a start, since integrations go on loading and raise their repairs anew."""
        while (await connection.ask("get_config"))["state"] != "RUNNING":
            self._go_blind(translate(RESTARTING))
            await asyncio.sleep(IDLE_SECONDS_WHILE_STARTING)
        self.services.problems.clear(PROBLEM)
        if self._may_have_restarted:
            self._may_have_restarted, self._settled_at = False, self.services.clock.elapsed() + SETTLING
        sources = {(watch.kind, watch.patterns): watch for watch in self._watches}
        self._feeds = [kind(self.services, watch) for watch in sources.values() if (kind := _feed_of(watch))]
        for feed in (feed for feed in self._feeds if feed.waits_for_start):
            feed.due = self._settled_at
        self._on_minute()

    async def _serve(self, connection: ApiConnection) -> None:
        proven = time.monotonic()
        while True:
            now = self.services.clock.elapsed()
            if due := [feed for feed in self._feeds if feed.due <= now]:
                for feed in due:
                    await feed.update(connection)
            elif time.monotonic() - proven >= IDLE_SECONDS:
                await connection.ask("get_config")  # A proxy answers pings for a Home Assistant that hangs.
                proven = time.monotonic()
            else:
                await connection.next_events(IDLE_SECONDS_WHILE_STARTING if now < self._settled_at else IDLE_SECONDS)
                await asyncio.sleep(0)  # A backlog of events must not hold up the timer.

    def _on_minute(self) -> None:
        self._timer.start(timedelta(seconds=60 - self.services.clock.now().second))
        for feed in self._feeds:
            with feed.failing_alone():
                feed.on_minute()

    def _drop_feeds(self) -> None:
        self._feeds = []
        self._timer.cancel()

    def _go_blind(self, cause: str) -> None:
        self._may_have_restarted = True
        self.services.intake.set_sight(dict.fromkeys(self._watches, cause))

    def _lost(self, error: RunError) -> None:
        """Reports the loss, unless the entities are lost as well, whose problem says it all."""
        self._drop_feeds()
        self._go_blind(translate(NOT_CONNECTED) if isinstance(error, Unreachable) else str(error))
        problems, has_entities = self.services.problems, bool(self.services.intake.watches(EntityWatch))
        if problems.get(ENTITY_PROBLEM) or (has_entities and isinstance(error, TokenRefused)):
            problems.clear(PROBLEM)
        else:
            problems.report(PROBLEM, _("Home Assistant cannot be seen: {error}.", error=error), grace=True)
