"""The one interface of a channel that the bridge delivers to itself, its kinds, and those that are in service."""

import asyncio
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, MutableMapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, ClassVar, Literal
from urllib.parse import quote

from bridge.channels.answers import Answers
from bridge.channels.failures import ChannelFailures
from bridge.channels.ntfy_address import read_address
from bridge.channels.outcomes import settings_of
from bridge.config.channels import RECIPIENT, Channel, url_pieces
from bridge.config.load import Config
from bridge.intake.adapter import Services
from bridge.notify.notifier import Notifier
from bridge.store.key_value import KeyValueStore
from bridge.store.notifications import Notification
from bridge.util.redaction import Redactor
from bridge.util.text import one_line
from cron.clock import Clock
from cron.decision import Note
from cron.language import _
from cron.wording import worded_duration

MAX_REASON_CHARS = 400
KINDS: dict[str, str] = {
    "phones": "bridge.channels.phones:PhonesTransport",
    "speak": "bridge.channels.speech:SpeechTransport",
    "telegram": "bridge.channels.telegram.transport:TelegramTransport",
    "url": "bridge.channels.blocking:AppriseTransport",
    "webhook": "bridge.channels.web:WebhookTransport",
    "bluebubbles": "bridge.channels.web:BlueBubblesTransport",
}
"""By the key that a channel of the kind has in config.yaml. By name, so that only those in use are loaded."""
_NTFY = "bridge.channels.ntfy:NtfyTransport"
_LOCAL = "bridge.channels.local:FileTransport"
_import = cache(resolve_name)

Fault = Literal["retryable", "not_found", "refused", "permanent", "skipped"]
"""`not_found` is what a proxy says while the server behind it restarts, but also what a wrong address gets.

`skipped` is no fault of the channel: it is not meant to pass this notification on.
"""


class NotSent(Exception):
    def __init__(self, reason: str, fault: Fault = "retryable", retry_after: str = "") -> None:
        super().__init__(reason)
        self.fault = fault
        self.retry_after = retry_after
        """The header, as it came."""

    @classmethod
    def of(cls, error: Exception) -> "NotSent":
        """Makes one of any error, without its traceback."""
        if isinstance(error, NotSent):
            return cls(str(error), error.fault, error.retry_after)
        return cls(f"{type(error).__name__}: {error}")


def safe_reason(reason: str, channel: Channel, redact: Redactor) -> str:
    """Takes out the channel's address, which libraries and servers quote whole or in pieces."""
    reason = Redactor(url_pieces(channel.address or ""))(redact(reason))
    return one_line(reason, MAX_REASON_CHARS)  # last, so that no half secret stays


def no_answer(channel: Channel) -> NotSent:
    return NotSent(_("there was no answer within {duration}", duration=worded_duration(channel.timeout)))


def fault_of(http_status: int) -> Fault:
    if http_status == 404:
        return "not_found"
    return "refused" if 300 <= http_status < 500 and http_status not in (408, 409, 425, 429) else "retryable"


@dataclass(frozen=True, slots=True)
class ChannelMessage:
    channel: Channel
    notification: Notification
    data_dir: Path
    sent: int = 0
    """The characters of the message that arrived in earlier parts."""
    failures: int = 0

    @property
    def text(self) -> str:
        return self.notification.message

    @property
    def title(self) -> str:
        return " ".join(self.notification.title.split())

    def recipient(self) -> str:
        # A default recipient that is a secret is not in the payload.
        if to := self.notification.to or self.channel.to:
            return to
        name = self.notification.channel
        raise NotSent(
            _("it has no recipient; deliver to {name}:RECIPIENT, or give the channel a 'to'", name=name), "permanent"
        )

    def addressed(self, url: str) -> str:
        if RECIPIENT not in url:
            return url
        if re.fullmatch(r"\.+", to := self.recipient()):
            raise NotSent("a recipient cannot be only dots", "permanent")
        return url.replace(RECIPIENT, quote(to, safe=""))


