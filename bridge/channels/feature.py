"""Puts each notification into its channel's queue, and keeps a worker for each queue."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from bridge.channels.cards import Cards
from bridge.channels.outcomes import Outcomes, settings_of
from bridge.channels.queue import Delivery, Queues
from bridge.channels.requests import ChannelRequests
from bridge.channels.transport import Inbox, Transports
from bridge.channels.worker import Worker
from bridge.intake.adapter import Services
from bridge.intake.intake import Wants
from bridge.store.notifications import Notification, NotificationStore
from cron.language import _
from cron.run import new_id
from heartbeat.kinds.entity import EntityWatch

MAX_WAITING = 10_000


@dataclass(slots=True)
class Channels:
    services: Services
    notifications: NotificationStore
    queues: Queues
    outcomes: Outcomes
    requests: ChannelRequests
    transports: Transports
    cards: Cards
    inbox: Inbox
    workers: dict[str, Worker] = field(default_factory=dict)
    _wanted: asyncio.Queue[Worker] = field(default_factory=asyncio.Queue)

    def load(self) -> None:
        self.cards.load()
        self._watch_people()
        self.services.current_config.reloaded.connect(self._watch_people)
        self.queues.finished.connect(self._unschedule)
        for delivery in self.queues:
            self._schedule(delivery)

    async def start(self) -> None:
        self.requests.listen()
        self.inbox.failures.start()
        self.transports.listen(self.inbox)
        self.services.current_config.reloaded.connect(partial(self.transports.listen, self.inbox))
        self.services.tasks.spawn(self._start_workers(), "channels")
        self.services.tasks.spawn(self.cards.run(self.enqueue), "cards")

    async def stop(self) -> None:
        self.inbox.failures.stop()

    async def until_sent(self, seconds: float) -> None:
        """Waits at most so long for the queues to empty."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await asyncio.sleep(0)  # the cards put their updates into the queues
                while any(self.queues):
                    await asyncio.sleep(0.05)

    def enqueue(self, notification: Notification) -> None:
        self.outcomes.pass_on_end(notification)
        name, transport = notification.channel, self.transports.get(notification.channel)
        if not transport and not settings_of(self.services.current_config, name).require_receipt:
            if name not in self.services.current_config.config.channels and not notification.parent:
                self.outcomes.pass_on(notification)
            return
        if transport and transport.replaces_cards:
            if notification.kind == "resolved" and self.cards.has(name, notification.tag):  # the card's end tells it
                self.notifications.set_channel(notification.id, "merged")
                return
            self._drop_replaced(notification)
            # To split it now saves a commit, but it must not overtake one that waits to be split.
            if (recipients := transport.recipients(notification)) and not self.queues.waits_for(name, None):
                self._split(notification, recipients)
                return
        if transport and transport.has_cards and (notification.to or not transport.replaces_cards):
            self.cards.add(notification)
        now = self.services.clock.now()
        self.queues.add(notification, now)
        self.services.database.after_commit(partial(self._schedule, Delivery(notification, now)))
        if self.queues.length(name) > MAX_WAITING and (oldest := self.queues.oldest(name)):
            self.outcomes.give_up(
                oldest.notification, _("more than {limit} notifications were waiting for it", limit=f"{MAX_WAITING:,}")
            )

    def _watch_people(self) -> None:
        """Keeps their places known, for `people:home` and `people:away`."""
        people = self.services.current_config.config.people.values()
        self.services.intake.want("people", Wants([EntityWatch(entity=each.person) for each in people if each.person]))

    def _drop_replaced(self, newer: Notification) -> None:
        """Spares a phone that was away each card that a newer one repeats, or that somebody else has had."""
        if not newer.is_about_incident:
            return
        update = newer.update
        is_answered = update and (update["state"] == "answered" or update["was_answered"])
        for waiting in self.queues.with_tag(newer.channel, newer.tag):
            card = waiting.notification
            is_spare = is_answered or (not update and waiting.failures) or not self.outcomes.is_needed(card)
            if is_spare and card.to == newer.to and card.is_about_incident:
                self.outcomes.replaced(card)

    def _split(self, notification: Notification, recipients: list[str]) -> None:
        """Makes a copy for each recipient who is not told the same under their own name."""
        name, transport = notification.channel, self.transports.get(notification.channel)
        named = [to for channel, to in self.notifications.targets_of(notification) if channel == name and to]
        told = set(map(transport.name_of, named) if transport else named)
        recipients = [to for to in recipients if to not in told]
        with self.services.database.transaction():
            self.queues.finish(notification, "pending" if recipients else "merged")
            for to in recipients:
                self.enqueue(self.notifications.add(replace(notification, id=new_id(), to=to, parent=notification.id)))

    def _queue_of(self, notification: Notification) -> str:
        """Gives each phone a queue of its own, so that none waits for another."""
        transport = self.transports.get(notification.channel)
        has_own = transport and transport.replaces_cards and notification.to
        return f"{notification.channel}:{notification.to}" if has_own else notification.channel

    def _schedule(self, delivery: Delivery) -> None:
        name, queue = delivery.notification.channel, self._queue_of(delivery.notification)
        if queue not in self.workers:
            self.workers[queue] = Worker(self.services, self.queues, self.outcomes, self.transports, name, self._split)
            self._wanted.put_nowait(self.workers[queue])
        self.workers[queue].add(delivery)

    def _unschedule(self, notification: Notification) -> None:
        for worker in self.workers.values():
            worker.schedule.remove(notification.number)

    async def _start_workers(self) -> None:
        """Starts each new worker. Since only this task does, none starts for a command, or during a stop."""
        while True:
            worker = await self._wanted.get()
            for urgent in (True, False):
                self.services.tasks.spawn(worker.run(urgent=urgent), "channel")
