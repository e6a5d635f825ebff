"""Shows the bridge in Home Assistant over MQTT, so that a restart of Home Assistant loses no notification.

Home Assistant confirms no message. It only says `offline` as it goes, and `online` once its automations listen. So
events wait between those two, and those that it may have missed are sent again at `online`. The entity drops the
ones that it has already seen.
"""

import logging
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta

from bridge.config.homeassistant import HomeAssistantSettings
from bridge.homeassistant.devices import BY, CONTROL_TOPIC, EVENT_TOPIC, REMEMBERED_EVENTS
from bridge.homeassistant.discovery import Discovery
from bridge.homeassistant.summaries import of_notification
from bridge.intake.adapter import Services
from bridge.jobs.registry import Jobs
from bridge.mqtt.message import Message
from bridge.operations.commands import Commands
from bridge.operations.table import Data
from bridge.store.key_value import KeyValueStore
from bridge.store.notifications import Notification
from bridge.store.outbox import Outbox
from bridge.util.encoding import to_json
from cron.clock import Countdown

log = logging.getLogger(__name__)

# `offline` can be wrong: a dead connection's will may come after the next birth message. So waiting has an end.
MAX_ABSENCE = timedelta(minutes=10)
# An event that comes right after its entity's discovery is lost.
FIRST_DISCOVERY = timedelta(seconds=5)
# The broker notices a dead Home Assistant after one and a half of its 60 s keepalives.
IN_DOUBT_BEFORE_OFFLINE = timedelta(seconds=100)
MAX_REPEAT_AGE = timedelta(days=1)
MAX_HELD = 1000


@dataclass
class HomeAssistant:
    services: Services
    commands: Commands
    jobs: Jobs
    outbox: Outbox
    discovery: Discovery

    def __post_init__(self) -> None:
        self._held = KeyValueStore(self.services.database, "homeassistant_held")
        self._sent = KeyValueStore(self.services.database, "homeassistant_sent")
        self._marks = KeyValueStore(self.services.database, "homeassistant_marks")
        self._held_keys: deque[int] = deque()
        self._sent_count = 0
        self._holding = False
        self._announced: HomeAssistantSettings | None = None
        self._online = False
        self._undiscovered = False
        self._timer = Countdown(self.services.clock, self._stop_waiting)
        self._status_topic: str | None = None
        self._unsubscribe: Callable[[], None] | None = None

    def load(self) -> None:
        self._held_keys = deque(sorted(map(int, self._held)))
        self._sent_count = max((number + 1 for number, _, _ in self._sent.everything().values()), default=0)
        self._holding = bool(self._held_keys)

    async def start(self) -> None:
        self.discovery.start()
        self.services.broker.on_connect.connect(self._connected)
        self.services.broker.on_disconnect.connect(self._reset)
        self.commands.listen(CONTROL_TOPIC, self._control)
        self._announce()
        self.services.current_config.reloaded.connect(self._announce)

    async def stop(self) -> None:
        self._timer.cancel()

    def add_event(self, notification: Notification) -> None:
        config = self.services.current_config.config
        if not config.homeassistant.discovery:
            return
        job = self.jobs.job(notification.job or "")
        awaits_ack = bool(job and job.remind) and notification.kind in ("message", "reminder")
        pushed = (channel := config.channels.get(notification.channel)) is not None and bool(channel.phones)
        fields = of_notification(notification.payload, config.mqtt.base_topic)
        event = to_json(fields | {"awaits_ack": awaits_ack, "pushed": pushed})
        if not self._holding:
            self._send(event)
            return
        self._held_keys.append(self._held_keys[-1] + 1 if self._held_keys else 0)
        self._held[str(self._held_keys[-1])] = event
        if len(self._held_keys) > MAX_HELD:
            self._send_oldest_held()

    def _announce(self) -> None:
        settings = self.services.current_config.config.homeassistant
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
            self._unsubscribe = self.services.broker.subscribe(topic, self._heard, qos=1) if topic else None
        if undiscovered:
            self._undiscovered = True
            self._holding = True
            if self.services.broker.client:
                self._connected()

    def _connected(self) -> None:
        """Forgets an earlier `offline`, since a birth message may have passed unheard."""
        if self._undiscovered:
            self._wait(FIRST_DISCOVERY)
        else:
            self._stop_waiting()

    def _reset(self) -> None:
        self._timer.cancel()
        if self._online:
            self._note_was_listening()
        self._online = False

    def _heard(self, message: Message) -> None:
        if message.retained:  # It tells of some earlier time.
            return
        if message.payload == b"online":
            self._reset()
            self._online = True
            self.discovery.republish()
            self._catch_up()
        elif message.payload == b"offline":
            self._online = False
            self._note_was_listening()
            self.discovery.postpone_removals()
            self._wait(MAX_ABSENCE)

    def _wait(self, at_most: timedelta) -> None:
        self._holding = True
        self._timer.start(at_most)

    def _stop_waiting(self) -> None:
        self._timer.cancel()
        self._undiscovered = False
        self._holding = False
        if self._held_keys:
            with self.services.database.transaction():
                while self._held_keys:
                    self._send_oldest_held()
        self.discovery.resume_removals()

    def _note_was_listening(self) -> None:
        """Notes that Home Assistant was there until about now, so that older events are not repeated."""
        until = (self.services.clock.now() - IN_DOUBT_BEFORE_OFFLINE).timestamp()
        self._marks["arrived_before"] = max(self._marks.get("arrived_before", 0.0), until)

    def _catch_up(self) -> None:
        """Repeats what is in doubt, and then sends what waited. Home Assistant must be listening."""
        now = self.services.clock.now()
        since = max(self._marks.get("arrived_before", 0.0), (now - MAX_REPEAT_AGE).timestamp())
        with self.services.database.transaction():
            for _, sent, event in sorted(self._sent.everything().values()):
                if sent >= since:
                    self.outbox.post(EVENT_TOPIC, event)
            self._sent.clear()
            self._stop_waiting()

    def _send_oldest_held(self) -> None:
        self._send(self._held.pop(str(self._held_keys.popleft())))

    def _send(self, event: str) -> None:
        self.outbox.post(EVENT_TOPIC, event)
        # A ring, no larger than the entity's memory of ids.
        slot = str(self._sent_count % REMEMBERED_EVENTS)
        self._sent[slot] = [self._sent_count, self.services.clock.now().timestamp(), event]
        self._sent_count += 1

    def _control(self, topic: str, payload: bytes) -> None:
        """Turns the words of the switch and the button into requests, since an entity has only one command topic."""
        if payload in (b"mute", b"unmute"):
            self.services.tasks.spawn(self._request(f"heartbeat/{payload.decode()}", {}))
        elif payload == b"ack":
            for check_id, state in self.discovery.checks.states().items():
                if state["open_alerts"]:
                    self.services.tasks.spawn(self._request("check/ack", {"id": check_id, "by": BY}))
        elif payload:
            log.warning("Ignored a message on %s, which takes one of mute, unmute, ack", topic)

    async def _request(self, name: str, body: Data) -> None:
        response = await self.services.operations.respond(name, body, self.commands.check_level)
        if response.error is not None:
            log.warning("Refused %s: %s", name, response.error)
