"""The channel `phones`: Home Assistant's companion apps, each by itself."""

import asyncio
from contextlib import nullcontext, suppress
from functools import partial
from typing import Any

from bridge.channels import pushes
from bridge.channels.message import ChannelMessage, NotSent
from bridge.channels.phone_link import NO_ADMIN, PhoneLink
from bridge.channels.transport import Inbox, Transport
from bridge.config.channels import ALL_PHONES, Channel
from bridge.homeassistant.phones import Phone
from bridge.notify.buttons import is_about_incident
from bridge.store.notifications import Notification
from cron.language import _
from cron.run import new_id

# The push relay takes 500 a day for a phone, until midnight UTC. The rest is kept for failures and what is urgent.
MAX_PUSHES_A_DAY = 400
MAX_WITH_FAILURES = 420
# News must not replace other news of its job or check. Yet Android stops showing an app's pushes when there are
# 24 or 50, and the next could be an alarm.
MAX_NEWS_SHOWN = 15
_NEWS = ("message", "notice", "reply")


class PhonesTransport(Transport):
    has_cards = True
    replaces_cards = True

    @classmethod
    def handles(cls, name: str, channel: Channel) -> bool:
        return bool(channel.phones)

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._link = PhoneLink(self.config().homeassistant, self.memory)
        self._connection: asyncio.Task[None] | None = None
        self._repeats = asyncio.Lock()

    async def connect(self) -> None:
        self._keep_connected()
        await self._link.connected()
        if not self._phones():
            raise self._no_phone(", ".join(self.channel.phones) if self._link.phones else None)

    def recipients(self, notification: Notification) -> list[str]:
        is_known = self._link.is_connected and not notification.to
        return [phone.name for phone in self._phones()] if is_known else []

    def name_of(self, recipient: str) -> str:
        return next((phone.name for phone in self._phones() if phone.is_called(recipient)), recipient)

    def shortcoming(self) -> tuple[str, str] | None:
        if not self._link.is_admin:
            return NO_ADMIN, "Make the token as an administrator. Until then, nobody can acknowledge on a phone."
        for person, settings in self.config().people.items():
            for channel, _colon, to in (target.partition(":") for target in settings.deliver):
                if channel == self.name and to and not any(phone.is_called(to) for phone in self._phones()):
                    return f"it has no phone called {to}", f"Correct people.{person}.deliver."
        return None

    async def send(self, message: ChannelMessage) -> None:
        notification, phone = message.notification, self._phone(message.recipient())
        self._require_room(phone, notification)
        push = pushes.card(notification, phone.name, with_buttons=self._link.is_admin)
        if notification.kind in _NEWS and not is_about_incident(notification):
            push["data"]["tag"] = self._tag_for_news(phone, notification)
        # The log that shows a failure of the relay cannot tell two pushes apart that are made at the same time.
        async with self._repeats if message.failures else nullcontext():
            await self._push(phone, push)

    async def follow(self, message: ChannelMessage) -> None:
        notification, phone = message.notification, self._phone(message.recipient())
        assert notification.update
        is_over, is_alarm = notification.update["state"] == "over", notification.priority == "urgent"
        if is_over or (is_alarm and phone.is_apple):  # iOS does not replace a critical alert
            await self._link.push(phone, pushes.clearing(notification))
        if not is_over:
            await self.send(message)
        elif is_alarm and notification.check and not notification.update["was_answered"]:
            # Whoever was woken by it must still find out what it was.
            text = _("This is over. It was: {message}", message=notification.message)
            await self._push(phone, pushes.remark(notification, text))

    async def verify(self, message: ChannelMessage) -> str:
        await self.connect()
        names = ", ".join(phone.name for phone in self._phones())
        for wanted in self.channel.phones if self.channel.phones != ALL_PHONES else ():
            self._phone(wanted)
        return f"Home Assistant has the phones {names}"

    async def listen(self, inbox: Inbox) -> None:
        async with asyncio.TaskGroup() as replies:
            self._link.on_tap = partial(self._tapped, inbox, replies)
            self._link.on_change = partial(self._link_changed, inbox)
            await self._keep_connected()

    def _keep_connected(self) -> asyncio.Task[None]:
        """Connects at the first use, so that `doctor` can send without listening."""
        self._connection = self._connection or asyncio.create_task(self._link.run())
        return self._connection

    def _phones(self) -> list[Phone]:
        """Lists those that the channel may reach."""
        wanted = self.channel.phones
        return [phone for phone in self._link.phones if wanted == ALL_PHONES or any(map(phone.is_called, wanted))]

    def _phone(self, name: str) -> Phone:
        if phone := next((each for each in self._phones() if each.is_called(name)), None):
            return phone
        raise self._no_phone(name)

    def _no_phone(self, name: str | None) -> NotSent:
        known = ", ".join(phone.name for phone in self._link.phones)
        reason = (
            _("it has no phone called {name}; Home Assistant has {known}", name=name, known=known)
            if name
            else _("no phone has signed in to Home Assistant with the companion app")
        )
        return NotSent(reason, "retryable" if self._link.is_starting else "not_found")

    async def _push(self, phone: Phone, push: pushes.Push) -> None:
        await self._link.push(phone, push)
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

    def _tapped(self, inbox: Inbox, replies: asyncio.TaskGroup, event: dict[str, Any]) -> None:
        """Takes a tap only from a user who is signed in. An automation's event has none."""
        tap, user_id = pushes.ACTION.fullmatch(str(event["data"].get("action"))), event["context"].get("user_id")
        if not (tap and user_id):
            return
        notification_id, button, name = (part.lower() for part in tap.groups())
        phone = next((each for each in self._link.phones if each.name == name), Phone(name, name))
        person = next((each.name for each in self._link.people if each.user_id == user_id), None)
        by = f"{person} ({phone.title})" if person else phone.title
        answer = inbox.answers.press(self.name, notification_id, button, by)
        if answer.notification and answer.outcome != "done":
            replies.create_task(self._reply(phone, answer.notification, answer.text))

    async def _reply(self, phone: Phone, notification: Notification, text: str) -> None:
        with suppress(NotSent):
            await self._push(phone, pushes.remark(notification, text))

    def _link_changed(self, inbox: Inbox, error: NotSent | None) -> None:
        if error:
            inbox.failures.cannot_hear(self.name, str(error), refused=error.fault == "refused")
        else:
            inbox.failures.hears(self.name)
