"""The channel `phones`: Home Assistant's companion apps, each by itself, over a connection of its own."""

import asyncio
import hashlib
import logging
import re
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from typing import Any

from bridge.channels.pictures import picture_path
from bridge.channels.text import without_commands, without_tags
from bridge.channels.transport import ChannelMessage, Inbox, NotSent, Transport
from bridge.config.channels import ALL_PHONES
from bridge.homeassistant.connection import ApiConnection, CommandFailed, TokenRefused, connect
from bridge.homeassistant.home_facts import SERVICE_PREFIX, Person, Phone, find_phones
from bridge.homeassistant.link import stay_connected
from bridge.homeassistant.summaries import shortened
from bridge.store.notifications import Notification
from cron.language import _
from cron.run import RunError, new_id

log = logging.getLogger(__name__)

Push = dict[str, Any]
"""What the companion apps take. Each ignores the keys of the other."""

TAP = "mobile_app_notification_action"
NO_ADMIN = "the token is not an administrator's, so pushes have no buttons, and a failure of the push relay is not seen"
_RELAY_LOG = "homeassistant.components.mobile_app.notify"
_ULID_DIGITS = str.maketrans("0123456789ABCDEFGHJKMNPQRSTVWXYZ", "0123456789abcdefghijklmnopqrstuv")
# The push relay takes 500 a day for a phone, until midnight UTC. The rest is kept for failures and what is urgent.
MAX_PUSHES_A_DAY = 400
MAX_WITH_FAILURES = 420
# News must not replace other news of its job or check. Yet Android stops showing an app's pushes when there are
# 24 or 50, and the next could be an alarm.
MAX_NEWS_SHOWN = 15
_NEWS = ("message", "notice", "reply")
_ACTION = re.compile(r"heartbeat2mqtt\|(?P<notification>\w+)\|(?P<button>\w+)\|(?P<phone>\w+)", re.IGNORECASE)
# A push holds 4 KB, and iOS takes 64 bytes of tag.
_MAX_TEXT_BYTES = 1800
_MAX_TITLE_BYTES = 200
_MAX_TAG_BYTES = 64

# Without `priority`, an idle Android phone may wait for its screen. `ttl` is in milliseconds; the default is weeks.
_URGENCY: dict[str, Push] = {
    "urgent": {
        "priority": "high",
        "channel": "alarm_stream",
        "importance": "high",
        "push": {"interruption-level": "critical", "sound": {"name": "default", "critical": 1, "volume": 1.0}},
    },
    "normal": {"priority": "high", "ttl": 86_400_000},
    "low": {"push": {"interruption-level": "passive"}},
    "silent": {
        "priority": "high",
        "channel": "heartbeat2mqtt updates",
        "importance": "low",
        "push": {"interruption-level": "passive", "sound": "none"},
    },
}


