"""Finds another way for an urgent notification that its channel cannot be relied on to deliver."""

from dataclasses import dataclass, replace

from bridge.config.current import CurrentConfig
from bridge.notify.notifier import Notifier
from bridge.store.notifications import Notification, NotificationStore


@dataclass(slots=True)
class Fallback:
    current_config: CurrentConfig
    notifications: NotificationStore
    notifier: Notifier

    def pass_on(self, notification: Notification) -> None:
        """Sends it by `default`, or else by every other built-in channel. No channel gets it twice."""
        if notification.priority != "urgent" or notification.kind == "reply":
            return
        channels, tried = self.current_config.config.channels, self.notifications.targets_of(notification)
        by_default = self.notifier.target("default")
        if notification.is_copy:
            notification = replace(notification, to=None, parent=None)
        # `default` is merged if it has no phones but those that were named, so it cannot fail by itself.
        has_no_other = tried.get(by_default) == "merged" and "delivered" not in tried.values()
        if (notification.channel, notification.to) != by_default and not has_no_other:
            names = ["default"]  # if that fails too, this is called for it
        else:
            names = [name for name, channel in channels.items() if channel.is_built_in and channel.has_recipient]
        for target in map(self.notifier.target, names):
            if target not in tried:
                self.notifier.forward(notification, target)
