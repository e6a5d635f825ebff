"""Feeds the notification event entity, so that a restart of Home Assistant loses nothing.

Home Assistant confirms no message. It only says `offline` as it goes, and `online` once its automations listen. So
events wait between those two, and those that it may have missed are sent again at `online`. The entity drops the
ones that it has already seen.
"""

from collections import deque
from datetime import timedelta

from bridge.app.core import Core
from bridge.homeassistant.devices import EVENT_TOPIC, REMEMBERED_EVENTS
from bridge.homeassistant.summaries import of_notification
from bridge.store.notifications import Notification
from bridge.util.encoding import to_json

# The broker notices a dead Home Assistant after one and a half of its 60 s keepalives.
IN_DOUBT_BEFORE_OFFLINE = timedelta(seconds=100)
OLDEST_REPEAT = timedelta(days=1)
MAX_HELD = 1000


class Events:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._held = core.key_values("homeassistant_held")
        self._sent = core.key_values("homeassistant_sent")
        self._marks = core.key_values("homeassistant_marks")
        self._held_keys: deque[int] = deque()
        self._sent_count = 0
        self._arrived_before = 0.0
        self.holding = False

    def load(self) -> None:
        self._held_keys = deque(sorted(map(int, self._held)))
        self._sent_count = max((number + 1 for number, _, _ in self._sent.everything().values()), default=0)
        self._arrived_before = self._marks.get("arrived_before", 0.0)
        self.holding = bool(self._held_keys)
        self._core.notifier.released.connect(self._add)

    def release(self) -> None:
        self.holding = False
        if self._held_keys:
            with self._core.database.transaction():
                while self._held_keys:
                    self._send_oldest_held()

    def note_was_listening(self) -> None:
        """Home Assistant was there until about now."""
        self._arrived_before = max(self._arrived_before, (self._core.clock.now() - IN_DOUBT_BEFORE_OFFLINE).timestamp())

    def save(self) -> None:
        self._marks["arrived_before"] = self._arrived_before

    def catch_up(self) -> None:
        """Home Assistant listens now: repeats what is in doubt, and then sends what waited."""
        now = self._core.clock.now()
        since = max(self._arrived_before, (now - OLDEST_REPEAT).timestamp())
        with self._core.database.transaction():
            for _, sent, event in sorted(self._sent.everything().values()):
                if sent >= since:
                    self._core.outbox.post(EVENT_TOPIC, event)
            self._sent.clear()
            self.release()

    def _add(self, notification: Notification) -> None:
        config = self._core.config
        if not config.homeassistant.discovery:
            return
        event = to_json(of_notification(notification.payload, config.mqtt.base_topic) | self._extras(notification))
        if not self.holding:
            self._send(event)
            return
        self._held_keys.append(self._held_keys[-1] + 1 if self._held_keys else 0)
        self._held[str(self._held_keys[-1])] = event
        if len(self._held_keys) > MAX_HELD:
            self._send_oldest_held()

    def _extras(self, notification: Notification) -> dict[str, object]:
        job = self._core.jobs.job(notification.payload["job"] or "")
        return {"awaits_ack": bool(job and job.remind) and notification.payload["kind"] in ("message", "reminder")}

    def _send_oldest_held(self) -> None:
        self._send(self._held.pop(str(self._held_keys.popleft())))

    def _send(self, event: str) -> None:
        self._core.outbox.post(EVENT_TOPIC, event)
        # A ring, no larger than the entity's memory of ids.
        slot = str(self._sent_count % REMEMBERED_EVENTS)
        self._sent[slot] = [self._sent_count, self._core.clock.now().timestamp(), event]
        self._sent_count += 1
