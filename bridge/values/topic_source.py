"""Subscribes to the watched topics, and says which of them cannot be seen."""

from collections.abc import Callable, Iterable

from bridge.config.current import CurrentConfig
from bridge.mqtt.broker import Broker
from bridge.mqtt.message import Message
from bridge.values.feed import ValueFeed
from bridge.values.retained_comparison import RetainedComparison
from heartbeat.values.gateways import ZIGBEE2MQTT_STATE_FILTERS
from heartbeat.values.watch import Source, Watch


class TopicSource:
    def __init__(
        self, current_config: CurrentConfig, broker: Broker, feed: ValueFeed, comparison: RetainedComparison
    ) -> None:
        self._current_config = current_config
        self._broker = broker
        self._feed = feed
        self._comparison = comparison
        self._subscriptions: dict[tuple[str, bool], Callable[[], None]] = {}
        """By filter, and whether it is optional."""
        self._last_message: Message | None = None
        self._was_cut_off = True

    def load(self) -> None:
        self._feed.wanted_changed.connect(self._subscribe)
        self._broker.sight_changed.connect(self._sight_changed)

    def compare_with_retained(self, sources: Iterable[Source]) -> None:
        for source in sources:
            if source.kind == "topic":
                self._comparison.request(source.name, {source}, self._put)

    def _subscribe(self, new: set[Watch]) -> None:
        watches = self._feed.watches("topic")
        needed = {name for watch in watches for name in watch.topic_filters}
        helpful = {
            name for watch in watches for name in (watch.default_availability_filter, watch.deeper_filter) if name
        }
        if watches:
            helpful |= {*ZIGBEE2MQTT_STATE_FILTERS, self._current_config.config.homeassistant.status_topic}
        wanted = {(name, False) for name in needed} | {(name, True) for name in helpful - needed}
        # Subscribing again replays the retained messages, which may have the field that a new watch wants.
        again = {(watch.topic, False) for watch in new if watch.topic}
        ended = [self._subscriptions.pop(key) for key in self._subscriptions.keys() - (wanted - again)]
        for name, optional in wanted - self._subscriptions.keys():
            self._subscriptions[name, optional] = self._broker.subscribe(
                name, self._receive, durable=True, optional=optional
            )
        for unsubscribe in ended:
            unsubscribe()
        self._feed.set_outages(self._causes())

    def _sight_changed(self) -> None:
        causes = self._causes()
        if any(cause and not self._feed.values.outage(watch) for watch, cause in causes.items()):
            self._was_cut_off = True
            self._feed.values.retained.note_disconnect()
        self._feed.set_outages(causes)

    def _causes(self) -> dict[Watch, str | None]:
        watches = self._feed.watches("topic")
        return {watch: next(filter(None, map(self._broker.sees, watch.topic_filters)), None) for watch in watches}

    def _receive(self, message: Message) -> None:
        if message is self._last_message:
            return  # it comes once for each filter that matches
        self._last_message = message
        if self._was_cut_off:  # what the broker has queued is judged beside the last known values of other topics
            self._was_cut_off = False
            self._feed.set_outages(self._causes(), restart=True)
        source = Source("topic", message.topic)
        known = self._feed.values.readings.get(source)
        self._put(message)
        if known and known.retained:
            self.compare_with_retained(self._feed.values.retained.uncompared([source]))

    def _put(self, message: Message) -> None:
        self._feed.put_message(message.topic, message.payload, retained=message.retained)
