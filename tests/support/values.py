"""The bare values, with the adapters' pure parts and no bridge."""

from heartbeat.kinds.entity import observe_state
from heartbeat.kinds.topic_reader import TopicReader
from heartbeat.values.latest import Values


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
