"""Finds the hourly averages in a download. Home Assistant gives them for days whose states it has purged, unmarked."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta, tzinfo
from itertools import pairwise

from heartbeat.recording import Record, RecordedState
from heartbeat.values.payload import is_number, typed

_HOUR = timedelta(hours=1)
# A download may well begin on the hour, and one reading may come an hour later by chance.
_MIN_HOURLY_STEPS = 2
_MAX_NAMED_ENTITIES = 10


def warnings_of_averages(records: Iterable[Record], zone: tzinfo) -> Iterator[str]:
    """Gives a sentence for each time at which averages end. The records must be in the order of time."""
    entities_by_end: defaultdict[datetime, list[str]] = defaultdict(list)
    for entity, times in _first_rows_on_the_hour(records).items():
        if sum(later - earlier == _HOUR for earlier, later in pairwise(times)) >= _MIN_HOURLY_STEPS:
            entities_by_end[times[-1]].append(entity)
    for end, entities in sorted(entities_by_end.items()):
        names = ", ".join(entities[:_MAX_NAMED_ENTITIES])
        if more := entities[_MAX_NAMED_ENTITIES:]:
            names += f" and {len(more):,} more"
        yield (
            f"Up to {end.astimezone(zone):%a %Y-%m-%d %H:%M}, the rows of {names} look like Home Assistant's "
            "hourly averages. Those hide short peaks and dips, so alerts of that time may be false or missing."
        )


def _first_rows_on_the_hour(records: Iterable[Record]) -> dict[str, list[datetime]]:
    """Gives the times of each entity's rows, up to the first that is no number or is not on a full hour."""
    times: defaultdict[str, list[datetime]] = defaultdict(list)
    ended: set[str] = set()
    for record in records:
        if isinstance(record, RecordedState) and record.entity not in ended:
            if record.time.timestamp() % _HOUR.total_seconds() == 0 and is_number(typed(str(record.state))):
                times[record.entity].append(record.time)
            else:
                ended.add(record.entity)
    return times
