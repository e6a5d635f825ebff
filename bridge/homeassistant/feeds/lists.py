"""The feeds of calendars, forecasts and to-do lists."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any, ClassVar

from bridge.homeassistant.connection import ApiConnection
from bridge.homeassistant.feeds.feed import Feed, apply_states
from bridge.intake.adapter import Services
from cron.language import _
from heartbeat.devices.conversion import TemperatureUnit, convert
from heartbeat.kinds.feeds import Item, ListWatch, events_within, forecasts_within, open_items

RETRY_AFTER = timedelta(minutes=5)
# By their flags in an entity's `supported_features`, the finest first.
_FORECAST_KINDS = {"hourly": 2, "twice_daily": 4, "daily": 1}
_HOURLY_REACH = timedelta(days=2)
_KMH_PER = {"km/h": 1, "m/s": 3.6, "mph": 1.609, "kn": 1.852, "ft/s": 1.097}


class ListFeed(Feed, ABC):
    """A subscription to a list ends without a word when its integration is reloaded, so this follows the entity too."""

    command: ClassVar[str]
    list_key: ClassVar[str]
    renewed_after: ClassVar[timedelta | None] = None

    def __init__(self, services: Services, watch: ListWatch) -> None:
        super().__init__(services, watch)
        self._entity = watch.entity_id
        self._states: dict[str, dict[str, Any]] | None = None
        self._subscription: int | None = None
        self._items: list[Item] | None = None

    @property
    def attributes(self) -> Mapping[str, Any]:
        attributes: Mapping[str, Any] = (self._states or {})[self._entity].get("a", {})
        return attributes

    @property
    def now(self) -> datetime:
        return self.services.intake.now().astimezone(self.services.current_config.config.timezone)

    def request(self) -> Mapping[str, object]:
        """Returns the further fields of the subscription."""
        return {}

    @abstractmethod
    def select(self, items: list[Item]) -> list[Item] | None:
        """Returns the watch's value, or None if the list does not tell."""

    async def open(self, connection: ApiConnection) -> None:
        await self.subscribe(connection, "subscribe_entities", self._take_states, entity_ids=[self._entity])

    async def refresh(self, connection: ApiConnection) -> None:
        if self._subscription:
            subscription, self._subscription = self._subscription, None
            await connection.unsubscribe(subscription)
        if self._states is not None and (lack := self._lack()):
            self.fail(lack)
        elif self._states:
            if self.renewed_after:
                self.refresh_in(self.renewed_after)
            fields = {"entity_id": self._entity, **self.request()}
            self._subscription = await self.subscribe(connection, self.command, self._take_list, **fields)

    def on_minute(self) -> None:
        if self._items is None or self._lack():
            return
        if (value := self.select(self._items)) is None:
            self._retry()
        else:
            self.say({self.watch.patterns[0]: self.reading_of(value)})

    def fail(self, cause: str) -> None:
        self._items = None
        super().fail(cause)

    def _retry(self) -> None:
        self.fail(_("gives no list for that time"))
        self.refresh_in(RETRY_AFTER)

    def _lack(self) -> str | None:
        if not self._states:
            return _("is not in Home Assistant, or the token's user may not read it")
        return _("is unavailable") if self._states[self._entity]["s"] == "unavailable" else None

    def _take_states(self, event: Mapping[str, Any]) -> None:
        lack, self._states = self._lack(), self._states or {}
        apply_states(self._states, event)
        if "a" in event or lack != self._lack():
            self.refresh_in()

    def _take_list(self, event: Mapping[str, Any]) -> None:
        self._items = event[self.list_key]
        if self._items is None:
            self._retry()
        self.on_minute()


class TodoFeed(ListFeed):
    command, list_key = "todo/item/subscribe", "items"

    def select(self, items: list[Item]) -> list[Item]:
        return open_items(items)


class CalendarFeed(ListFeed):
    """A subscription is for fixed times, so it reaches further than the watch, and moves on before it runs out."""

    command, list_key = "calendar/event/subscribe", "events"
    renewed_after = timedelta(hours=12)

    def request(self) -> Mapping[str, object]:
        return {"start": self.now.isoformat(), "end": (self.now + self.watch.within + timedelta(days=1)).isoformat()}

    def select(self, items: list[Item]) -> list[Item]:
        return events_within(items, self.now, self.watch.within)


class ForecastFeed(ListFeed):
    command, list_key = "weather/subscribe_forecast", "forecast"
    renewed_after = timedelta(hours=3)  # Not every weather integration pushes a new forecast.

    def request(self) -> Mapping[str, object]:
        return {"forecast_type": self._kind}

    def select(self, items: list[Item]) -> list[Item] | None:
        unit = self.services.current_config.config.temperature_unit
        forecasts = forecasts_within(items, self._kind, self.now, self.watch.within)
        return [in_home_units(each, self.attributes, unit) for each in forecasts] or None

    @property
    def _kind(self) -> str:
        kinds = [kind for kind, flag in _FORECAST_KINDS.items() if flag & self.attributes.get("supported_features", 0)]
        return (kinds or ["daily"])[0 if self.watch.within <= _HOURLY_REACH else -1]


def in_home_units(forecast: Item, units: Item, temperature_unit: TemperatureUnit) -> Item:
    """Also adds `templow` and `wind_kmh`, so that one rule suits every weather service. `units` are the entity's."""
    given = {name: value for name, value in forecast.items() if value is not None}
    for name in given.keys() & {"temperature", "templow", "apparent_temperature", "dew_point"}:
        unit = units.get("temperature_unit") or temperature_unit
        given[name] = convert("temperature", given[name], unit, temperature_unit)
    if "temperature" in given:
        given.setdefault("templow", given["temperature"])
    wind, unit = max(given.get("wind_speed", 0), given.get("wind_gust_speed", 0)), units.get("wind_speed_unit")
    kmh = 3.01 * wind**1.5 if unit == "Beaufort" else wind * _KMH_PER.get(str(unit), 1)
    return {**given, "wind_kmh": round(kmh)}
