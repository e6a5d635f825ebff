"""Works through one queue, in two loops, so that nothing urgent waits for a slow call of the rest."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from bridge.channels.outcomes import Outcomes, settings_of
from bridge.channels.queue import Delivery, Queues
from bridge.channels.schedule import QueuedDelivery, RetrySchedule
from bridge.channels.transport import ChannelMessage, NotSent, Transport, Transports, no_answer, safe_reason
from bridge.config.channels import RECIPIENT, Channel
from bridge.intake.adapter import Services
from bridge.store.notifications import Notification
from bridge.util.encoding import to_json
from bridge.util.network import retry_after
from cron.language import _
from cron.wording import worded_duration

log = logging.getLogger(__name__)

FIRST_WAIT = timedelta(seconds=2)
RECEIPT_WAIT = timedelta(seconds=10)
MAX_WAIT = timedelta(minutes=5)
MAX_URGENT_WAIT = timedelta(seconds=10)
MAX_REFUSALS = 5
# A try that outlasts its timeout counts as failed, but its call goes on until this many have passed. A slow server
# would else get the message again at each try.
MAX_TIMEOUTS = 2
_BETWEEN_REPEATS = timedelta(milliseconds=20)
# At a stop, a call that is nearly done may finish, so that the next start does not repeat it.
_LAST_SECONDS = 0.5

Outcome = int | list[str] | NotSent | None
"""Where the next part starts; who each get a copy; why it failed; or None when all has arrived."""


def _backoff(first: timedelta, failures: int, *, urgent: bool) -> timedelta:
    return min(first * (1 << min(failures, 20)), MAX_URGENT_WAIT if urgent else MAX_WAIT)


def _is_final(error: NotSent, delivery: Delivery) -> bool:
    """Says whether to give up. A refusal can pass too, so what must not be lost is tried on."""
    notification = delivery.notification
    important = notification.priority == "urgent" or notification.kind in ("alert", "resolved", "failure")
    refused_enough = error.fault == "refused" and delivery.refusals + 1 >= MAX_REFUSALS
    return error.fault == "permanent" or (refused_enough and not important)


@dataclass
class Worker:
    services: Services
    queues: Queues
    outcomes: Outcomes
    transports: Transports
    name: str
    split: Callable[[Notification, list[str]], None]

    def __post_init__(self) -> None:
        self._clock, self._broker = self.services.clock, self.services.broker
        self.schedule = RetrySchedule(self._clock)
        self._settings = settings_of(self.services.current_config, self.name)
        self.services.current_config.reloaded.connect(self._follow_settings)
        self._broker.on_connect.connect(self._broker_connected)

    def add(self, delivery: Delivery) -> None:
        self._follow_settings()
        entry = self.schedule.add(delivery)
        self.schedule.set_expiry(entry, self._settings.give_up_after)
        if self._settings.require_receipt:  # the outbox publishes it the first time
            self.schedule.try_after(entry, RECEIPT_WAIT)
            return
        for each in self.schedule.with_subject_of(entry) if entry.urgent else [entry]:
            self.schedule.try_now(each)

    async def run(self, *, urgent: bool) -> None:
        alarm = self.schedule.alarm
        while True:
            channel = self._settings
            transport = self.transports.get(self.name)
            entry = self.schedule.next(urgent=urgent, in_order=transport is not None)
            if entry is None:
                await alarm.wait(None)
            elif (delivery := self.queues.get(entry.number)) is None:
                self.schedule.remove(entry.number)
            elif delivery.notification.update and not (transport and transport.has_cards):
                self.queues.finish(delivery.notification, "skipped")
            elif transport:
                await self._send(entry, delivery, transport)
            elif not channel.require_receipt:
                self.outcomes.give_up(delivery.notification, _("config.yaml no longer says how to deliver to it"))
                await self._clock.sleep(timedelta())
            elif self._broker.client is None:
                await alarm.wait(None)
            else:
                self._publish_again(entry, delivery, channel)
                await alarm.wait(self._clock.now() + _BETWEEN_REPEATS)

    def _broker_connected(self) -> None:
        """Gives the adapter its time anew, since the outbox is about to publish, and it may be reconnecting too."""
        if self._settings.require_receipt:
            for entry in self.schedule:
                self.schedule.try_after(entry, RECEIPT_WAIT)

    def _follow_settings(self) -> None:
        """Tries all at once after an edit, which may have mended the channel."""
        channel = settings_of(self.services.current_config, self.name)
        if channel == self._settings:
            return
        for entry in self.schedule:
            entry.late_call = None
            if channel.give_up_after != self._settings.give_up_after:
                self.schedule.set_expiry(entry, channel.give_up_after)
            if not channel.require_receipt:
                self.schedule.try_now(entry)
        self._settings = channel

    async def _send(self, entry: QueuedDelivery, delivery: Delivery, transport: Transport) -> None:
        channel = transport.channel
        message = ChannelMessage(
            channel,
            delivery.notification,
            self.services.current_config.config.data_dir,
            delivery.sent,
            delivery.failures,
        )
        call = entry.late_call
        if call is None or (call.done() and isinstance(call.result(), NotSent)):
            call = asyncio.create_task(self._call(transport, message))
        entry.late_call, entry.sending = call, True
        try:
            with suppress(TimeoutError):
                async with self._clock.timeout(channel.timeout):
                    await asyncio.wait([call])
        except asyncio.CancelledError:
            await asyncio.wait([call], timeout=_LAST_SECONDS)
            raise
        finally:
            entry.sending = False
            self.schedule.alarm.ring()
            if call.done():
                entry.late_call = None
                self._record(entry, delivery, channel, call.result())
        if not call.done():
            self._record(entry, delivery, channel, no_answer(channel))

    async def _call(self, transport: Transport, message: ChannelMessage) -> Outcome:
        try:
            async with self._clock.timeout(MAX_TIMEOUTS * message.channel.timeout):
                await transport.connect()
                if message.notification.update:
                    await transport.follow(message)
                    return None
                return transport.recipients(message.notification) or await transport.send(message)
        except TimeoutError:
            return no_answer(message.channel)
        except Exception as error:  # a fault in one channel must not end the bridge
            return NotSent.of(error)

    def _record(self, entry: QueuedDelivery, delivery: Delivery, channel: Channel, outcome: Outcome) -> None:
        if outcome is None:
            self._delivered(delivery, channel)
        elif isinstance(outcome, int):
            self.queues.note_progress(delivery, outcome)
            entry.failures = 0
        elif not self.queues.get(entry.number):  # it was given up or replaced meanwhile
            return
        elif isinstance(outcome, list):
            self.split(delivery.notification, outcome)
        elif outcome.fault == "skipped":
            self.queues.finish(delivery.notification, "skipped", str(outcome))
        else:
            self._failed(entry, delivery, channel, outcome)

    def _delivered(self, delivery: Delivery, channel: Channel) -> None:
        notification = delivery.notification
        self.outcomes.delivered(notification)
        log.info("Delivered notification %s to the channel %s", notification.id, self.name)
        if channel.url and RECIPIENT not in channel.url and notification.to:
            log.warning("The url of the channel %s has no {to}, so it alone chose the recipient", self.name)
        if delivery.failures:  # so an outage has ended
            for entry in self.schedule:
                if entry.recipient == notification.to:
                    self.schedule.try_now(entry)

    def _failed(self, entry: QueuedDelivery, delivery: Delivery, channel: Channel, error: NotSent) -> None:
        reason = safe_reason(str(error), channel, self.services.current_config.redact)
        if delivery.sent:
            reason += _(" (the first {count} characters have arrived)", count=f"{delivery.sent:,}")
        notification, refused = delivery.notification, error.fault != "retryable"
        with self.services.database.transaction():
            for each in (delivery, *self._urgent_behind(entry)):
                self.queues.count_failure(each.notification, reason, refused=refused)
                self.outcomes.failed(each.notification, reason, refused=refused)
            if entry.expired or _is_final(error, delivery):
                self.outcomes.give_up(notification, reason)
                return
        if reason != delivery.error:
            log.warning("The channel %s failed, and will be tried again: %s", self.name, reason)
        entry.failures += 1
        if channel == self._settings:  # or it was edited during the call, and is tried again at once
            asked_for = retry_after(error.retry_after, self._clock.now()) or timedelta()
            urgent = self.schedule.is_urgent(entry) and self.outcomes.is_needed(notification)
            wait = _backoff(FIRST_WAIT, delivery.failures, urgent=urgent)
            self.schedule.try_after(entry, max(wait, asked_for))

    def _urgent_behind(self, entry: QueuedDelivery) -> list[Delivery]:
        """Lists what has not been tried because it waits for this one. It fails too, and so finds another way."""
        behind = (each for each in self.schedule.with_subject_of(entry) if each.urgent and each is not entry)
        return [delivery for each in behind if (delivery := self.queues.get(each.number)) and not delivery.failures]

    def _publish_again(self, entry: QueuedDelivery, delivery: Delivery, channel: Channel) -> None:
        if entry.expired and delivery.failures:
            silence = _("no receipt came within {duration}", duration=worded_duration(channel.give_up_after))
            self.outcomes.give_up(delivery.notification, delivery.error or silence)
            return
        with self.services.database.transaction():
            self.queues.count_failure(delivery.notification, delivery.error, refused=False)
            self.outcomes.failed(
                delivery.notification, delivery.error or _("its adapter does not confirm"), refused=False
            )
        self.schedule.try_after(entry, _backoff(RECEIPT_WAIT, delivery.failures + 1, urgent=entry.urgent))
        self._broker.send(self._broker.topic(f"notify/{self.name}"), to_json(delivery.notification.payload))
