"""A reading made from recorded points, for a replay."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime

from heartbeat.values.past import Point
from heartbeat.values.reading import FieldValue, Reading
from heartbeat.values.watch import Selector, SourceKind

NOT_RECORDED = "nothing was recorded: the bridge was stopped, blind, or not watching it"


def is_news(point: Point, last: FieldValue | None) -> bool:
    """Whether it stands for a message, and does not only restate a value. Ages are recorded in whole seconds."""
    if point.heard is None:
        return False
    return last is None or point.heard == point.time or point.heard > last.heard.timestamp() + 1


def recorded_reading(
    kind: SourceKind,
    known: Reading | None,
    points: Mapping[str | None, Point],
    selectors: Iterable[Selector],
    now: datetime,
) -> Reading:
    """The points are no gaps. The fields that they lack stay as they were."""
    for point in points.values():
        if point.value is None and point.heard is not None:
            return Reading(None, datetime.fromtimestamp(point.heard, UTC), cleared=True)
    fields = dict(known.fields) if known else {}
    for selector in selectors:
        if selector.field in points:
            point, last = points[selector.field], fields.get(selector)
            heard = datetime.fromtimestamp(point.heard or point.time, UTC)
            fields[selector] = FieldValue(point.value, last.heard if last and not is_news(point, last) else heard)
    values = {selector.field: each.value for selector, each in fields.items()}
    named = {name: value for name, value in values.items() if name is not None}
    if kind == "entity":
        return Reading(values.get(None, named.get("state", "")), now, attributes=named, fields=fields)
    return Reading(values.get(None, named), now, fields=fields)
