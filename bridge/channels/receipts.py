"""`receipt/<channel>`: an outside adapter says what became of a notification."""

import logging
from typing import Any

from bridge.app.core import Core
from bridge.channels.outcomes import Endings, settings_of
from bridge.channels.queue import Queues
from bridge.channels.sending import safe_reason
from bridge.channels.worker import is_built_in
from bridge.operations.table import RequestError
from bridge.util.encoding import from_json

log = logging.getLogger(__name__)


class Receipts:
    def __init__(self, core: Core, queues: Queues, endings: Endings) -> None:
        self._core = core
        self._queues = queues
        self._endings = endings

    def receive(self, topic: str, payload: bytes) -> None:
        if not payload:  # it only clears a retained message
            return
        try:
            self._apply(topic.removeprefix("receipt/"), _read(payload))
        except (ValueError, RequestError) as error:
            log.warning("Ignored a message on %s: %s", topic[:80], error)

    def _apply(self, name: str, receipt: dict[str, Any]) -> None:
        channel = settings_of(self._core, name)
        if is_built_in(name, channel):
            raise ValueError("the bridge delivers to this channel itself")
        if not channel.require_receipt:  # the owner did not ask for it, and its `error` is free text
            self._core.commands.check_level("edit")
        if not (found := self._queues.notification(name, receipt["id"])):
            raise ValueError("this channel has no notification with that id")
        notification, progress = found
        if progress in ("delivered", receipt["status"]):
            return
        if receipt["status"] == "delivered":
            self._endings.delivered(notification)
            return
        reason = safe_reason(f"the adapter failed: {receipt.get('error') or 'no reason'}", channel, self._core.redact)
        if progress == "pending" and receipt.get("retry") is not False:
            log.warning("The channel %s failed, and will be tried again: %s", name, reason)
            self._core.notifications.set_channel(notification.number, "pending", reason)
        else:
            self._endings.give_up(notification, reason)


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
