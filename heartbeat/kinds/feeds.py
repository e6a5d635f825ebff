"""Watches of what Home Assistant has beside states: calendars, forecasts, to-do lists, events and its own health."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from functools import cached_property
from typing import Any, ClassVar

from cron.duration import format_duration
from cron.language import _
from heartbeat.values.reading import Reading, Selector, Source
from heartbeat.values.watch import Known, Mistake, Sample, Watch, key

Item = Mapping[str, Any]

MAX_WITHIN = timedelta(days=366)
_PERIODS = {"hourly": timedelta(hours=1), "twice_daily": timedelta(hours=12), "daily": timedelta(days=1)}
SUBJECTS = ("repairs", "integrations", "automations", "backup", "notifications")
MAX_TEXT_LENGTH = 300


@dataclass(frozen=True, eq=False, kw_only=True)
class FeedWatch(Watch):
    needs = ("homeassistant.url", "watches Home Assistant, but 'homeassistant' has no url")

    absent: None = None
    time_field: str = Watch.time_field


@dataclass(frozen=True, eq=False, kw_only=True)
class ListWatch(FeedWatch):
    domain: ClassVar[str]

    @property
    def entity_id(self) -> str:
        return str(getattr(self, self.main_key))

    def mistakes(self) -> Iterator[Mistake]:
        domain, _, name = self.entity_id.partition(".")
        if domain != self.domain or not name.replace("_", "a").isalnum() or name != name.lower():
            yield self.main_key, f"must be the id of one entity, such as {self.domain}.home"
        yield from super().mistakes()

    @property
    def grants(self) -> list[tuple[str, str]]:
        return [("entities", self.entity_id)]


@dataclass(frozen=True, eq=False, kw_only=True)
class TodoWatch(ListWatch):
    kind = main_key = domain = "todo"

    todo: str = key("text")


@dataclass(frozen=True, eq=False, kw_only=True)
class AheadWatch(ListWatch):
    """Sees the part of a list that falls between now and some time ahead."""

    within: timedelta = key("interval", timedelta(days=1))

    def mistakes(self) -> Iterator[Mistake]:
        if not self.within or self.within > MAX_WITHIN:
            yield "within", f"must be a duration of at most {MAX_WITHIN.days}d, such as 12h"
        yield from super().mistakes()

    @cached_property
    def patterns(self) -> tuple[str, ...]:
        return (f"{self.entity_id} within {format_duration(self.within or MAX_WITHIN)}",)


@dataclass(frozen=True, eq=False, kw_only=True)
class CalendarWatch(AheadWatch):
    kind = main_key = domain = "calendar"

    calendar: str = key("text")


@dataclass(frozen=True, eq=False, kw_only=True)
class ForecastWatch(AheadWatch):
    kind = main_key = "forecast"
    domain = "weather"

    forecast: str = key("text")


def open_items(items: Sequence[Item]) -> list[Item]:
    wanted = (item for item in items if item.get("status") != "completed")
    return [{"summary": item.get("summary") or "", "due": item.get("due") or ""} for item in wanted]


def events_within(events: Sequence[Item], now: datetime, within: timedelta) -> list[Item]:
    """Returns those that are under way or begin in that time, by their start. `now` is in the home's zone."""
    found: list[Item] = []
    for event in sorted(events, key=lambda event: _moment(event["start"], now).timestamp()):
        start, end, all_day = _moment(event["start"], now), _moment(event["end"], now), bool(event.get("all_day"))
        if _overlaps(start, end, now, within):
            found.append(
                {
                    "summary": event.get("summary") or "",
                    "start": (start.date() if all_day else start).isoformat(),
                    "end": (end.date() if all_day else end).isoformat(),
                    "all_day": all_day,
                    "location": event.get("location") or "",
                    "day": (start.date() - now.date()).days,
                    "started": start.timestamp() <= now.timestamp(),
                }
            )
    return found


def forecasts_within(forecasts: Sequence[Item], kind: str, now: datetime, within: timedelta) -> list[Item]:
    """Returns those whose hour, half day or day overlaps that time. A daily one may be dated at any hour of its day."""
    found = []
    for forecast in forecasts:
        start = _moment(forecast["datetime"], now)
        start = datetime.combine(start.date(), time(), now.tzinfo) if kind == "daily" else start
        if _overlaps(start, start + _PERIODS[kind], now, within):
            found.append(forecast)
    return found


def _moment(text: str, now: datetime) -> datetime:
    moment = datetime.fromisoformat(text).replace(microsecond=0)
    return moment.astimezone(now.tzinfo) if moment.tzinfo else moment.replace(tzinfo=now.tzinfo)


def _overlaps(start: datetime, end: datetime, now: datetime, within: timedelta) -> bool:
    return end.timestamp() > now.timestamp() and start.timestamp() <= now.timestamp() + within.total_seconds()


@dataclass(frozen=True, eq=False, kw_only=True)
class EventWatch(FeedWatch):
    kind = main_key = "event"
    allow_key = "events"

    event: str = key("text")

    def mistakes(self) -> Iterator[Mistake]:
        if "*" in self.event:
            yield "event", "must be one type of event, such as zha_event"
        if self.event == "homeassistant_stop":
            yield "event", "Home Assistant hangs up before it sends this one; you are told anyway if it stays away"
        yield from super().mistakes()

    def sample(self, name: str, reading: Reading | None, known: Known, now: datetime) -> Sample:
        """Awaits an event with the field. Those of one type differ in their keys, so its lack is no fault."""
        sample = super().sample(name, reading, known, now)
        if not sample.problem or sample.stale or (reading and reading.fault):
            return sample
        return Sample(problem=_("no event {name} has come yet", name=name), label=name, awaited=True)


def finding(value: bool | None, label: str, reason: str = "") -> dict[str, object]:
    """Returns the data of a member's reading. With None, `reason` says why it cannot be known."""
    return {"value": value, "label": label[:MAX_TEXT_LENGTH], "reason": " ".join(reason.split())[:MAX_TEXT_LENGTH]}


@dataclass(frozen=True, eq=False, kw_only=True)
class HealthWatch(FeedWatch):
    """Its members are named like `repairs/<id>`."""

    kind = main_key = allow_key = "homeassistant"

    field: str | None = "value"
    homeassistant: str = key(SUBJECTS)

    @property
    def description(self) -> str:
        return f"Home Assistant's {self.homeassistant}"

    @cached_property
    def named(self) -> tuple[str, ...]:
        return ()

    @cached_property
    def selectors(self) -> tuple[Selector, ...]:
        return (self.selector, Selector("label"), Selector("reason"))

    def spans(self, name: str) -> bool:
        return name.startswith(f"{self.homeassistant}/")

    def reason_left_out(self, name: str) -> str | None:
        return super().reason_left_out(name.partition("/")[2])

    def own_name(self, member: str, known: Known) -> str | None:
        return self._text(known.readings.get(Source(self.kind, member)), "label") or member.partition("/")[2]

    def gap_when_empty(self, known: Known) -> None:
        """Returns no gap, since having nothing to repair is an answer."""

    def sample(self, name: str, reading: Reading | None, known: Known, now: datetime) -> Sample:
        label = self.label(name, known)
        sample, reason = super().sample(name, reading, known, now), self._text(reading, "reason")
        return sample._replace(label=label, reason=reason, problem=sample.problem and (reason or sample.problem))

    def has_plain_samples(self, name: str, before: Reading, after: Reading, known: Known) -> bool:
        return before.repeats(after)

    @staticmethod
    def _text(reading: Reading | None, name: str) -> str:
        return str(reading.data.get(name) or "") if reading and reading.data else ""
