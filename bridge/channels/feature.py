"""Puts each notification into its channel's queue, and keeps a worker for each queue."""

import asyncio
from collections.abc import Callable
from functools import partial

from bridge.channels.outcomes import Outcomes, settings_of
from bridge.channels.queue import Delivery, Queues
from bridge.channels.receipts import Receipts
from bridge.channels.worker import Worker, is_built_in
from bridge.config.current import CurrentConfig
from bridge.store.database import Database
from bridge.store.notifications import Notification
from bridge.util.tasks import Tasks
from cron.clock import Clock

MAX_WAITING = 10_000


class Channels:
    def __init__(
        self,
        clock: Clock,
        database: Database,
        current_config: CurrentConfig,
        tasks: Tasks,
        queues: Queues,
        outcomes: Outcomes,
        receipts: Receipts,
        make_worker: Callable[[str], Worker],
    ) -> None:
        self._clock = clock
        self._database = database
        self._current_config = current_config
        self._tasks = tasks
        self._queues = queues
        self._outcomes = outcomes
        self._receipts = receipts
        self._make_worker = make_worker
        self._wanted: asyncio.Queue[str] = asyncio.Queue()
        self.workers: dict[str, Worker] = {}

    def load(self) -> None:
        self._queues.finished.connect(self._unschedule)
        for delivery in self._queues:
            self._schedule(delivery)

    async def start(self) -> None:
        self._receipts.listen()
        self._tasks.spawn(self._start_workers(), "channels")

    async def stop(self) -> None:
        """The queues are on disk already."""

    def enqueue(self, notification: Notification) -> None:
        name = notification.channel
        channel, now = settings_of(self._current_config, name), self._clock.now()
        if not (is_built_in(name, channel) or channel.require_receipt):
            return
        self._queues.add(notification, now)
        self._database.after_commit(partial(self._schedule, Delivery(notification, now)))
        if self._queues.length(name) > MAX_WAITING and (oldest := self._queues.oldest(name)):
            self._outcomes.give_up(oldest.notification, f"more than {MAX_WAITING:,} notifications were waiting for it")

    def _schedule(self, delivery: Delivery) -> None:
        name = delivery.notification.channel
        if name not in self.workers:
            self.workers[name] = self._make_worker(name)
            self._wanted.put_nowait(name)
        self.workers[name].add(delivery)

    def _unschedule(self, notification: Notification) -> None:
        if worker := self.workers.get(notification.channel):
            worker.remove(notification)

    async def _start_workers(self) -> None:
        """Only this task starts them, so none starts for a command without a bridge, or during a stop."""
        while True:
            name = await self._wanted.get()
            for urgent in (True, False):
                self._tasks.spawn(self.workers[name].run(urgent=urgent), f"channel {name}")
