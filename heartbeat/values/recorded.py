"""The values of a replay, which can also be fed the points of the recorded history."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, tzinfo

from heartbeat.values.change import Change, change_between
from heartbeat.values.latest import Values
from heartbeat.values.past import Point
from heartbeat.values.reading import FieldValue, Reading, Selector, Source
from heartbeat.values.watch import Outage, Sample, Watch

NOT_RECORDED = "nothing was recorded: the bridge was stopped, blind, or not watching it"


class RecordedValues(Values):
    def __init__(self, zone: tzinfo = UTC, base_topic: str = "heartbeat2mqtt") -> None:
        super().__init__(zone, base_topic)
        self._unrecorded: dict[Watch, set[str]] = {}
        """The members of which the history has nothing just now."""
        self._offline: set[Source] = set()

    def sample(self, watch: Watch, member: str | None, now: datetime) -> Sample:
        sample = super().sample(watch, member, now)
        if not (self._offline or self._unrecorded):
            return sample
        name = member or self.only_member(watch)
        if name in self._unrecorded.get(watch, ()) and self._outage_of(watch, name) is None:
            return Sample(problem=NOT_RECORDED, label=sample.label, blind=True)
        if not sample.blind and Source(watch.kind, name) in self._offline:
            problem = f"{sample.label} is offline"
            return sample._replace(problem=problem, stale=bool(sample.heard), offline=True, unavailable=True)
        return sample

    def put_recorded(self, source: Source, points: Mapping[str | None, Point], now: datetime) -> list[Change]:
        """Replays points of the history, by field. A watch whose members all turn blind has an outage."""
        route, known = self._route(source), self.readings.get(source) or Reading(None, now)
        watches = tuple(watch for watch in route.watches if watch.field in points)
        had_gap = source in self._offline or self.is_out_of_sight(source)
        had_gap = had_gap or any(source.name in names for names in self._unrecorded.values())
        if seen := {field: point for field, point in points.items() if not point.gap}:
            self.readings[source] = _recorded_reading(known.fields, seen, route.selectors, now)
            self._offline.discard(source)
            self._enrol(source, route)
        if any(point.gap == "offline" for point in points.values()):
            self._offline.add(source)
        outages = {watch: self._recorded_outage(watch, source.name, points[watch.field], now) for watch in watches}
        heard = tuple(each for each in watches if _is_event(each, points[each.field], known.fields.get(each.selector)))
        changes, reading = self.set_outages(outages, now), self.readings.get(source, known)
        is_in_sight = not had_gap and len(seen) == len(points)
        change = change_between(source, watches, known, reading, self, now, is_in_sight=is_in_sight)
        return changes + self._extend_series([change._replace(heard=heard)], now)

    def _recorded_outage(self, watch: Watch, name: str, point: Point, now: datetime) -> Outage | None:
        if point.gap != "blind":
            self._unrecorded.get(watch, set()).discard(name)
            return None
        unrecorded = self._unrecorded.setdefault(watch, set())
        if self.is_member(watch, name):
            unrecorded.add(name)
        is_whole = len(unrecorded) >= self.member_count(watch)
        return self.outages.get(watch) or (Outage(NOT_RECORDED, now) if is_whole else None)


def _is_event(watch: Watch, point: Point, last: FieldValue | None) -> bool:
    if watch.is_polled and (last is None or last.value is None or last.value == point.value):
        return False
    return _is_news(point, last)


def _is_news(point: Point, last: FieldValue | None) -> bool:
    """Tells a message from a value that is only restated. Ages are recorded in whole seconds."""
    if point.heard is None:
        return False
    return last is None or point.heard == point.time or point.heard > last.heard.timestamp() + 1


def _recorded_reading(
    before: Mapping[Selector, FieldValue],
    points: Mapping[str | None, Point],
    selectors: Iterable[Selector],
    now: datetime,
) -> Reading:
    """Makes a reading of points that are no gaps. The fields that they lack stay as they were."""
    for point in points.values():
        if point.value is None and point.heard is not None:
            return Reading(None, datetime.fromtimestamp(point.heard, UTC), cleared=True)
    fields = dict(before)
    for selector in selectors:
        if selector.field in points:
            point, last = points[selector.field], fields.get(selector)
            heard = datetime.fromtimestamp(point.heard or point.time, UTC)
            fields[selector] = FieldValue(point.value, last.heard if last and not _is_news(point, last) else heard)
    values = {selector.field: each.value for selector, each in fields.items()}
    named = {name: value for name, value in values.items() if name is not None}
    return Reading(values.get(None, named.get("state", named)), now, attributes=named, fields=fields)
