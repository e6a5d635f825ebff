"""Works through one channel's queue, in two loops, so that nothing urgent waits for a slow call of the rest."""

import logging
from datetime import timedelta
from functools import partial

from bridge.channels.message import ChannelMessage, NotSent
from bridge.channels.outcomes import Outcomes, settings_of
from bridge.channels.queue import Delivery, Queues
from bridge.channels.schedule import QueuedDelivery, RetrySchedule
from bridge.channels.sending import Sender, safe_reason
from bridge.config.channels import RECIPIENT, Channel
from bridge.config.current import CurrentConfig
from bridge.mqtt.broker import Broker
from bridge.store.database import Database
from bridge.store.notifications import Notification
from bridge.util.encoding import to_json
from bridge.util.retry_after import retry_after
from cron.clock import Clock
from cron.duration import format_duration

log = logging.getLogger(__name__)

FIRST_WAIT = timedelta(seconds=2)
RECEIPT_WAIT = timedelta(seconds=10)
MAX_WAIT = timedelta(minutes=5)
MAX_URGENT_WAIT = timedelta(seconds=10)
MAX_REFUSALS = 5
REFUSALS_BEFORE_WARNING = 8
_BETWEEN_REPEATS = timedelta(milliseconds=20)


def is_built_in(name: str, channel: Channel) -> bool:
    return name == "local" or channel.address is not None


def _backoff(first: timedelta, failures: int, *, urgent: bool) -> timedelta:
    return min(first * (1 << min(failures, 20)), MAX_URGENT_WAIT if urgent else MAX_WAIT)


def _is_final(error: NotSent, delivery: Delivery) -> bool:
    """A refusal can pass too, so what must not be lost is tried on."""
    notification = delivery.notification
    important = notification.priority == "urgent" or notification.kind in ("alert", "resolved")
    refused_enough = error.fault == "refused" and delivery.refusals + 1 >= MAX_REFUSALS
    return error.fault == "permanent" or (refused_enough and not important)


