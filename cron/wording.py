"""Words times, durations and lists for a notification, in the language of the home."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta, tzinfo

from cron.duration import format_duration
from cron.language import _, ngettext


def worded_duration(duration: timedelta) -> str:
    """Words its two largest units, such as `2h30m` or `2 Stunden 30 Minuten`."""
    if duration < timedelta(seconds=1):
        return format_duration(duration)
    larger, *smaller = (
        _amount(int(count), unit) for count, unit in re.findall(r"(\d+)(\w)", format_duration(duration))
    )
    return _("{larger_unit}{smaller_unit}", larger_unit=larger, smaller_unit=smaller[0]) if smaller else larger


def _amount(count: int, unit: str) -> str:
    return {
        "d": ngettext("{count}d", "{count}d", count),
        "h": ngettext("{count}h", "{count}h", count),
        "m": ngettext("{count}m", "{count}m", count),
        "s": ngettext("{count}s", "{count}s", count),
    }[unit]


def worded_time(moment: datetime, zone: tzinfo) -> str:
    """Words a moment by the home's clock, such as `Sat 2 Jan 14:05`."""
    local = moment.astimezone(zone)
    weekday = _("Mon Tue Wed Thu Fri Sat Sun").split()[local.weekday()]
    month = _("Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec").split()[local.month - 1]
    return _("{weekday} {day} {month} {time}", weekday=weekday, day=local.day, month=month, time=f"{local:%H:%M}")


def worded_list(items: Sequence[str]) -> str:
    """Joins one or more items, as in `Hall, Kitchen and Attic`."""
    *others, last = items
    return _("{others} and {last}", others=", ".join(others), last=last) if others else last


def worded_choice(items: Sequence[str]) -> str:
    """Joins one or more items, as in `Hall, Kitchen or Attic`."""
    *others, last = items
    return _("{others} or {last}", others=", ".join(others), last=last) if others else last


def sentence(text: str) -> str:
    """Gives a phrase its capital letter and its full stop. A name such as `sensor.hall` stays as it is."""
    text = text.strip()
    if text.partition(" ")[0].isalpha():
        text = text[0].upper() + text[1:]
    return text if text.endswith((".", "!", "?", "。", "！", "？")) else _("{sentence}.", sentence=text)
