"""Feeds the notification event entity, so that a restart of Home Assistant loses nothing.

Home Assistant confirms no message. It only says `offline` as it goes, and `online` once its automations listen. So
events wait between those two, and those that it may have missed are sent again at `online`. The entity drops the
ones that it has already seen.
"""

from collections import deque
from datetime import timedelta

from bridge.config.current import CurrentConfig
from bridge.homeassistant.devices import EVENT_TOPIC, REMEMBERED_EVENTS
from bridge.homeassistant.summaries import of_notification
from bridge.jobs.registry import Jobs
from bridge.store.database import Database
from bridge.store.key_value import KeyValueStore
from bridge.store.notifications import Notification
from bridge.store.outbox import Outbox
from bridge.util.encoding import to_json
from cron.clock import Clock

# The broker notices a dead Home Assistant after one and a half of its 60 s keepalives.
IN_DOUBT_BEFORE_OFFLINE = timedelta(seconds=100)
MAX_REPEAT_AGE = timedelta(days=1)
MAX_HELD = 1000


class EventPublisher:
    def __init__(
        self, clock: Clock, database: Database, current_config: CurrentConfig, jobs: Jobs, outbox: Outbox
    ) -> None:
        self._clock = clock
        self._database = database
        self._current_config = current_config
        self._jobs = jobs
        self._outbox = outbox
        self._held = KeyValueStore(database, "homeassistant_held")
        self._sent = KeyValueStore(database, "homeassistant_sent")
        self._marks = KeyValueStore(database, "homeassistant_marks")
        self._held_keys: deque[int] = deque()
        self._sent_count = 0
        self.holding = False

    def load(self) -> None:
        self._held_keys = deque(sorted(map(int, self._held)))
        self._sent_count = max((number + 1 for number, _, _ in self._sent.everything().values()), default=0)
        self.holding = bool(self._held_keys)

    def release(self) -> None:
        self.holding = False
        if self._held_keys:
            with self._database.transaction():
                while self._held_keys:
                    self._send_oldest_held()

    def note_was_listening(self) -> None:
        """Notes that Home Assistant was there until about now, so that older events are not repeated."""
        until = (self._clock.now() - IN_DOUBT_BEFORE_OFFLINE).timestamp()
        self._marks["arrived_before"] = max(self._marks.get("arrived_before", 0.0), until)

    def catch_up(self) -> None:
        """Repeats what is in doubt, and then sends what waited. Home Assistant must be listening."""
        now = self._clock.now()
        since = max(self._marks.get("arrived_before", 0.0), (now - MAX_REPEAT_AGE).timestamp())
        with self._database.transaction():
            for _, sent, event in sorted(self._sent.everything().values()):
                if sent >= since:
                    self._outbox.post(EVENT_TOPIC, event)
            self._sent.clear()
            self.release()

    def add(self, notification: Notification) -> None:
        config = self._current_config.config
        if not config.homeassistant.discovery:
            return
        job = self._jobs.job(notification.job or "")
        awaits_ack = bool(job and job.remind) and notification.kind in ("message", "reminder")
        pushed = (channel := config.channels.get(notification.channel)) is not None and bool(channel.phones)
        fields = of_notification(notification.payload, config.mqtt.base_topic)
        event = to_json(fields | {"awaits_ack": awaits_ack, "pushed": pushed})
        if not self.holding:
            self._send(event)
            return
        self._held_keys.append(self._held_keys[-1] + 1 if self._held_keys else 0)
        self._held[str(self._held_keys[-1])] = event
        if len(self._held_keys) > MAX_HELD:
            self._send_oldest_held()

    def _send_oldest_held(self) -> None:
        self._send(self._held.pop(str(self._held_keys.popleft())))

    def _send(self, event: str) -> None:
        self._outbox.post(EVENT_TOPIC, event)
        # A ring, no larger than the entity's memory of ids.
        slot = str(self._sent_count % REMEMBERED_EVENTS)
        self._sent[slot] = [self._sent_count, self._clock.now().timestamp(), event]
        self._sent_count += 1
