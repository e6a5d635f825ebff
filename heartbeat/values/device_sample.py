"""A device's value as one watch sees it at one moment, or why it is missing."""

from collections.abc import Iterable
from datetime import datetime

from cron.duration import format_duration
from heartbeat.values.reading import Reading
from heartbeat.values.sample import Sample
from heartbeat.values.types import ONLINE, TypedValue
from heartbeat.values.watch import Watch

_ONLINE = Watch(type=ONLINE).selector
_MAX_NAMED = 5


def device_sample(watch: Watch, value: TypedValue, reading: Reading | None, now: datetime) -> Sample:
    label, area = value.label, value.area
    last = reading.fields.get(watch.selector) if reading else None
    if is_offline(watch, reading):
        heard = last.heard if last and last.value is not None else None
        return Sample(last and last.value, heard, f"{label} is offline", bool(heard), label, value.unit, area=area)
    if last is None:
        return Sample(problem=f"{label} has not been heard to report '{value.type}'", label=label, area=area)
    if last.value is None:
        return Sample(problem=f"{label} has no value for '{value.type}'", label=label, area=area)
    if watch.stale_after and now - last.heard >= watch.stale_after:
        problem = f"{label} is stale: not heard within {format_duration(watch.stale_after)}"
        return Sample(last.value, last.heard, problem, True, label, value.unit, area=area)
    return Sample(last.value, last.heard, None, False, label, value.unit, area=area, in_doubt=last.in_doubt)


def is_offline(watch: Watch, reading: Reading | None) -> bool:
    """A device that has since sent another value is there, and what it says may be the leak."""
    online = reading.fields.get(_ONLINE) if reading and watch.type != ONLINE else None
    if reading is None or online is None or online.value is not False:
        return False
    last = reading.fields.get(watch.selector)
    return not (last and last.changed and last.changed > (online.changed or online.heard))


def best_fits(watch: Watch, values: Iterable[TypedValue]) -> list[TypedValue]:
    """For a watch of one device. Its name stands for its main channel, if it has one."""
    values = list(values)
    name = str(watch.device).casefold()
    exact = [value for value in values if name in (value.label.casefold(), value.key.casefold())]
    return exact or values


def why_not_one(watch: Watch, fits: list[TypedValue]) -> str:
    if not fits:
        return f"there is no {watch.description}; `heartbeat2mqtt device list` shows the devices"
    names = ", ".join(sorted(f"{value.label} ({value.key})" for value in fits)[:_MAX_NAMED])
    return f"there is more than one {watch.description}; name one of {names}"
