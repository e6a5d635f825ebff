"""The kinds of built-in channel, and the transports that are in service."""

import asyncio
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cache
from pkgutil import resolve_name

from bridge.channels.local import FileTransport
from bridge.channels.ntfy.address import read_address
from bridge.channels.outcomes import settings_of
from bridge.channels.transport import Inbox, Transport
from bridge.config.channels import Channel
from bridge.config.current import CurrentConfig
from bridge.store.database import Database
from bridge.store.key_value import KeyValueStore
from bridge.util.tasks import Tasks
from cron.clock import Clock

KINDS: dict[str, str] = {
    "phones": "bridge.channels.phones:PhonesTransport",
    "speak": "bridge.channels.speech:SpeechTransport",
    "telegram": "bridge.channels.telegram.transport:TelegramTransport",
    "url": "bridge.channels.blocking:AppriseTransport",
    "webhook": "bridge.channels.web:WebhookTransport",
    "bluebubbles": "bridge.channels.web:BlueBubblesTransport",
}
"""By the key that a channel of the kind has in config.yaml. By name, so that only those in use are loaded."""
_NTFY = "bridge.channels.ntfy.transport:NtfyTransport"
_import = cache(resolve_name)


def kind_of(name: str, channel: Channel) -> type[Transport] | None:
    """Returns None for a channel that is left to an adapter."""
    kinds = [kind for key, kind in KINDS.items() if getattr(channel, key)]
    if not kinds:
        return FileTransport if name == "local" else None
    kind: type[Transport] = _import(_NTFY if channel.url and read_address(channel.url) else kinds[0])
    return kind


@dataclass(slots=True)
class Transports:
    """Keeps one transport for each built-in channel, and keeps it listening."""

    clock: Clock
    database: Database
    current_config: CurrentConfig
    tasks: Tasks
    _made: dict[str, tuple[Hashable, Transport]] = field(default_factory=dict)
    _listening: dict[Transport, asyncio.Task[None]] = field(default_factory=dict)

    def get(self, name: str) -> Transport | None:
        channel = settings_of(self.current_config, name)
        if (kind := kind_of(name, channel)) is None:
            return None
        homeassistant = self.current_config.config.homeassistant
        settings = (channel, homeassistant.url, homeassistant.token)
        if name not in self._made or self._made[name][0] != settings:
            memory = KeyValueStore(self.database, f"channel/{name}")
            self._made[name] = settings, kind(name, channel, lambda: self.current_config.config, self.clock, memory)
        return self._made[name][1]

    def listen(self, inbox: Inbox) -> None:
        """Starts the listening of the channels that are new or edited, and ends that of the others."""
        wanted = {transport for name in self.current_config.config.channels if (transport := self.get(name))}
        for transport in self._listening.keys() - wanted:
            self._listening.pop(transport).cancel()
            inbox.failures.hears(transport.name)
        for transport in wanted - self._listening.keys():
            self._listening[transport] = self.tasks.spawn(transport.listen(inbox), f"channel {transport.name}")
