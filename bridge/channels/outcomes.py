"""What comes of a try to deliver: what the user hears of it, and the other way that an urgent one takes."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from bridge.channels.failures import ChannelFailures, problem_id
from bridge.channels.queue import Queues
from bridge.checks.registry import CheckRegistry
from bridge.config.channels import Channel
from bridge.config.current import CurrentConfig
from bridge.intake.adapter import Services
from bridge.notify.notifier import Notifier, Target
from bridge.store.key_value import KeyValueStore
from bridge.store.notifications import Notification, NotificationStore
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

    services: Services
    notifier: Notifier
    notifications: NotificationStore
    queues: Queues
    failures: ChannelFailures
    registry: CheckRegistry
    outages: KeyValueStore
    stand_ins: KeyValueStore
    """For each check and key, the targets that were told of its alert in another channel's place."""

    def is_needed(self, notification: Notification) -> bool:
        """Says whether nobody is told if this one fails."""
        if not notification.parent:
            return True
        return notification.is_copy and self.notifications.progress(notification.parent) != "delivered"

    def delivered(self, notification: Notification) -> None:
        name = notification.channel
        with self.services.database.transaction():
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
        self.pass_on(notification)

    def give_up(self, notification: Notification, reason: str) -> None:
        name, now = notification.channel, self.services.clock.now()
        log.error("Gave up notification %s for the channel %s: %s", notification.id, name, reason)
        with self.services.database.transaction():
            self.queues.finish(notification, "failed", reason)
            if not self.is_needed(notification) or (notification.parent and self.queues.copies(notification)):
                return
            self.notifications.set_channel(notification.origin, "failed", reason)
            self.pass_on(notification)
            if notification.tag.startswith((_TAG, _problem_tag(""))):  # such a notice never causes another
                return
            outage = self.outages.get(name, {"lost": 0, "told": None})
            known = outage["told"] and abs(now - datetime.fromisoformat(outage["told"])) < TELL_AGAIN_AFTER
            self.outages[name] = {"lost": outage["lost"] + 1, "told": outage["told"] if known else now.isoformat()}
            if not known:
                self._tell(name, "failure", _failure_text(notification, reason))

    def pass_on(self, notification: Notification) -> None:
        """Sends what is urgent by `default`, or else by every other built-in channel. No channel gets it twice."""
        if notification.priority != "urgent" or notification.kind == "reply":
            return
        channels, tried = self.services.current_config.config.channels, self.notifications.targets_of(notification)
        by_default = self.notifier.target("default")
        if notification.is_copy:
            notification = replace(notification, to=None, parent=None)
        # `default` is merged if it has no phones but those that were named, so it cannot fail by itself.
        # An end is also merged into the card that it clears, which is no failure.
        is_merged = tried.get(by_default) == "merged" and notification.kind != "resolved"
        has_no_other = is_merged and "delivered" not in tried.values()
        if (notification.channel, notification.to) != by_default and not has_no_other:
            names = ["default"]  # if that fails too, this is called for it
        else:
            names = [name for name, channel in channels.items() if channel.is_built_in and channel.has_recipient]
        for target in map(self.notifier.target, names):
            if target not in tried:
                self.notifier.forward(notification, target)
                self._note_stand_in(notification, target)

    def pass_on_end(self, notification: Notification) -> None:
        """Sends the end of an alert to those who stood in for it, even if its own channel works again."""
        if not notification.check or notification.parent:
            return
        keys = _keys(notification)
        if notification.kind != "resolved":  # a grouped message can hold an end among other news
            state = self.registry.states.get(notification.check)
            keys = [key for key in keys if state and key not in state.alerts] if len(keys) > 1 else []
        stand_ins = [target for key in keys for target in self.stand_ins.pop(f"{notification.check}/{key}", ())]
        for channel, to in stand_ins:
            if (channel, to) not in self.notifications.targets_of(notification):
                self.notifier.forward(notification, (channel, to))

    def _note_stand_in(self, notification: Notification, target: Target) -> None:
        if notification.check and notification.is_about_incident:
            for name in (f"{notification.check}/{key}" for key in _keys(notification)):
                if list(target) not in (targets := self.stand_ins.get(name, [])):
                    self.stand_ins[name] = [*targets, target]
            if end := self.notifications.end_of(notification):  # it came while the channel was being tried
                self.pass_on_end(end)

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
        deliver = settings_of(self.services.current_config, name).failures_to
        self.notifier.announce(Note(kind, text, title=_("Channel {name}", name=name), deliver=deliver, tag=_TAG + name))


def _keys(notification: Notification) -> Sequence[str]:
    return notification.keys or [notification.key or ""]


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
