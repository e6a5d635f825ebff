"""Cuts a JSON payload down to a size, in the fields that can bear it."""

import json
from bisect import bisect_right
from typing import Any

from bridge.util.encoding import to_json

NOTE = " … [cut to fit the broker's size limit]"
_TEXT_FIELDS = ("output", "message", "error", "last_error", "reason")
# A check's state matters more than the whole list of its alerts.
_LIST_FIELDS = ("alerts",)


def shorten_payload(payload: str, max_bytes: int) -> str | None:
    """The longest field is cut first, and `truncated` is set. None if that is not enough."""
    try:
        fields = json.loads(payload)
    except ValueError:
        return None
    if not isinstance(fields, dict):
        return None
    names = [name for name in _TEXT_FIELDS if fields.get(name)]
    names += [name for name in _LIST_FIELDS if isinstance(fields.get(name), list)]
    fields["truncated"] = True
    for name in sorted(names, key=lambda name: _size(fields[name]), reverse=True):
        _cut_field(fields, name, max_bytes)
        if _size(fields) <= max_bytes:
            return to_json(fields)
    return None


def _cut_field(fields: dict[str, Any], name: str, max_bytes: int) -> None:
    whole = fields[name]
    if name in _TEXT_FIELDS and not isinstance(whole, str):
        whole = to_json(whole)

    def first(length: int) -> object:
        return whole[:length] + NOTE if isinstance(whole, str) else whole[:length]

    room = max_bytes - _size(fields | {name: ""}) + _size("")
    # By bisection, because a character takes from one to six bytes in JSON.
    too_long = bisect_right(range(min(len(whole), max_bytes)), room, key=lambda length: _size(first(length)))
    fields[name] = min(fields[name], first(max(too_long - 1, 0)), key=_size)


def _size(value: object) -> int:
    return len(to_json(value).encode())
