"""Turns MQTT messages into what they say about the watched topics. The live bridge and a replay share it."""

from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple

from heartbeat.kinds.topic import TopicWatch
from heartbeat.values.change import Change
from heartbeat.values.gateways import LINK_QUALITY, ZIGBEE2MQTT_STATE, Resends, says_offline, says_online
from heartbeat.values.latest import Availability, Observation, Sink, Values
from heartbeat.values.reading import ABSENT, Reading, Source, message_reading
from heartbeat.values.topics import covers
from heartbeat.values.trust import LIVE, RESTORED, RETAINED
from heartbeat.values.view import MAX_ROUTES

MAX_GATEWAYS = 100

_STATE_SUFFIX = f"/{ZIGBEE2MQTT_STATE}"


class _Meaning(NamedTuple):
    """What a topic means to the watches, beside any value of its own."""

    is_availability: bool
    passed_over_by: tuple[TopicWatch, ...]
    is_announcement: bool


class TopicReader:
    def __init__(self, values: Values, sink: Sink, status_topic: str = "homeassistant/status") -> None:
        self._values = values
        self._sink = sink
        self.status_topic = status_topic
        self._gateways: dict[str, Resends] = {}
        """By the base topic, with its closing slash, of each Zigbee2MQTT that has shown itself."""
        self._meaning_of = lru_cache(MAX_ROUTES)(self._find_meaning)
        self.watches: list[TopicWatch] = []

    def follow_watches(self) -> None:
        """Takes up other watches of the values, or another `status_topic`."""
        self.watches = [watch for watch in self._values.watches if isinstance(watch, TopicWatch)]
        self._meaning_of.cache_clear()

    def forget_unwatched_availability(self) -> None:
        for topic in [topic for topic in self._values.offline if not self._meaning_of(topic).is_availability]:
            self._sink(Availability(topic, False, ()))

    def read(
        self, topic: str, payload: bytes, now: datetime, *, retained: bool = False, queued: bool = False
    ) -> str | None:
        """Returns the base topic of a Zigbee2MQTT, with its closing slash, if this says that it has just connected."""
        source, meaning = Source(TopicWatch.kind, topic), self._meaning_of(topic)
        is_watched = bool(self._values.watches_of(source))
        if not (is_watched or any(meaning)):
            return None
        reading = message_reading(payload, now, retained=retained, queued=queued)
        for watch in meaning.passed_over_by:
            if reading.value(watch.field) is not ABSENT:
                self._values.note_passed_over(watch, topic)
        if meaning.is_availability:
            self._read_availability(topic, reading)
        if is_watched:
            self._sink(self._observe(source, reading))
        return self._read_announcement(topic, reading) if meaning.is_announcement else None

    def _find_meaning(self, topic: str) -> _Meaning:
        filters = [name for watch in self.watches for name in watch.filters[1:]]
        if topic.endswith("/availability"):
            filters += filter(None, (watch.default_availability_filter for watch in self.watches))
        return _Meaning(
            any(covers(name, topic) for name in filters),
            tuple(watch for watch in self.watches if watch.passes_over(topic)),
            topic == self.status_topic or topic.endswith(_STATE_SUFFIX),
        )

    def _read_announcement(self, topic: str, reading: Reading) -> str | None:
        if topic == self.status_topic:
            for resends in () if reading.retained else self._gateways.values():
                resends.note_home_assistant(reading.data, reading.received)
            return None
        base = topic.removesuffix(ZIGBEE2MQTT_STATE)
        if base not in self._gateways and len(self._gateways) >= MAX_GATEWAYS:
            return None
        resends = self._gateways.setdefault(base, Resends())
        resends.note_state(reading.data, reading.received, retained=reading.retained, queued=reading.queued)
        return base if says_online(reading.data) and not reading.retained else None

    def _read_availability(self, topic: str, reading: Reading) -> None:
        is_offline = says_offline(reading.data)
        if is_offline == (topic in self._values.offline) and (reading.retained or not is_offline):
            return
        member = Source(TopicWatch.kind, topic.removesuffix("/availability"))
        by_default = self._values.watches_of(member) if member.name != topic else ()
        by_name = tuple(watch for watch in self.watches if any(covers(each, topic) for each in watch.filters[1:]))
        changes = (Change(member, by_default), Change(None, by_name))
        self._sink(Availability(topic, is_offline, tuple(change for change in changes if change.moved)))

    def _observe(self, source: Source, reading: Reading) -> Observation:
        """Finds the provenance. Only a topic of a Zigbee2MQTT can bring a cached state."""
        provenance = RETAINED if reading.retained else LIVE
        resends = next((each for base, each in self._gateways.items() if source.name.startswith(base)), None)
        if resends is None:
            return Observation(source, reading, provenance)
        known = self._values.readings.get(source)
        repeats, lost_link_quality = _compare(reading.data, known.data if known else None)
        if not reading.retained:
            provenance = resends.provenance(
                source.name, reading.received, repeats=repeats, lost_link_quality=lost_link_quality
            )
        elif lost_link_quality:
            provenance = RESTORED
        if known and repeats and not provenance.is_sign_of_life:  # a watch of the whole message must see no change
            reading = reading._replace(data=known.data)
        return Observation(source, reading, provenance)


def _compare(data: Any, last: Any) -> tuple[bool, bool]:
    """Returns whether it brings nothing new, and whether it lacks the link quality that the last message had.

    A cached state is a JSON object. It leaves out some fields of a message, and always the press of a button.
    """
    if not isinstance(data, dict) or not isinstance(last, dict) or data.get("action"):
        return False, False
    repeats = all(value is None or last.get(name) == value for name, value in data.items())
    return repeats, last.get(LINK_QUALITY) is not None and data.get(LINK_QUALITY) is None
