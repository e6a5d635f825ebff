"""The bare values, with the adapters' pure parts and no bridge."""

from datetime import UTC, datetime

from heartbeat.devices.conversion import Converter
from heartbeat.kinds.device import channel_source
from heartbeat.kinds.entity import observe_state
from heartbeat.kinds.topic_reader import TopicReader
from heartbeat.values.latest import Values
from heartbeat.values.reading import FieldValue, Reading, Selector
from heartbeat.values.types import TYPES


class FedValues(Values):
    def __init__(self, *args):
        super().__init__(*args)
        self._topics = TopicReader(self, self._take)

    def want(self, watches, **options):
        new = super().want(watches, **options)
        self._topics.follow_watches()
        return new

    def put_message(self, topic, payload, now, *, retained=False):
        self._changes, self._now = [], now
        self._topics.read(topic, payload, now, retained=retained)
        return self._changes

    def put_entity(self, entity, state, attributes, now):
        return self.take(observe_state(entity, state, attributes, now), now)

    def _take(self, statement):
        changes = self.take(statement, self._now)
        self._changes += changes
        return bool(changes)


class Converting:
    """Converts messages of devices that have reported each of their types before."""

    def __init__(self, unit="°C"):
        self._values = Values()
        self._converter = Converter(self._values, unit)

    def read(self, device, sent):
        """Returns the values by `channel:type`."""
        now = datetime.now(UTC)
        reading = Reading({}, now, fields={Selector(kind): FieldValue(None, now) for kind in TYPES})
        self._values.readings.update(dict.fromkeys(map(channel_source, device.channel_keys), reading))
        values = self._converter.read(device, sent)
        for key in values:
            self._converter.remember(key)
        return {f"{key}:{kind}": value for key, each in values.items() for kind, value in each.items()}
