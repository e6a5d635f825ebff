"""Publishes to an ntfy topic, and hears its buttons on a second topic of the same server.

A button is a request that the phone makes, and all who read the notification can see it. So it holds no login. It
posts to a topic with a random name that anybody may write to, and its text is signed: it is good for that button of
that notification, and for nothing else.
"""

import asyncio
import hmac
import logging
import mimetypes
import re
import secrets
from contextlib import aclosing, suppress
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property, partial
from typing import Any, NamedTuple
from urllib.parse import urlencode

from bridge.channels import light_http
from bridge.channels.light_http import Response
from bridge.channels.ntfy_address import TOPIC, Address, read_address
from bridge.channels.pictures import Picture
from bridge.channels.text import next_part
from bridge.channels.transport import ChannelMessage, Inbox, NotSent, fault_of
from bridge.channels.two_way import TwoWayTransport
from bridge.store.notifications import Notification
from bridge.util.encoding import to_json
from cron.language import _

log = logging.getLogger(__name__)

MAX_TEXT_BYTES = 4000
MAX_FOLLOWED_BYTES = 3500
MAX_TITLE_CHARS = 100
MAX_BUTTONS = 3
RIGHTS_LAST = timedelta(minutes=10)
MAX_WAIT_FOR_RIGHTS = timedelta(seconds=3)
# The server sends a sign of life every 45 s.
MAX_SILENCE = timedelta(minutes=3)
ANSWER_TOPICS = "heartbeat2mqtt-"
_PRIORITIES = {"low": "low", "urgent": "max"}
_DAILY_LIMIT = 42908
_NO_BUTTONS = (
    f"it has no buttons, because the server must let everyone write to the topics {ANSWER_TOPICS}*, "
    "and let the bridge read them"
)


class Rights(NamedTuple):
    answerable: bool
    private: bool


_NO_RIGHTS = Rights(answerable=False, private=False)


