"""Works through one channel's queue."""

import logging
from datetime import timedelta
from functools import partial

from bridge.channels.message import Message, NotSent
from bridge.channels.outcomes import Outcomes, settings_of
from bridge.channels.queue import Delivery, Queues
from bridge.channels.sending import Sender, safe_reason
from bridge.config.channels import RECIPIENT, Channel
from bridge.config.current import CurrentConfig
from bridge.mqtt.broker import Broker
from bridge.store.database import Database
from bridge.util.encoding import to_json
from bridge.util.retry_after import MAX_RETRY_AFTER, retry_after
from cron.clock import Alarm, Clock
from cron.duration import format_duration

log = logging.getLogger(__name__)

FIRST_WAIT = timedelta(seconds=2)
RECEIPT_WAIT = timedelta(seconds=10)
MAX_WAIT = timedelta(minutes=5)
MAX_REFUSALS = 5
_BETWEEN_REPEATS = timedelta(milliseconds=20)


def is_built_in(name: str, channel: Channel) -> bool:
    return name == "local" or channel.address is not None


def backoff(first: timedelta, failures: int) -> timedelta:
    return min(first * (1 << min(failures, 20)), MAX_WAIT)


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
        self._settings: Channel | None = None
        self.alarm = Alarm(clock)
        self.sending = False
        current_config.reloaded.connect(self.alarm.ring)
        broker.on_connect.connect(self._broker_connected)

    async def run(self) -> None:
        clock = self._clock
        while True:
            channel = self._follow_settings()
            built_in = is_built_in(self._name, channel)
            delivery = self._queues.next(self._name, in_order=built_in)
            if delivery is None:
                await self.alarm.wait(None)
            elif not (built_in or channel.require_receipt):
                self._outcomes.give_up(delivery.notification, "config.yaml no longer says how to deliver to it")
                await clock.sleep(timedelta())
            elif timedelta() < delivery.next_try - clock.now() <= MAX_RETRY_AFTER:  # or the clock was set back
                await self.alarm.wait(delivery.next_try)
            elif built_in:
                await self._send(delivery, channel)
            elif self._broker.client is None:
                await self.alarm.wait(None)
            else:
                self._publish_again(delivery, channel)
                await self.alarm.wait(clock.now() + _BETWEEN_REPEATS)

    def _broker_connected(self) -> None:
        """The outbox is about to publish, and the adapter may be reconnecting too, so its time starts anew."""
        if settings_of(self._current_config, self._name).require_receipt:
            self._queues.reschedule(self._name, self._clock.now() + RECEIPT_WAIT)
            self.alarm.ring()

    def _follow_settings(self) -> Channel:
        """After a start, or an edit that may have mended the channel, nothing waits out its backoff."""
        channel = settings_of(self._current_config, self._name)
        if channel != self._settings and is_built_in(self._name, channel):
            self._queues.reschedule(self._name, self._clock.now())
        self._settings = channel
        return channel

    async def _send(self, delivery: Delivery, channel: Channel) -> None:
        message = Message(channel, delivery.notification, self._current_config.config.data_dir, delivery.sent)
        self.sending = True
        try:
            await self._sender.send(message, partial(self._record, delivery, channel))
        finally:
            self.sending = False

    def _record(self, delivery: Delivery, channel: Channel, outcome: int | NotSent | None) -> None:
        if outcome is None:
            self._outcomes.delivered(delivery.notification)
            log.info("Delivered notification %s to the channel %s", delivery.notification.id, self._name)
            if channel.url and RECIPIENT not in channel.url and delivery.notification.to:
                log.warning("The url of the channel %s has no {to}, so it alone chose the recipient", self._name)
        elif isinstance(outcome, int):
            self._queues.note_progress(delivery, outcome)
        elif self._queues.get(delivery.notification.number):  # or a full queue gave it up meanwhile
            self._failed(delivery, channel, outcome)

    def _failed(self, delivery: Delivery, channel: Channel, error: NotSent) -> None:
        now, last_try = self._clock.now(), delivery.queued + channel.give_up_after
        reason, refused = safe_reason(str(error), channel, self._current_config.redact), error.fault == "refused"
        if delivery.sent:
            reason += f" (the first {delivery.sent:,} characters have arrived)"
        if error.fault == "permanent" or now >= last_try or (refused and delivery.refusals + 1 >= MAX_REFUSALS):
            self._outcomes.give_up(delivery.notification, reason)
            return
        if reason != delivery.error:
            log.warning("The channel %s failed, and will be tried again: %s", self._name, reason)
        wait = max(backoff(FIRST_WAIT, delivery.failures), retry_after(error.retry_after, now) or timedelta())
        with self._database.transaction():
            self._queues.postpone(delivery, min(now + wait, last_try), refused=refused)
            self._queues.note_error(delivery.notification, reason)

    def _publish_again(self, delivery: Delivery, channel: Channel) -> None:
        now, last_try = self._clock.now(), delivery.queued + channel.give_up_after
        if now >= last_try and delivery.failures:
            silence = f"no receipt came within {format_duration(channel.give_up_after)}"
            self._outcomes.give_up(delivery.notification, delivery.error or silence)
            return
        next_try = min(now + backoff(RECEIPT_WAIT, delivery.failures + 1), max(last_try, now + RECEIPT_WAIT))
        self._queues.postpone(delivery, next_try)
        self._broker.send(self._broker.topic(f"notify/{self._name}"), to_json(delivery.notification.payload))
