"""Finds another way for an urgent notification that its channel cannot be relied on to deliver."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bridge.checks.registry import CheckRegistry
from bridge.config.current import CurrentConfig
from bridge.notify.buttons import is_about_incident
from bridge.notify.notifier import Notifier, Target
from bridge.store.key_value import KeyValueStore
from bridge.store.notifications import Notification, NotificationStore


@dataclass(slots=True)
class Fallback:
    current_config: CurrentConfig
    notifications: NotificationStore
    notifier: Notifier
    registry: CheckRegistry
    stand_ins: KeyValueStore
    """For each check and key, the targets that were told of its alert in another channel's place."""

    def pass_on(self, notification: Notification) -> None:
        """Sends it by `default`, or else by every other built-in channel. No channel gets it twice."""
        if notification.priority != "urgent" or notification.kind == "reply":
            return
        channels, tried = self.current_config.config.channels, self.notifications.targets_of(notification)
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
        if notification.check and is_about_incident(notification):
            for name in (f"{notification.check}/{key}" for key in _keys(notification)):
                if list(target) not in (targets := self.stand_ins.get(name, [])):
                    self.stand_ins[name] = [*targets, target]
            if end := self.notifications.end_of(notification):  # it came while the channel was being tried
                self.pass_on_end(end)


def _keys(notification: Notification) -> Sequence[str]:
    return notification.keys or [notification.key or ""]
