"""The one interface of a channel that the bridge delivers to itself. `transports.py` lists its kinds."""

from abc import ABC, abstractmethod
from collections.abc import Callable, MutableMapping
from dataclasses import dataclass
from typing import Any, ClassVar

from bridge.channels.answers import Answers
from bridge.channels.failures import ChannelFailures
from bridge.channels.message import ChannelMessage
from bridge.config.channels import Channel
from bridge.config.load import Config
from bridge.notify.notifier import Notifier
from bridge.operations.table import Operations
from bridge.store.notifications import Notification
from cron.clock import Clock
from cron.decision import Note


@dataclass(frozen=True, slots=True)
class Inbox:
    """Where a transport brings what it hears."""

    answers: Answers
    operations: Operations
    failures: ChannelFailures
    notifier: Notifier
    chat: Callable[[str, str], None]
    """Gives the agent a text from `channel:to`."""
    status: Callable[[], str]
    """Says how the home stands."""

    def reply(self, target: str, text: str, title: str | None = None) -> None:
        self.notifier.announce(Note("reply", text, title=title, deliver=(target,), tag="reply"))


class Transport(ABC):
    """Sends to one channel, and may hear its answers. It is made anew when the channel's settings change."""

    has_cards: ClassVar[bool] = False
    """Whether what it has sent can be changed later, so that `follow` is called."""
    replaces_cards: ClassVar[bool] = False
    """Whether its recipients are phones: a card replaces the last one with its tag, and an alert's end removes it."""

    def __init__(
        self, name: str, channel: Channel, config: Callable[[], Config], clock: Clock, memory: MutableMapping[str, Any]
    ) -> None:
        self.name = name
        self.channel = channel
        self.config = config
        self.clock = clock
        self.memory = memory
        """The channel's own small store, which outlasts a restart."""

    @classmethod
    @abstractmethod
    def handles(cls, name: str, channel: Channel) -> bool:
        """Says whether the channel is of this kind."""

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
