"""`receipt/<channel>`: an outside adapter says what became of a notification."""

import logging
from typing import Any

from bridge.channels.message import safe_reason
from bridge.channels.outcomes import Outcomes, settings_of
from bridge.channels.queue import Queues
from bridge.channels.transports import kind_of
from bridge.config.current import CurrentConfig
from bridge.operations.commands import Commands
from bridge.operations.table import RequestError
from bridge.store.notifications import NotificationStore
from bridge.util.encoding import from_json
from cron.language import _

log = logging.getLogger(__name__)


class Receipts:
    def __init__(
        self,
        current_config: CurrentConfig,
        commands: Commands,
        notifications: NotificationStore,
        queues: Queues,
        outcomes: Outcomes,
    ) -> None:
        self._current_config = current_config
        self._commands = commands
        self._notifications = notifications
        self._queues = queues
        self._outcomes = outcomes

    def listen(self) -> None:
        self._commands.listen("receipt/+", self._receive)

    def _receive(self, topic: str, payload: bytes) -> None:
        if not payload:  # it only clears a retained message
            return
        try:
            self._apply(topic.removeprefix("receipt/"), _read(payload))
        except (ValueError, RequestError) as error:
            log.warning("Ignored a message on %s: %s", topic[:80], error)

    def _apply(self, name: str, receipt: dict[str, Any]) -> None:
        channel = settings_of(self._current_config, name)
        if kind_of(name, channel):
            raise ValueError("the bridge delivers to this channel itself")
        if not channel.require_receipt:  # the owner did not ask for it, and its `error` is free text
            self._commands.check_level("edit")
        if not (notification := self._notifications.find(receipt["id"], name)):
            raise ValueError("this channel has no notification with that id")
        progress = self._notifications.progress(notification.id)
        if progress in ("delivered", receipt["status"]):
            return
        if receipt["status"] == "delivered":
            self._outcomes.delivered(notification)
            return
        reason = safe_reason(
            _("the adapter failed: {error}", error=receipt.get("error") or _("no reason")),
            channel,
            self._current_config.redact,
        )
        if progress == "pending" and receipt.get("retry") is not False:
            log.warning("The channel %s failed, and will be tried again: %s", name, reason)
            self._queues.note_error(notification, reason)
        else:
            self._outcomes.give_up(notification, reason)


def _read(payload: bytes) -> dict[str, Any]:
    try:
        receipt = from_json(payload)
    except ValueError as error:
        raise ValueError(f"a receipt is a JSON object, and this is not valid JSON: {error}") from None
    if not isinstance(receipt, dict) or not isinstance(receipt.get("id"), str):
        raise ValueError("a receipt is a JSON object with the notification's 'id'")
    if receipt.get("status") not in ("delivered", "failed"):
        raise ValueError("its 'status' must be delivered or failed")
    return receipt
