"""The kinds of built-in channel, and the transports that are in service."""

import asyncio
from collections.abc import Hashable

from bridge.channels.blocking import AppriseTransport, BlueBubblesTransport, FileTransport, WebhookTransport
from bridge.channels.ntfy.transport import NtfyTransport
from bridge.channels.outcomes import settings_of
from bridge.channels.phones import PhonesTransport
from bridge.channels.speech import SpeechTransport
from bridge.channels.telegram.transport import TelegramTransport
from bridge.channels.transport import Inbox, Transport
from bridge.config.channels import Channel
from bridge.config.current import CurrentConfig
from bridge.store.database import Database
from bridge.store.key_value import KeyValueStore
from bridge.util.tasks import Tasks
from cron.clock import Clock

KINDS: tuple[type[Transport], ...] = (
    PhonesTransport,
    SpeechTransport,
    TelegramTransport,
    NtfyTransport,
    AppriseTransport,
    WebhookTransport,
    BlueBubblesTransport,
    FileTransport,
)
"""The first that handles a channel gets it."""


def kind_of(name: str, channel: Channel) -> type[Transport] | None:
    """Returns None for a channel that is left to an adapter."""
    return next((kind for kind in KINDS if kind.handles(name, channel)), None)


class Transports:
    """Keeps one transport for each built-in channel, and keeps it listening."""

    def __init__(self, clock: Clock, database: Database, current_config: CurrentConfig, tasks: Tasks) -> None:
        self._clock = clock
        self._database = database
        self._current_config = current_config
        self._tasks = tasks
        self._made: dict[str, tuple[Hashable, Transport]] = {}
        self._listening: dict[Transport, asyncio.Task[None]] = {}

    def get(self, name: str) -> Transport | None:
        channel = settings_of(self._current_config, name)
        if (kind := kind_of(name, channel)) is None:
            return None
        homeassistant = self._current_config.config.homeassistant
        settings = (channel, homeassistant.url, homeassistant.token)
        if name not in self._made or self._made[name][0] != settings:
            memory = KeyValueStore(self._database, f"channel/{name}")
            self._made[name] = settings, kind(name, channel, lambda: self._current_config.config, self._clock, memory)
        return self._made[name][1]

    def listen(self, inbox: Inbox) -> None:
        """Starts the listening of the channels that are new or edited, and ends that of the others."""
        wanted = {transport for name in self._current_config.config.channels if (transport := self.get(name))}
        for transport in self._listening.keys() - wanted:
            self._listening.pop(transport).cancel()
            inbox.failures.hears(transport.name)
        for transport in wanted - self._listening.keys():
            self._listening[transport] = self._tasks.spawn(transport.listen(inbox), f"channel {transport.name}")
