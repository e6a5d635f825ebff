"""The requests about channels: the lists of them and of what was sent, and all that an outside adapter sends."""

import base64
import logging
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from bridge.channels.answers import Answers
from bridge.channels.failures import problem_id
from bridge.channels.outcomes import Outcomes, settings_of
from bridge.channels.pictures import PICTURES_LAST, fetch_picture
from bridge.channels.transport import Transports, kind_of, safe_reason
from bridge.checks.registry import CheckRegistry
from bridge.config import rules
from bridge.config.sections import keys
from bridge.intake.adapter import Services
from bridge.operations.commands import Commands
from bridge.operations.table import Data, Operations, Request, RequestError, by_id
from bridge.store.notifications import Notification, NotificationStore
from bridge.util.encoding import from_json
from cron.clock import iso
from cron.language import _

log = logging.getLogger(__name__)

MAX_LISTED = 200
_MAX_MESSAGE_CHARACTERS = 500
_DEFAULT_SINCE = timedelta(days=7)


@dataclass(slots=True)
class ChannelRequests:
    services: Services
    commands: Commands
    notifications: NotificationStore
    outcomes: Outcomes
    answers: Answers
    registry: CheckRegistry
    transports: Transports

    def register(self, operations: Operations) -> None:
        operations.register("channel/list", self._list_channels, keys({}), "read")
        rule = keys({"since": rules.interval, "undelivered": rules.boolean})
        operations.register("notification/list", self._list_notifications, rule, "read")
        press = keys({"id": rules.text, "button": rules.text, "by": rules.text}, ["id", "button"])
        operations.register("notification/answer", self._answer, press, "control")
        operations.register("notification/image", self._image, by_id(), "control")

    def listen(self) -> None:
        self.commands.listen("receipt/+", self._receive)

    def _list_channels(self, request: Request) -> Data:
        config, told = self.services.current_config.config, defaultdict[str, list[str]](list)
        for check in self.registry.checks.values():
            first = check.deliver or self.registry.job_of(check).deliver
            for target in dict.fromkeys([*first, *(each for step in check.escalate for each in step.deliver)]):
                told[target].append(check.id)
        data: Data = self.services.current_config.redact.data(
            {
                "channels": [self._described(name) for name in config.channels],
                "people": [{"name": name, "deliver": list(each.deliver)} for name, each in config.people.items()],
                "targets": [{"target": target, "checks": checks} for target, checks in told.items()],
            }
        )
        return data

    def _described(self, name: str) -> Data:
        transport, problem = self.transports.get(name), self.services.problems.get(problem_id(name))
        oldest = self.outcomes.queues.oldest(name)
        last = self.services.database.query(
            "SELECT json_extract(payload, '$.time') FROM notifications WHERE channel = 'delivered' "
            "AND json_extract(payload, '$.channel') = ? ORDER BY number DESC LIMIT 1",
            name,
        )
        return {
            "name": name,
            "kind": type(transport).__name__.removesuffix("Transport").lower() if transport else "adapter",
            "error": problem.message if problem else oldest and oldest.error,
            "waiting": self.outcomes.queues.length(name),
            "last_delivered": last[0][0] if last else None,
        }

    def _list_notifications(self, request: Request) -> Data:
        zone = self.services.current_config.config.timezone
        since = request.received - request.body.get("since", _DEFAULT_SINCE)
        rows = self.services.database.query(
            "SELECT number, payload, iif(held, 'held', coalesce(channel, broker, 'pending')) AS status, error "
            "FROM notifications WHERE (NOT ? OR status IN ('held', 'pending', 'failed')) "
            "AND json_extract(payload, '$.parent') IS NULL ORDER BY number DESC LIMIT ?",
            *(request.body.get("undelivered", False), MAX_LISTED),
        )
        found = [(Notification.from_row(number, payload), status, error) for number, payload, status, error in rows]
        notifications = [
            {key: getattr(each, key) for key in ("id", "time", "job", "check", "kind", "title", "channel", "to")}
            | {"message": each.message[:_MAX_MESSAGE_CHARACTERS], "status": status, "error": error}
            for each, status, error in found
            if status in ("pending", "held") or datetime.fromisoformat(each.time) >= since
        ]
        answers = [
            each | {"time": iso(datetime.fromtimestamp(each["time"], zone), zone)}
            for each in self.answers.job_answers.get("answers", ())
            if each["time"] >= since.timestamp()
        ]
        data: Data = self.services.current_config.redact.data({"notifications": notifications, "answers": answers})
        return data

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
        if not (picture := await fetch_picture(self.services.current_config.config.homeassistant, notification.image)):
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
        channel = settings_of(self.services.current_config, name)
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
            self.services.current_config.redact,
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
