"""Shows the bridge in Home Assistant, follows its status topic, and takes the bridge's own switch and button."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta

from bridge.config.current import CurrentConfig
from bridge.config.homeassistant import HomeAssistantSettings
from bridge.homeassistant.devices import BY, CONTROL_TOPIC
from bridge.homeassistant.discovery import Discovery
from bridge.homeassistant.events import EventPublisher
from bridge.mqtt.broker import Broker
from bridge.mqtt.message import Message
from bridge.operations.commands import Commands
from bridge.operations.table import Data, Operations
from bridge.util.tasks import Tasks
from cron.clock import Clock, Timer

log = logging.getLogger(__name__)

# `offline` can be wrong: a dead connection's will may come after the next birth message. So waiting has an end.
MAX_ABSENCE = timedelta(minutes=10)
# An event that comes right after its entity's discovery is lost.
FIRST_DISCOVERY = timedelta(seconds=5)


@dataclass(slots=True)
class HomeAssistant:
    clock: Clock
    current_config: CurrentConfig
    broker: Broker
    commands: Commands
    operations: Operations
    tasks: Tasks
    events: EventPublisher
    discovery: Discovery
    _announced: HomeAssistantSettings | None = None
    _online: bool = False
    _undiscovered: bool = False
    _timer: Timer | None = None
    _status_topic: str | None = None
    _unsubscribe: Callable[[], None] | None = None

    def load(self) -> None:
        self.events.load()

    async def start(self) -> None:
        self.discovery.start()
        self.broker.on_connect.connect(self._connected)
        self.broker.on_disconnect.connect(self._reset)
        self.commands.listen(CONTROL_TOPIC, self._control)
        self._announce()
        self.current_config.reloaded.connect(self._announce)

    async def stop(self) -> None:
        self._cancel_timer()

    def _announce(self) -> None:
        settings = self.current_config.config.homeassistant
        if settings == self._announced:
            return
        self._announced = settings
        undiscovered = settings.discovery and self.discovery.is_new
        self.discovery.rebuild()
        topic = settings.status_topic if settings.discovery else None
        if topic != self._status_topic:
            if self._unsubscribe:
                self._unsubscribe()
            self._status_topic = topic
            self._unsubscribe = self.broker.subscribe(topic, self._heard, qos=1) if topic else None
        if undiscovered:
            self._undiscovered = True
            self.events.holding = True
            if self.broker.client:
                self._connected()

    def _connected(self) -> None:
        """Forgets an earlier `offline`, since a birth message may have passed unheard."""
        if self._undiscovered:
            self._wait(FIRST_DISCOVERY)
        else:
            self._stop_waiting()

    def _reset(self) -> None:
        self._cancel_timer()
        if self._online:
            self.events.note_was_listening()
        self._online = False

    def _heard(self, message: Message) -> None:
        if message.retained:  # It tells of some earlier time.
            return
        if message.payload == b"online":
            self._reset()
            self._online = True
            self.discovery.republish()
            self.events.catch_up()
            self._stop_waiting()
        elif message.payload == b"offline":
            self._online = False
            self.events.note_was_listening()
            self.discovery.postpone_removals()
            self._wait(MAX_ABSENCE)

    def _wait(self, at_most: timedelta) -> None:
        self._cancel_timer()
        self.events.holding = True
        self._timer = self.clock.call_later(at_most, self._stop_waiting)

    def _stop_waiting(self) -> None:
        self._cancel_timer()
        self._undiscovered = False
        self.events.release()
        self.discovery.resume_removals()

    def _cancel_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None

    def _control(self, topic: str, payload: bytes) -> None:
        """Turns the words of the switch and the button into requests, since an entity has only one command topic."""
        if payload in (b"mute", b"unmute"):
            self.tasks.spawn(self._request(f"heartbeat/{payload.decode()}", {}))
        elif payload == b"ack":
            for check_id, state in self.discovery.checks.states().items():
                if state["open_alerts"]:
                    self.tasks.spawn(self._request("check/ack", {"id": check_id, "by": BY}))
        elif payload:
            log.warning("Ignored a message on %s, which takes one of mute, unmute, ack", topic)

    async def _request(self, name: str, body: Data) -> None:
        response = await self.operations.respond(name, body, self.commands.check_level)
        if response.error is not None:
            log.warning("Refused %s: %s", name, response.error)
