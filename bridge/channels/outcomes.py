"""The two ends of a delivery, and what the user hears of them."""

import logging
from datetime import datetime, timedelta

from bridge.channels.queue import Queues
from bridge.config.channels import Channel
from bridge.config.current import CurrentConfig
from bridge.notify.notifier import Notifier
from bridge.runs.failures import sentence
from bridge.store.database import Database
from bridge.store.key_value import KeyValueStore
from bridge.store.notifications import Notification
from cron.clock import Clock
from cron.decision import Kind, Note

log = logging.getLogger(__name__)

TELL_AGAIN_AFTER = timedelta(hours=24)
MAX_QUOTE_CHARS = 500
_TAG = "channel."
_NO_ENTRY = Channel()


def settings_of(current_config: CurrentConfig, name: str) -> Channel:
    return current_config.config.channels.get(name) or _NO_ENTRY


class Outcomes:
    """A notice about a channel never causes another, whatever becomes of it."""

    def __init__(
        self, clock: Clock, database: Database, current_config: CurrentConfig, notifier: Notifier, queues: Queues
    ) -> None:
        self._clock = clock
        self._database = database
        self._current_config = current_config
        self._notifier = notifier
        self._queues = queues
        self._outages = KeyValueStore(database, "channel_outages")

    def delivered(self, notification: Notification) -> None:
        name = notification.channel
        with self._database.transaction():
            self._queues.finish(notification, "delivered")
            if not notification.tag.startswith(_TAG) and (outage := self._outages.get(name)):
                del self._outages[name]
                text = f"The channel {name} delivers again. Notifications given up meanwhile: {outage['lost']:,}."
                self._tell(name, "recovery", text)

    def give_up(self, notification: Notification, reason: str) -> None:
        name, now = notification.channel, self._clock.now()
        log.error("Gave up notification %s for the channel %s: %s", notification.id, name, reason)
        with self._database.transaction():
            self._queues.finish(notification, "failed", reason)
            if notification.tag.startswith(_TAG):
                return
            outage = self._outages.get(name, {"lost": 0, "told": None})
            known = outage["told"] and abs(now - datetime.fromisoformat(outage["told"])) < TELL_AGAIN_AFTER
            self._outages[name] = {"lost": outage["lost"] + 1, "told": outage["told"] if known else now.isoformat()}
            if not known:
                self._tell(name, "failure", _failure_text(notification, "could not be delivered", reason))

    def warn_of_delay(self, notification: Notification, reason: str) -> None:
        """Once, until the channel delivers again."""
        name = notification.channel
        if not notification.tag.startswith(_TAG) and name not in self._outages:
            self._outages[name] = {"lost": 0, "told": None}
            self._tell(name, "failure", _failure_text(notification, "is still waiting to be delivered", reason))

    def _tell(self, name: str, kind: Kind, text: str) -> None:
        deliver = settings_of(self._current_config, name).failures_to
        self._notifier.announce(Note(kind, text, title=f"Channel {name}", deliver=deliver, tag=_TAG + name))


def _failure_text(notification: Notification, state: str, reason: str) -> str:
    text = f'"{notification.title}" {state} to the channel {notification.channel}. {sentence(reason)}'
    # A reply belongs to its chat, and the notice goes elsewhere.
    return text if notification.kind == "reply" else f"{text}\n\n{notification.message[:MAX_QUOTE_CHARS]}"