@dataclass(eq=False)
class PhonesTransport(Transport):
    has_cards = True
    replaces_cards = True

    def __post_init__(self) -> None:
        self._settings = self.config().homeassistant
        self._task: asyncio.Task[None] | None = None
        self._connection: ApiConnection | None = None
        self._error = NotSent("")
        self._tried = asyncio.Event()
        self._phones_changed = asyncio.Event()
        self._repeats = asyncio.Lock()
        self._all_phones: list[Phone] = []
        self._people: list[Person] = []
        self._is_admin = False
        self._is_starting = False
        self._inbox: Inbox | None = None
        self._replies = asyncio.TaskGroup()

    async def connect(self) -> None:
        self._keep_connected()
        await self._connected()
        if not self._phones():
            raise self._no_phone(", ".join(self.channel.phones) if self._all_phones else None)

    def recipients(self, notification: Notification) -> list[str]:
        is_known = self._connection and not notification.to
        return [phone.name for phone in self._phones()] if is_known else []

    def name_of(self, recipient: str) -> str:
        return next((phone.name for phone in self._phones() if phone.is_called(recipient)), recipient)

    def shortcoming(self) -> tuple[str, str] | None:
        if not self._is_admin:
            return NO_ADMIN, "Make the token as an administrator. Until then, nobody can acknowledge on a phone."
        for person, settings in self.config().people.items():
            for channel, _colon, to in (target.partition(":") for target in settings.deliver):
                if channel == self.name and to and not any(phone.is_called(to) for phone in self._phones()):
                    return f"it has no phone called {to}", f"Correct people.{person}.deliver."
        return None

    async def send(self, message: ChannelMessage) -> None:
        notification, phone = message.notification, self._phone(message.recipient())
        self._require_room(phone, notification)
        push = _card(notification, phone.name, with_buttons=self._is_admin)
        if notification.kind in _NEWS and not notification.is_about_incident:
            push["data"]["tag"] = self._tag_for_news(phone, notification)
        # The log that shows a failure of the relay cannot tell two pushes apart that are made at the same time.
        async with self._repeats if message.failures else nullcontext():
            await self._show(phone, push)

    async def follow(self, message: ChannelMessage) -> None:
        notification, phone = message.notification, self._phone(message.recipient())
        assert notification.update
        is_over, is_alarm = notification.update["state"] == "over", notification.priority == "urgent"
        if is_over or (is_alarm and phone.is_apple):  # iOS does not replace a critical alert
            await self._push(phone, _clearing(notification))
        if not is_over:
            await self.send(message)
        elif is_alarm and notification.check and not notification.update["was_answered"]:
            # Whoever was woken by it must still find out what it was.
            text = _("{ending} It was: {message}", ending=notification.update["text"], message=notification.message)
            await self._show(phone, _remark(notification, text))

    async def verify(self, message: ChannelMessage) -> str:
        await self.connect()
        names = ", ".join(phone.name for phone in self._phones())
        for wanted in self.channel.phones if self.channel.phones != ALL_PHONES else ():
            self._phone(wanted)
        return f"Home Assistant has the phones {names}"

    async def listen(self, inbox: Inbox) -> None:
        self._inbox = inbox
        async with self._replies:
            await self._keep_connected()

    def _keep_connected(self) -> asyncio.Task[None]:
        """Connects at the first use, so that `doctor` can send without listening."""
        if self._task is None:
            self._task = asyncio.create_task(stay_connected(self._settings, self._load, self._serve, self._lost))
        return self._task

    async def _connected(self) -> ApiConnection:
        """Waits only for the first try to connect. Raises NotSent."""
        await self._tried.wait()
        if self._connection is None:
            raise NotSent.of(self._error)
        return self._connection

    async def _load(self, connection: ApiConnection) -> None:
        self._is_admin = bool((await connection.ask("auth/current_user"))["is_admin"])
        if not self._is_admin and not self._tried.is_set():
            log.warning("For the phones, %s", NO_ADMIN)
        for event in ("service_registered", "service_removed"):
            await connection.subscribe("subscribe_events", self._action_changed, event_type=event)
        if self._is_admin:
            await connection.subscribe("subscribe_events", self._tapped, event_type=TAP)
        await self._list_phones(connection)

    async def _list_phones(self, connection: ApiConnection) -> None:
        """Keeps the phones that it knew while Home Assistant starts or stops, when it has only some of them."""
        self._is_starting = (await connection.ask("get_config")).get("state") != "RUNNING"
        phones, self._people = await find_phones(connection)
        known = self.memory.get("phones", {}) if self._is_starting else {}
        absent = known.keys() - {phone.name for phone in phones}
        self._all_phones = [*phones, *(Phone(name, known[name]) for name in sorted(absent))]
        self.memory["phones"] = {phone.name: phone.title for phone in self._all_phones}

    async def _serve(self, connection: ApiConnection) -> None:
        self._connection = connection
        self._tried.set()
        if self._inbox:
            self._inbox.failures.hears(self.name)
        listing = asyncio.create_task(self._follow_phones())
        try:
            await connection.listen()
        finally:
            self._connection = None
            listing.cancel()

    async def _follow_phones(self) -> None:
        """Lists them on a connection of its own, since the long answers would hold up a push."""
        while True:
            await (asyncio.sleep(2) if self._is_starting else self._phones_changed.wait())
            self._phones_changed.clear()
            try:
                async with connect(self._settings) as connection:
                    await self._list_phones(connection)
            except RunError:
                self._is_starting = True

    def _action_changed(self, event: dict[str, Any]) -> None:
        if event["data"].get("domain") == "notify":
            self._phones_changed.set()

    def _lost(self, error: RunError) -> None:
        self._error = NotSent(str(error), "refused" if isinstance(error, TokenRefused) else "retryable")
        self._tried.set()
        if self._inbox:
            self._inbox.failures.cannot_hear(self.name, str(error), refused=self._error.fault == "refused")

    def _phones(self) -> list[Phone]:
        """Lists those that the channel may reach."""
        wanted = self.channel.phones
        return [phone for phone in self._all_phones if wanted == ALL_PHONES or any(map(phone.is_called, wanted))]

    def _phone(self, name: str) -> Phone:
        if phone := next((each for each in self._phones() if each.is_called(name)), None):
            return phone
        raise self._no_phone(name)

    def _no_phone(self, name: str | None) -> NotSent:
        known = ", ".join(phone.name for phone in self._all_phones)
        reason = (
            _("it has no phone called {name}; Home Assistant has {known}", name=name, known=known)
            if name
            else _("no phone has signed in to Home Assistant with the companion app")
        )
        return NotSent(reason, "retryable" if self._is_starting else "not_found")

    async def _push(self, phone: Phone, push: Push) -> None:
        connection = await self._connected()
        try:
            call = {"domain": "notify", "service": SERVICE_PREFIX + phone.name, "service_data": push}
            result = await connection.command("call_service", **call)
        except CommandFailed as error:
            # Its own text holds the phone's webhook id, which is a secret.
            if error.code == "home_assistant_error":
                raise NotSent(_("{phone} is not connected to Home Assistant", phone=phone.title)) from None
            raise NotSent(
                _("Home Assistant cannot push to {phone} ({code})", phone=phone.title, code=error.code)
            ) from None
        except RunError as error:
            raise NotSent(str(error)) from None
        if self._is_admin and await _relay_failed(connection, phone, result["context"]["id"]):
            raise NotSent(_("the push relay did not take the message for {phone}", phone=phone.title))

    async def _show(self, phone: Phone, push: Push) -> None:
        """Makes a push that counts against the day's limit."""
        await self._push(phone, push)
        self.memory[f"pushes/{phone.name}"] = [self._today(), self._pushes_today(phone) + 1]

    def _tag_for_news(self, phone: Phone, notification: Notification) -> str:
        """Gives the tag of the phone's oldest news, or the same as before to one that is tried again."""
        places = self.memory.get(f"news/{phone.name}", [])
        if (tag := dict(places).get(notification.id)) is None:
            tag = places.pop(0)[1] if len(places) >= MAX_NEWS_SHOWN else f"news.{new_id()}"
            self.memory[f"news/{phone.name}"] = [*places, [notification.id, tag]]
        return str(tag)

    def _require_room(self, phone: Phone, notification: Notification) -> None:
        limit = MAX_WITH_FAILURES if notification.kind == "failure" else MAX_PUSHES_A_DAY
        if notification.priority != "urgent" and self._pushes_today(phone) >= limit:
            raise NotSent(_("{phone} has had its pushes for today, and gets only urgent ones", phone=phone.title))

    def _pushes_today(self, phone: Phone) -> int:
        day, count = self.memory.get(f"pushes/{phone.name}", ("", 0))
        return int(count) if day == self._today() else 0

    def _today(self) -> str:
        return self.clock.now().date().isoformat()

    def _tapped(self, event: dict[str, Any]) -> None:
        """Takes a tap only from a user who is signed in. An automation's event has none."""
        tap, user_id = _ACTION.fullmatch(str(event["data"].get("action"))), event["context"].get("user_id")
        if not (tap and user_id and self._inbox):
            return
        notification_id, button, name = (part.lower() for part in tap.groups())
        phone = next((each for each in self._all_phones if each.name == name), Phone(name, name))
        person = next((each.name for each in self._people if each.user_id == user_id), None)
        by = f"{person} ({phone.title})" if person else phone.title
        answer = self._inbox.answers.press(self.name, notification_id, button, by)
        if answer.notification and answer.outcome != "done":
            self._replies.create_task(self._reply(phone, answer.notification, answer.text))

    async def _reply(self, phone: Phone, notification: Notification, text: str) -> None:
        with suppress(NotSent):
            await self._show(phone, _remark(notification, text))