@dataclass(frozen=True, slots=True)
class Inbox:
    """Where a transport brings what it hears."""

    services: Services
    answers: Answers
    failures: ChannelFailures
    notifier: Notifier
    chat: Callable[[str, str], None]
    """Gives the agent a text from `channel:to`."""
    status: Callable[[], str]
    """Says how the home stands."""

    def reply(self, target: str, text: str, title: str | None = None) -> None:
        self.notifier.announce(Note("reply", text, title=title, deliver=(target,), tag="reply"))


@dataclass(eq=False)
class Transport(ABC):
    """Sends to one channel, and may hear its answers. It is made anew when the channel's settings change."""

    has_cards: ClassVar[bool] = False
    """Whether what it has sent can be changed later, so that `follow` is called."""
    replaces_cards: ClassVar[bool] = False
    """Whether its recipients are phones: a card replaces the last one with its tag, and an alert's end removes it."""

    name: str
    channel: Channel
    config: Callable[[], Config]
    clock: Clock
    memory: MutableMapping[str, Any]
    """The channel's own small store, which outlasts a restart."""

    @abstractmethod
    async def send(self, message: ChannelMessage) -> int | None:
        """Sends one part, and returns where the next starts, or None when all has arrived. Raises NotSent."""

    async def verify(self, message: ChannelMessage) -> str:
        """Finds out what it can without sending, and says what that was. Raises NotSent."""
        return "its address is valid"

    async def connect(self) -> None:
        """Waits until it knows its `recipients`. Raises NotSent."""
        return

    def recipients(self, notification: Notification) -> list[str]:
        """Lists those who each get a copy, as far as it knows them now. Each copy is then tried by itself."""
        return []

    def name_of(self, recipient: str) -> str:
        """Spells a recipient as `recipients` would."""
        return recipient

    def shortcoming(self) -> tuple[str, str] | None:
        """Says what it has found that it cannot do, although it sends, and how to mend that."""
        return None

    async def follow(self, message: ChannelMessage) -> None:
        """Changes the card that the notification's `update` is about, if it `has_cards`. Raises NotSent."""
        return

    async def listen(self, inbox: Inbox) -> None:
        """Hears answers for as long as the bridge runs. It handles its own errors."""
        return


def kind_of(name: str, channel: Channel) -> type[Transport] | None:
    """Returns None for a channel that is left to an adapter."""
    kinds = [kind for key, kind in KINDS.items() if getattr(channel, key)]
    if channel.url and read_address(channel.url):
        kinds = [_NTFY]
    elif not kinds and name == "local":
        kinds = [_LOCAL]
    kind: type[Transport] | None = _import(kinds[0]) if kinds else None
    return kind


@dataclass(slots=True)
class Transports:
    """Keeps one transport for each built-in channel, and keeps it listening."""

    services: Services
    _made: dict[str, tuple[Hashable, Transport]] = field(default_factory=dict)
    _listening: dict[Transport, asyncio.Task[None]] = field(default_factory=dict)

    def get(self, name: str) -> Transport | None:
        current_config = self.services.current_config
        channel = settings_of(current_config, name)
        if (kind := kind_of(name, channel)) is None:
            return None
        homeassistant = current_config.config.homeassistant
        settings = (channel, homeassistant.url, homeassistant.token)
        if name not in self._made or self._made[name][0] != settings:
            memory = KeyValueStore(self.services.database, f"channel/{name}")
            self._made[name] = settings, kind(name, channel, lambda: current_config.config, self.services.clock, memory)
        return self._made[name][1]

    def listen(self, inbox: Inbox) -> None:
        """Starts the listening of the channels that are new or edited, and ends that of the others."""
        wanted = {transport for name in self.services.current_config.config.channels if (transport := self.get(name))}
        for transport in self._listening.keys() - wanted:
            self._listening.pop(transport).cancel()
            inbox.failures.hears(transport.name)
        for transport in wanted - self._listening.keys():
            self._listening[transport] = self.services.tasks.spawn(transport.listen(inbox), f"channel {transport.name}")
