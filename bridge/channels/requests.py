"""The requests by which an adapter presses a notification's button, or gets its picture."""

import base64
from datetime import datetime

from bridge.channels.answers import Answers
from bridge.channels.pictures import PICTURES_LAST, fetch_picture
from bridge.config import rules
from bridge.config.current import CurrentConfig
from bridge.config.sections import keys
from bridge.operations.table import Data, Operations, Request, RequestError
from bridge.store.notifications import NotificationStore


class NotificationRequests:
    def __init__(self, current_config: CurrentConfig, notifications: NotificationStore, answers: Answers) -> None:
        self._current_config = current_config
        self._notifications = notifications
        self._answers = answers

    def register(self, operations: Operations) -> None:
        press = keys({"id": rules.text, "button": rules.text, "by": rules.text}, ["id", "button"])
        operations.register("notification/answer", self._answer, press, "control")
        operations.register("notification/image", self._image, keys({"id": rules.text}, ["id"]), "control")

    def _answer(self, request: Request) -> Data:
        body = request.body
        answer = self._answers.press(None, body["id"], body["button"], body.get("by", ""))
        if answer.outcome == "unknown":
            raise RequestError("there is no notification with that id and that button", "not_found")
        return {"id": body["id"], "outcome": answer.outcome, "text": answer.text}

    async def _image(self, request: Request) -> Data:
        notification = self._notifications.find(request.body["id"])
        if notification is None or not notification.image:
            raise RequestError("there is no notification with that id and a picture", "not_found")
        if request.received - datetime.fromisoformat(notification.time) > PICTURES_LAST:
            raise RequestError("a picture can be had only for ten minutes after its notification", "refused")
        if not (picture := await fetch_picture(self._current_config.config.homeassistant, notification.image)):
            raise RequestError(f"Home Assistant gave no picture of {notification.image}", "unavailable")
        return {"content_type": picture.content_type, "base64": base64.b64encode(picture.data).decode()}
