"""What an outside adapter sends: receipts, presses of buttons, and requests for a picture."""

import base64
import logging
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from bridge.channels.answers import Answers
from bridge.channels.outcomes import Outcomes, settings_of
from bridge.channels.pictures import PICTURES_LAST, fetch_picture
from bridge.channels.transport import safe_reason
from bridge.channels.transports import kind_of
from bridge.config import rules
from bridge.config.current import CurrentConfig
from bridge.config.sections import keys
from bridge.operations.commands import Commands
from bridge.operations.table import Data, Operations, Request, RequestError, by_id
from bridge.store.notifications import NotificationStore
from bridge.util.encoding import from_json
from cron.language import _

log = logging.getLogger(__name__)


@dataclass(slots=True)
class AdapterRequests:
    current_config: CurrentConfig
    commands: Commands
    notifications: NotificationStore
    outcomes: Outcomes
    answers: Answers

    def register(self, operations: Operations) -> None:
        press = keys({"id": rules.text, "button": rules.text, "by": rules.text}, ["id", "button"])
        operations.register("notification/answer", self._answer, press, "control")
        operations.register("notification/image", self._image, by_id(), "control")

    def listen(self) -> None:
        self.commands.listen("receipt/+", self._receive)

    def _answer(self, request: Request) -> Data:
        body = request.body
        answer = self.answers.press(None, body["id"], body["button"], body.get("by", ""))
        if answer.outcome == "unknown":
            raise RequestError("there is no notification with that id and that button", "not_found")
        return {"id": body["id"], "outcome": answer.outcome, "text": answer.text}

    async def _image(self, request: Request) -> Data:
        notification = self.notifications.find(request.body["id"])
        if notification is None or not notification.image:
            raise RequestError("there is no notification with that id and a picture", "not_found")
        if request.received - datetime.fromisoformat(notification.time) > PICTURES_LAST:
            raise RequestError("a picture can be had only for ten minutes after its notification", "refused")
        if not (picture := await fetch_picture(self.current_config.config.homeassistant, notification.image)):
            raise RequestError(f"Home Assistant gave no picture of {notification.image}", "unavailable")
        return {"content_type": picture.content_type, "base64": base64.b64encode(picture.data).decode()}

    def _receive(self, topic: str, payload: bytes) -> None:
        if not payload:  # it only clears a retained message
            return
        try:
            self._apply_receipt(topic.removeprefix("receipt/"), _read_receipt(payload))
        except (ValueError, RequestError) as error:
            log.warning("Ignored a message on %s: %s", topic[:80], error)

    def _apply_receipt(self, name: str, receipt: dict[str, Any]) -> None:
        channel = settings_of(self.current_config, name)
        if kind_of(name, channel):
            raise ValueError("the bridge delivers to this channel itself")
        if not channel.require_receipt:  # the owner did not ask for it, and its `error` is free text
            self.commands.check_level("edit")
        if not (notification := self.notifications.find(receipt["id"], name)):
            raise ValueError("this channel has no notification with that id")
        progress = self.notifications.progress(notification.id)
        if progress in ("delivered", receipt["status"]):
            return
        if receipt["status"] == "delivered":
            self.outcomes.delivered(notification)
            return
        reason = safe_reason(
            _("the adapter failed: {error}", error=receipt.get("error") or _("no reason")),
            channel,
            self.current_config.redact,
        )
        if progress == "pending" and receipt.get("retry") is not False:
            log.warning("The channel %s failed, and will be tried again: %s", name, reason)
            self.notifications.set_channel(notification.id, "pending", reason)
        else:
            self.outcomes.give_up(notification, reason)


def _read_receipt(payload: bytes) -> dict[str, Any]:
    try:
        receipt = from_json(payload)
    except ValueError as error:
        raise ValueError(f"a receipt is a JSON object, and this is not valid JSON: {error}") from None
    if not isinstance(receipt, dict) or not isinstance(receipt.get("id"), str):
        raise ValueError("a receipt is a JSON object with the notification's 'id'")
    if receipt.get("status") not in ("delivered", "failed"):
        raise ValueError("its 'status' must be delivered or failed")
    return receipt
