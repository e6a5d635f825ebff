"""The two ends of a delivery, and what the user hears of them."""

import logging
from datetime import datetime, timedelta
from typing import Any

from bridge.app.core import Core
from bridge.channels.queue import Delivery, Queues
from bridge.config.channels import Channel
from bridge.runs.failures import sentence
from bridge.store.notifications import Notification
from cron.decision import Kind, Note

log = logging.getLogger(__name__)

TELL_AGAIN_AFTER = timedelta(hours=24)
_LONGEST_QUOTE = 500
_TAG = "channel."
_NO_ENTRY = Channel()


def settings_of(core: Core, name: str) -> Channel:
    return core.config.channels.get(name) or _NO_ENTRY


class Endings:
    """A notice about a channel never causes another, whatever becomes of it."""

    def __init__(self, core: Core, queues: Queues) -> None:
        self._core = core
        self._queues = queues
        self._outages = core.key_values("channel_outages")

    def delivered(self, item: Delivery | Notification) -> None:
        name = item.payload["channel"]
        with self._core.database.transaction():
            self._queues.remove(item.number)
            self._core.notifications.set_channel(item.number, "delivered")
            if not _is_notice(item.payload) and (outage := self._outages.pop(name, None)):
                text = f"The channel {name} delivers again. Notifications given up meanwhile: {outage['lost']:,}."
                self._tell(name, "recovery", text)

    def give_up(self, item: Delivery | Notification, reason: str) -> None:
        name, now = item.payload["channel"], self._core.clock.now()
        log.error("Gave up notification %s for the channel %s: %s", item.payload["id"], name, reason)
        with self._core.database.transaction():
            self._queues.remove(item.number)
            self._core.notifications.set_channel(item.number, "failed", reason)
            if _is_notice(item.payload):
                return
            outage = self._outages.get(name, {"lost": 0, "told": None})
            known = outage["told"] and abs(now - datetime.fromisoformat(outage["told"])) < TELL_AGAIN_AFTER
            self._outages[name] = {"lost": outage["lost"] + 1, "told": outage["told"] if known else now.isoformat()}
            if not known:
                self._tell(name, "failure", _failure_text(item.payload, reason))

    def _tell(self, name: str, kind: Kind, text: str) -> None:
        deliver = settings_of(self._core, name).failures_to
        self._core.notifier.announce(Note(kind, text, title=f"Channel {name}", deliver=deliver, tag=_TAG + name))


def _is_notice(payload: dict[str, Any]) -> bool:
    return bool(payload["tag"].startswith(_TAG))


def _failure_text(payload: dict[str, Any], reason: str) -> str:
    text = f'"{payload["title"]}" could not be delivered to the channel {payload["channel"]}. {sentence(reason)}'
    # A reply belongs to its chat, and the notice goes elsewhere.
    return text if payload["kind"] == "reply" else f"{text}\n\n{payload['message'][:_LONGEST_QUOTE]}"
