"""Puts each notification into its channel's queue, and keeps a courier for each queue."""

import asyncio
from datetime import timedelta
from functools import partial

from bridge.app.core import Core
from bridge.channels.outcomes import Endings, settings_of
from bridge.channels.queue import Queues
from bridge.channels.receipts import Receipts
from bridge.channels.worker import RECEIPT_WAIT, Courier, is_built_in
from bridge.store.notifications import Notification

MAX_WAITING = 10_000


class Channels:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._queues = Queues(core.database)
        self._endings = Endings(core, self._queues)
        self._wanted: asyncio.Queue[str] = asyncio.Queue()
        self.couriers: dict[str, Courier] = {}

    def load(self) -> None:
        self._core.notifier.released.connect(self._enqueue)
        for name in self._queues.lengths():
            self._wake(name)

    async def start(self) -> None:
        core = self._core
        core.commands.listen("receipt/+", Receipts(core, self._queues, self._endings).receive)
        core.tasks.spawn(self._start_couriers(), "channels")

    async def stop(self) -> None:
        """The queues are on disk already."""

    def _enqueue(self, notification: Notification) -> None:
        core, name = self._core, notification.payload["channel"]
        channel, now = settings_of(core, name), core.clock.now()
        built_in = is_built_in(name, channel)
        if not (built_in or channel.require_receipt):
            return
        self._queues.add(notification, now, now + (timedelta() if built_in else RECEIPT_WAIT))
        core.notifications.set_channel(notification.number, "pending")
        if self._queues.length(name) > MAX_WAITING and (oldest := self._queues.oldest(name)):
            self._endings.give_up(oldest, f"more than {MAX_WAITING:,} notifications were waiting for it")
        core.database.after_commit(partial(self._wake, name))

    def _wake(self, name: str) -> None:
        if name in self.couriers:
            self.couriers[name].alarm.ring()
            return
        courier = self.couriers[name] = Courier(name, self._core, self._queues, self._endings)
        self._core.current_config.reloaded.connect(courier.alarm.ring)
        self._core.broker.on_connect.connect(courier.broker_connected)
        self._wanted.put_nowait(name)

    async def _start_couriers(self) -> None:
        """Only this task starts them, so none starts for a command without a bridge, or during a stop."""
        while True:
            name = await self._wanted.get()
            self._core.tasks.spawn(self.couriers[name].run(), f"channel {name}")