async def _relay_failed(connection: ApiConnection, phone: Phone, context_id: str) -> bool:
    """Looks into Home Assistant's log, since it reports success whatever the relay has said.

    The call's context id begins with the time of the call, by the same clock as the log.
    """
    began = int(context_id[:10].translate(_ULID_DIGITS), 32) / 1000
    try:
        entries = await connection.command("system_log/list")
    except RunError:
        return False
    recent = (entry for entry in entries if entry["name"] == _RELAY_LOG and entry["timestamp"] >= began)
    return any(line.endswith(f" {phone.title}") for entry in recent for line in entry["message"])


def _card(notification: Notification, phone: str, *, with_buttons: bool) -> Push:
    """Makes the push of a notification. An update makes no sound."""
    text, urgency = notification.message, str(notification.loudness)
    if update := notification.update:
        text, urgency = f"{update['text']}\n{text}".strip(), "silent"
    # A job's failure has the job's tag, and must not take the place of a reminder that waits for Done.
    is_about_job = notification.kind in ("failure", "recovery") and notification.tag.startswith("job.")
    data = _URGENCY[urgency] | {"tag": _tag(f"failure.{notification.tag}" if is_about_job else notification.tag)}
    if with_buttons and notification.buttons:
        data["actions"] = [
            {"action": f"heartbeat2mqtt|{notification.id}|{each['id']}|{phone}", "title": each["title"]}
            for each in notification.buttons
        ]
    if notification.image:  # the phone fetches it from Home Assistant
        data["image"] = picture_path(notification.image)
    return _worded(notification.title, text, data)


def _remark(notification: Notification, text: str) -> Push:
    """Makes a silent push about a notification, beside its card."""
    return _worded(notification.title, text, _URGENCY["silent"] | {"tag": _tag(f"remark.{notification.tag}")})


def _clearing(notification: Notification) -> Push:
    return {"message": "clear_notification", "data": {"tag": _tag(notification.tag), "priority": "high"}}


def _worded(title: str, text: str, data: Push) -> Push:
    message = without_commands(without_tags(shortened(text, _MAX_TEXT_BYTES)))
    return {"title": without_tags(shortened(title, _MAX_TITLE_BYTES)), "message": message, "data": data}


def _tag(tag: str) -> str:
    """Gives the tag that the blueprint would, so that a card of either replaces that of the other."""
    return tag if len(tag.encode()) <= _MAX_TAG_BYTES else hashlib.md5(tag.encode(), usedforsecurity=False).hexdigest()
