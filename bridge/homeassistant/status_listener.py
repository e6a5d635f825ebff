"""Follows Home Assistant's status topic, and tells the events and the devices when it comes and goes."""

from collections.abc import Callable
from datetime import timedelta

from bridge.homeassistant.discovery import Discovery
from bridge.homeassistant.events import EventPublisher
from bridge.mqtt.broker import Broker
from bridge.mqtt.message import Message
from cron.clock import Clock, Timer

# `offline` can be wrong: a dead connection's will may come after the next birth message. So waiting has an end.
MAX_ABSENCE = timedelta(minutes=10)
# An event that comes right after its entity's discovery is lost.
FIRST_DISCOVERY = timedelta(seconds=5)


class StatusListener:
    def __init__(self, clock: Clock, broker: Broker, events: EventPublisher, discovery: Discovery) -> None:
        self._clock = clock
        self._broker = broker
        self._events = events
        self._discovery = discovery
        self._online = False
        self._undiscovered = False
        self._timer: Timer | None = None
        self._topic: str | None = None
        self._unsubscribe: Callable[[], None] | None = None

    def start(self) -> None:
        self._broker.on_connect.connect(self._connected)
        self._broker.on_disconnect.connect(self._reset)

    def stop(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None

    def follow(self, topic: str | None, *, undiscovered: bool) -> None:
        if topic != self._topic:
            if self._unsubscribe:
                self._unsubscribe()
            self._topic = topic
            self._unsubscribe = self._broker.subscribe(topic, self._heard, qos=1) if topic else None
        if undiscovered:
            self._undiscovered = True
            self._events.holding = True
            if self._broker.client:
                self._connected()

    def _connected(self) -> None:
        """A birth message may have passed unheard, so an earlier `offline` no longer counts."""
        if self._undiscovered:
            self._wait(FIRST_DISCOVERY)
        else:
            self._stop_waiting()

    def _reset(self) -> None:
        self.stop()
        if self._online:
            self._events.note_was_listening()
        self._online = False

    def _heard(self, message: Message) -> None:
        if message.retained:  # It tells of some earlier time.
            return
        if message.payload == b"online":
            self._reset()
            self._online = True
            self._discovery.republish()
            self._events.catch_up()
            self._stop_waiting()
        elif message.payload == b"offline":
            self._online = False
            self._events.note_was_listening()
            self._events.save()
            self._discovery.postpone_removals()
            self._wait(MAX_ABSENCE)

    def _wait(self, at_most: timedelta) -> None:
        self.stop()
        self._events.holding = True
        self._timer = self._clock.call_later(at_most, self._stop_waiting)

    def _stop_waiting(self) -> None:
        self.stop()
        self._undiscovered = False
        self._events.release()
        self._discovery.resume_removals()