@dataclass(eq=False)
class NtfyTransport(TwoWayTransport):
    _buttons_sent: asyncio.Event = field(default_factory=asyncio.Event)
    _known_rights: dict[str, tuple[timedelta, Rights]] = field(default_factory=dict)

    async def verify(self, message: ChannelMessage) -> str:
        if not (self.channel.has_recipient or message.notification.to):
            return "its url is valid for ntfy"
        rights = await self._ask_rights(self._topic(message))
        if not rights.answerable:
            return f"its url is valid for ntfy, but {_NO_BUTTONS}"
        return f"its url is valid for ntfy, with {'all buttons' if rights.private else 'buttons that run no job'}"

    async def send(self, message: ChannelMessage) -> int | None:
        notification, topic = message.notification, self._topic(message)
        part = next_part(message.text, message.sent, limit=MAX_TEXT_BYTES, max_parts=self.channel.max_parts)
        fields: dict[str, Any] = {"topic": topic, "title": message.title[:MAX_TITLE_CHARS], "message": part.text}
        if part.end is None and (actions := await self._actions(notification, topic)):
            fields |= {"actions": actions, "sequence_id": notification.id}
        await self._publish(fields, self._address.priority or _PRIORITIES.get(notification.loudness))
        if "actions" in fields:
            self._buttons_sent.set()
        if part.end is None:
            self.add_picture(notification, partial(self._attach, topic, fields["title"]))
        return part.end

    async def follow(self, message: ChannelMessage) -> None:
        """Shows an answer. An alert's end is left to its own notification, since each change counts as a message."""
        notification, update = message.notification, message.notification.update
        is_done = update and update["was_answered"] and not notification.check
        if not update or (update["state"] == "over" and not is_done) or not self._has_sent_buttons:
            raise NotSent("ntfy is spared this message", "skipped")
        topic, text = self._topic(message), next_part(message.text, 0, limit=MAX_FOLLOWED_BYTES, max_parts=1).text
        fields = {
            "topic": topic,
            "title": message.title[:MAX_TITLE_CHARS],
            "message": f"{text}\n\n{update['text']}".strip(),
            "actions": await self._actions(notification, topic),
            "sequence_id": update["of"],
        }
        await self._publish(fields, "low")

    async def hear(self, inbox: Inbox) -> None:
        if not self._has_sent_buttons:
            await self._buttons_sent.wait()
        address, waited = self._address, True
        url = f"{address.server}/{self._secrets['topic']}/json?since=all"
        async with aclosing(
            light_http.stream(url, address.login, timeout=MAX_SILENCE, verify=address.verify)
        ) as events:
            async for event in events:
                if event.status == 403 and not self.failed_tries:  # see `_request`
                    self.failed_tries += 1
                    return
                _checked(event)
                if event.body.get("event") == "message":
                    self._take(inbox, event.body, may_have_waited=waited)
                elif event.body.get("event") in ("open", "keepalive"):
                    waited = event.body["event"] == "open"
                    self.hears(inbox)
        raise NotSent(_("ntfy ended the connection"))

    @cached_property
    def _address(self) -> Address:
        address = read_address(self.channel.url or "")
        assert address
        return address

    @cached_property
    def _secrets(self) -> dict[str, str]:
        new = {"topic": ANSWER_TOPICS + secrets.token_hex(12), "key": secrets.token_hex(32)}
        stored: dict[str, str] = self.memory.setdefault("secrets", new)
        return stored

    @property
    def _has_sent_buttons(self) -> bool:
        return bool(self.memory.get("buttons on") == self._address.server)

    def _topic(self, message: ChannelMessage) -> str:
        if not re.fullmatch(TOPIC, topic := message.addressed(self._address.topic)):
            raise NotSent("a topic on ntfy is up to 64 letters, digits, - and _", "permanent")
        return topic

    async def _actions(self, notification: Notification, topic: str) -> list[dict[str, Any]]:
        if not notification.buttons or self.channel.allow_from == ():
            return []
        if not (rights := await self._rights(topic)).answerable:
            return []
        if not self._has_sent_buttons:
            self.memory["buttons on"] = self._address.server
        return [
            {
                "action": "http",
                "label": button["title"],
                "url": f"{self._address.server}/{self._secrets['topic']}",
                "body": self._signed(f"{notification.id}.{button['id']}"),
                "clear": "run" not in button,
            }
            for button in notification.buttons
            if rights.private or "run" not in button
        ][:MAX_BUTTONS]

    async def _rights(self, topic: str) -> Rights:
        """Returns what was last found if the server does not say, since the text matters more than its buttons."""
        asked, rights = self._known_rights.get(topic, (None, _NO_RIGHTS))
        if asked is None or self.clock.elapsed() - asked > RIGHTS_LAST:
            with suppress(NotSent, TimeoutError):
                async with self.clock.timeout(MAX_WAIT_FOR_RIGHTS):
                    rights = await self._ask_rights(topic)
                self._known_rights[topic] = self.clock.elapsed(), rights
                if not rights.answerable and asked is None:
                    log.warning("The channel %s works, but %s", self.name, _NO_BUTTONS)
        return rights

    async def _ask_rights(self, topic: str) -> Rights:
        """Asks the server, since a login alone makes no topic private. None of this counts as a message."""
        if self._address.is_open_to_all:
            return Rights(answerable=True, private=False)
        answers = self._secrets["topic"]
        # ntfy checks the right to write first, and only then refuses this priority with 400.
        writing = await self._request(f"{answers}?priority=none", b"", {})
        reading = await self._request(f"{answers}/auth", None, self._address.login)
        peeking = await self._request(f"{topic}/auth", None, {})
        for response in (writing, reading, peeking):
            if fault_of(response.status) == "retryable" or (response is reading and response.status == 401):
                _checked(response)
        return Rights(answerable=writing.status == 400 and reading.ok, private=peeking.status in (401, 403))

    def _signed(self, press: str) -> str:
        return f"{press}.{hmac.new(self._secrets['key'].encode(), press.encode(), 'sha256').hexdigest()[:32]}"

    def _take(self, inbox: Inbox, event: dict[str, Any], *, may_have_waited: bool) -> None:
        text = str(event.get("message"))
        press = text.rpartition(".")[0]
        if not hmac.compare_digest(text.encode(), self._signed(press).encode()) or self.has_seen(event["id"]):
            return
        notification_id, _, button = press.partition(".")
        late = may_have_waited and self.is_late(event["time"])
        answer = self.press(inbox, event["id"], notification_id, button, "ntfy", late=late)
        # The card itself shows an answer that was taken. All else is said once, however often the button is pressed.
        said = f"{press} {answer.outcome}"
        if (answer.outcome == "done" and not button.isdecimal()) or self.has_seen(said):
            return
        notification = answer.notification
        to, title = (notification.to, notification.title) if notification else (None, None)
        with inbox.services.database.transaction():
            self.remember(said)
            if to or self.channel.has_recipient:
                inbox.reply(f"{self.name}:{to}" if to else self.name, answer.text, title)

    async def _publish(self, fields: dict[str, Any], priority: str | None) -> None:
        headers = self._address.login | {"Content-Type": "application/json"}
        headers |= {"X-Priority": priority} if priority else {}
        query = f"?{urlencode(self._address.options)}" if self._address.options else ""
        _checked(await self._request(query, to_json(fields).encode(), headers))

    async def _attach(self, topic: str, title: str, picture: Picture) -> None:
        name = f"picture{mimetypes.guess_extension(picture.content_type) or '.jpg'}"
        query = urlencode({"title": title, "message": title, "filename": name, "priority": "low"})
        headers = self._address.login | {"Content-Type": picture.content_type}
        _checked(await self._request(f"{topic}?{query}", picture.data, headers))

    async def _request(self, path: str, body: bytes | None, headers: dict[str, str]) -> Response:
        """Asks again after a 403, since ntfy can lose a login when two requests come from one address at once."""
        url, verify = f"{self._address.server}/{path}", self._address.verify
        ask = partial(light_http.request, url, body, headers, timeout=self.channel.timeout, verify=verify)
        response = await ask()
        return await ask() if response.status == 403 and "Authorization" in headers else response


def _checked(response: Response) -> None:
    if not response.ok:
        detail = f" ({response.body['error']})" if "error" in response.body else ""
        # The day's limit is a problem at once, and yet the message is tried on.
        fault = "not_found" if response.body.get("code") == _DAILY_LIMIT else fault_of(response.status)
        raise NotSent(
            _("ntfy answered {status}{detail}", status=response.status_line, detail=detail), fault, response.retry_after
        )
