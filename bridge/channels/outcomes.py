"""What comes of a try to deliver, and what the user hears of it."""

import logging
from dataclasses import dataclass
from datetime import datetime, timedelta

from bridge.channels.failures import ChannelFailures, problem_id
from bridge.channels.fallback import Fallback
from bridge.channels.queue import Queues
from bridge.config.channels import Channel
from bridge.config.current import CurrentConfig
from bridge.notify.notifier import Notifier
from bridge.store.database import Database
from bridge.store.key_value import KeyValueStore
from bridge.store.notifications import Notification, NotificationStore
from cron.clock import Clock
from cron.decision import Kind, Note
from cron.language import _
from cron.wording import sentence

log = logging.getLogger(__name__)

TELL_AGAIN_AFTER = timedelta(hours=24)
MAX_QUOTE_CHARS = 500
_TAG = "channel."
_NO_ENTRY = Channel()


def settings_of(current_config: CurrentConfig, name: str) -> Channel:
    return current_config.config.channels.get(name) or _NO_ENTRY


@dataclass(slots=True)
class Outcomes:
    """A notification with copies counts as delivered once one of them is. The others then fail in silence."""

    clock: Clock
    database: Database
    current_config: CurrentConfig
    notifier: Notifier
    notifications: NotificationStore
    queues: Queues
    failures: ChannelFailures
    fallback: Fallback
    outages: KeyValueStore

    def is_needed(self, notification: Notification) -> bool:
        """Says whether nobody is told if this one fails."""
        if not notification.parent:
            return True
        return notification.is_copy and self.notifications.progress(notification.parent) != "delivered"

    def delivered(self, notification: Notification) -> None:
        name = notification.channel
        with self.database.transaction():
            self.queues.finish(notification, "delivered")
            if self.failures.is_failing(name):
                self._end_failure(notification)
            if notification.update:
                return
            if notification.parent:
                self.notifications.set_channel(notification.parent, "delivered")
            if not notification.tag.startswith(_TAG) and (outage := self.outages.get(name)):
                del self.outages[name]
                text = _(
                    "The channel {name} delivers again. Notifications given up meanwhile: {count}.",
                    name=name,
                    count=f"{outage['lost']:,}",
                )
                self._tell(name, "recovery", text)

    def replaced(self, notification: Notification) -> None:
        """Takes it out of its queue, since a newer one says the same."""
        self.queues.finish(notification, "merged")
        if self.is_needed(notification):
            self.notifications.set_channel(notification.origin, "merged")

    def failed(self, notification: Notification, reason: str, *, refused: bool) -> None:
        """Takes note of a try that failed. The caller has counted it."""
        if not self.is_needed(notification):
            return
        if notification.parent:
            self.notifications.set_channel(notification.parent, "pending", reason)
            if any(not copy.failures for copy in self.queues.copies(notification)):
                return
        self.failures.cannot_send(notification.channel, _recipient(notification), reason, refused=refused)
        self.fallback.pass_on(notification)

    def give_up(self, notification: Notification, reason: str) -> None:
        name, now = notification.channel, self.clock.now()
        log.error("Gave up notification %s for the channel %s: %s", notification.id, name, reason)
        with self.database.transaction():
            self.queues.finish(notification, "failed", reason)
            if not self.is_needed(notification) or (notification.parent and self.queues.copies(notification)):
                return
            self.notifications.set_channel(notification.origin, "failed", reason)
            self.fallback.pass_on(notification)
            if notification.tag.startswith((_TAG, _problem_tag(""))):  # such a notice never causes another
                return
            outage = self.outages.get(name, {"lost": 0, "told": None})
            known = outage["told"] and abs(now - datetime.fromisoformat(outage["told"])) < TELL_AGAIN_AFTER
            self.outages[name] = {"lost": outage["lost"] + 1, "told": outage["told"] if known else now.isoformat()}
            if not known:
                self._tell(name, "failure", _failure_text(notification, reason))

    def _end_failure(self, delivered: Notification) -> None:
        """Drops the channel's own notice that it cannot send, if that still waits. The notice of the end says it."""
        name = delivered.channel
        self.failures.sends(name, _recipient(delivered))
        if self.failures.is_failing(name):  # for somebody else, so the notice still holds
            return
        for waiting in self.queues.with_tag(name, _problem_tag(name)):
            if waiting.notification.kind == "failure" and waiting.notification.to in (None, delivered.to):
                self.queues.finish(waiting.notification, "merged")

    def _tell(self, name: str, kind: Kind, text: str) -> None:
        deliver = settings_of(self.current_config, name).failures_to
        self.notifier.announce(Note(kind, text, title=_("Channel {name}", name=name), deliver=deliver, tag=_TAG + name))


def _problem_tag(channel: str) -> str:
    return f"problem.{problem_id(channel)}"


def _recipient(notification: Notification) -> str | None:
    """Returns whom it was addressed to. A copy was addressed to nobody."""
    return None if notification.parent else notification.to


def _failure_text(notification: Notification, reason: str) -> str:
    text = _(
        '"{title}" could not be delivered to the channel {name}. {reason}',
        title=notification.title,
        name=notification.channel,
        reason=sentence(reason),
    )
    # A reply belongs to its chat, and the notice goes elsewhere.
    return text if notification.kind == "reply" else f"{text}\n\n{notification.message[:MAX_QUOTE_CHARS]}"