class Worker:
    def __init__(
        self,
        clock: Clock,
        database: Database,
        current_config: CurrentConfig,
        broker: Broker,
        queues: Queues,
        outcomes: Outcomes,
        name: str,
    ) -> None:
        self._clock = clock
        self._database = database
        self._current_config = current_config
        self._broker = broker
        self._queues = queues
        self._outcomes = outcomes
        self._name = name
        self._sender = Sender(clock)
        self._schedule = RetrySchedule(clock)
        self._settings = settings_of(current_config, name)
        self.sending = 0
        current_config.reloaded.connect(self._follow_settings)
        broker.on_connect.connect(self._broker_connected)

    def add(self, delivery: Delivery) -> None:
        self._follow_settings()
        entry = self._schedule.add(delivery)
        self._schedule.set_expiry(entry, self._settings.give_up_after)
        if self._settings.require_receipt:  # the outbox publishes it the first time
            self._schedule.try_after(entry, RECEIPT_WAIT)
            return
        for each in self._schedule.with_subject_of(entry) if entry.urgent else [entry]:
            self._schedule.try_now(each)

    def remove(self, notification: Notification) -> None:
        self._schedule.remove(notification.number)

    async def run(self, *, urgent: bool) -> None:
        alarm = self._schedule.alarm
        while True:
            channel = self._settings
            built_in = is_built_in(self._name, channel)
            entry = self._schedule.next(urgent=urgent, in_order=built_in)
            if entry is None:
                await alarm.wait(None)
            elif (delivery := self._queues.get(entry.number)) is None:
                self._schedule.remove(entry.number)
            elif built_in:
                await self._send(entry, delivery, channel, urgent=urgent)
            elif not channel.require_receipt:
                self._outcomes.give_up(delivery.notification, "config.yaml no longer says how to deliver to it")
                await self._clock.sleep(timedelta())
            elif self._broker.client is None:
                await alarm.wait(None)
            else:
                self._publish_again(entry, delivery, channel)
                await alarm.wait(self._clock.now() + _BETWEEN_REPEATS)

    def _broker_connected(self) -> None:
        """The outbox is about to publish, and the adapter may be reconnecting too, so its time starts anew."""
        if self._settings.require_receipt:
            for entry in self._schedule:
                self._schedule.try_after(entry, RECEIPT_WAIT)

    def _follow_settings(self) -> None:
        """After an edit that may have mended the channel, nothing waits out its backoff."""
        channel = settings_of(self._current_config, self._name)
        if channel == self._settings:
            return
        for entry in self._schedule:
            if channel.give_up_after != self._settings.give_up_after:
                self._schedule.set_expiry(entry, channel.give_up_after)
            if not channel.require_receipt:
                self._schedule.try_now(entry)
        self._settings = channel

    async def _send(self, entry: QueuedDelivery, delivery: Delivery, channel: Channel, *, urgent: bool) -> None:
        message = ChannelMessage(channel, delivery.notification, self._current_config.config.data_dir, delivery.sent)
        entry.sending = True
        self.sending += 1
        try:
            await self._sender.send(message, partial(self._record, entry, delivery, channel), urgent=urgent)
        finally:
            entry.sending = False
            self.sending -= 1
            self._schedule.alarm.ring()

    def _record(
        self, entry: QueuedDelivery, delivery: Delivery, channel: Channel, outcome: int | NotSent | None
    ) -> None:
        if outcome is None:
            self._delivered(delivery, channel)
        elif isinstance(outcome, int):
            self._queues.note_progress(delivery, outcome)
            entry.failures = 0
        elif self._queues.get(entry.number):  # or a full queue gave it up meanwhile
            self._failed(entry, delivery, channel, outcome)

    def _delivered(self, delivery: Delivery, channel: Channel) -> None:
        notification = delivery.notification
        self._outcomes.delivered(notification)
        log.info("Delivered notification %s to the channel %s", notification.id, self._name)
        if channel.url and RECIPIENT not in channel.url and notification.to:
            log.warning("The url of the channel %s has no {to}, so it alone chose the recipient", self._name)
        if delivery.failures:  # so an outage has ended
            for entry in self._schedule:
                if entry.recipient == notification.to:
                    self._schedule.try_now(entry)

    def _failed(self, entry: QueuedDelivery, delivery: Delivery, channel: Channel, error: NotSent) -> None:
        reason = safe_reason(str(error), channel, self._current_config.redact)
        if delivery.sent:
            reason += f" (the first {delivery.sent:,} characters have arrived)"
        if entry.expired or _is_final(error, delivery):
            self._outcomes.give_up(delivery.notification, reason)
            return
        if reason != delivery.error:
            log.warning("The channel %s failed, and will be tried again: %s", self._name, reason)
        refused = error.fault != "retryable"
        with self._database.transaction():
            self._queues.count_failure(delivery, refused=refused)
            self._queues.note_error(delivery.notification, reason)
            if refused and delivery.refusals + 1 == REFUSALS_BEFORE_WARNING:
                self._outcomes.warn_of_delay(delivery.notification, reason)
        entry.failures += 1
        if channel == self._settings:  # or it was edited during the call, and is tried again at once
            asked_for = retry_after(error.retry_after, self._clock.now()) or timedelta()
            wait = _backoff(FIRST_WAIT, delivery.failures, urgent=self._schedule.is_urgent(entry))
            self._schedule.try_after(entry, max(wait, asked_for))

    def _publish_again(self, entry: QueuedDelivery, delivery: Delivery, channel: Channel) -> None:
        if entry.expired and delivery.failures:
            silence = f"no receipt came within {format_duration(channel.give_up_after)}"
            self._outcomes.give_up(delivery.notification, delivery.error or silence)
            return
        self._queues.count_failure(delivery)
        self._schedule.try_after(entry, _backoff(RECEIPT_WAIT, delivery.failures + 1, urgent=entry.urgent))
        self._broker.send(self._broker.topic(f"notify/{self._name}"), to_json(delivery.notification.payload))
