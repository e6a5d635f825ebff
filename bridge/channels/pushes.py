"""Words a notification as the companion apps want it. Each app ignores the keys of the other."""

import hashlib
import re
from typing import Any

from bridge.channels.markup import without_commands, without_tags
from bridge.channels.pictures import picture_path
from bridge.homeassistant.summaries import shortened
from bridge.store.notifications import Notification

Push = dict[str, Any]

ACTION = re.compile(r"heartbeat2mqtt\|(?P<notification>\w+)\|(?P<button>\w+)\|(?P<phone>\w+)", re.IGNORECASE)
# A push holds 4 KB, and iOS takes 64 bytes of tag.
_MAX_TEXT_BYTES = 1800
_MAX_TITLE_BYTES = 200
_MAX_TAG_BYTES = 64

# Without `priority`, an idle Android phone may wait for its screen. `ttl` is in milliseconds; the default is weeks.
_URGENCY: dict[str, Push] = {
    "urgent": {
        "priority": "high",
        "channel": "alarm_stream",
        "importance": "high",
        "push": {"interruption-level": "critical", "sound": {"name": "default", "critical": 1, "volume": 1.0}},
    },
    "normal": {"priority": "high", "ttl": 86_400_000},
    "low": {"push": {"interruption-level": "passive"}},
    "silent": {
        "priority": "high",
        "channel": "heartbeat2mqtt updates",
        "importance": "low",
        "push": {"interruption-level": "passive", "sound": "none"},
    },
}


def card(notification: Notification, phone: str, *, with_buttons: bool) -> Push:
    """Makes the push of a notification. An update makes no sound."""
    text, urgency = notification.message, str(notification.loudness)
    if update := notification.update:
        text, urgency = f"{update['text']}\n{text}".strip(), "silent"
    # A job's failure has the job's tag, and must not take the place of a reminder that waits for Done.
    is_about_job = notification.kind in ("failure", "recovery") and notification.tag.startswith("job.")
    data = _URGENCY[urgency] | {"tag": _tag(f"failure.{notification.tag}" if is_about_job else notification.tag)}
    if with_buttons and notification.buttons:
        data["actions"] = [
            {"action": f"heartbeat2mqtt|{notification.id}|{each['id']}|{phone}", "title": each["title"]}
            for each in notification.buttons
        ]
    if notification.image:  # the phone fetches it from Home Assistant
        data["image"] = picture_path(notification.image)
    return _push(notification.title, text, data)


def remark(notification: Notification, text: str) -> Push:
    """Makes a silent push about a notification, beside its card."""
    return _push(notification.title, text, _URGENCY["silent"] | {"tag": _tag(f"remark.{notification.tag}")})


def clearing(notification: Notification) -> Push:
    return {"message": "clear_notification", "data": {"tag": _tag(notification.tag), "priority": "high"}}


def _push(title: str, text: str, data: Push) -> Push:
    message = without_commands(without_tags(shortened(text, _MAX_TEXT_BYTES)))
    return {"title": without_tags(shortened(title, _MAX_TITLE_BYTES)), "message": message, "data": data}


def _tag(tag: str) -> str:
    """Gives the tag that the blueprint would, so that a card of either replaces that of the other."""
    return tag if len(tag.encode()) <= _MAX_TAG_BYTES else hashlib.md5(tag.encode(), usedforsecurity=False).hexdigest()
