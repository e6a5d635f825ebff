"""Subscribes to the watched topics, and says which of them cannot be seen."""

from collections.abc import Callable, Iterable

from bridge.config.current import CurrentConfig
from bridge.mqtt.broker import Broker
from bridge.mqtt.message import Message
from bridge.util.tasks import Tasks
from bridge.values.feed import ValueFeed
from heartbeat.values.gateways import ZIGBEE2MQTT_STATE_FILTERS
from heartbeat.values.watch import Source, Watch


class TopicSource:
    def __init__(self, current_config: CurrentConfig, broker: Broker, tasks: Tasks, feed: ValueFeed) -> None:
        self._current_config = current_config
        self._broker = broker
        self._tasks = tasks
        self._feed = feed
        self._subscriptions: dict[tuple[str, bool], Callable[[], None]] = {}
        """By filter, and whether it is optional."""
        self._last_message: Message | None = None
        self._was_cut_off = True
        self._to_compare: set[str] = set()
        self.is_comparing = False

    def load(self) -> None:
        self._feed.wanted_changed.connect(self._subscribe)
        self._broker.sight_changed.connect(self._sight_changed)

    def compare_with_retained(self, sources: Iterable[Source]) -> None:
        """Learns whether the broker retains an older message than the live one, which a reconnect would bring back.

        MQTT 3.1.1 does not say whether a live message was retained, so the broker is asked.
        """
        if self._current_config.config.mqtt.embedded:  # it ends with the bridge, so there is no reconnect
            return
        readings = self._feed.values.readings
        self._to_compare.update(
            s.name for s in sources if s.kind == "topic" and s in readings and not readings[s].retained
        )
        if self._to_compare and not self.is_comparing and self._broker.client:
            self.is_comparing = True
            self._tasks.spawn(self._compare(), "retained messages")

    async def _compare(self) -> None:
        while self._to_compare:
            topics, self._to_compare = self._to_compare, set()
            subscriptions = [self._broker.subscribe(topic, self._note_retained, optional=True) for topic in topics]
            await self._broker.until_subscribed()
            for unsubscribe in subscriptions:
                unsubscribe()
            self._feed.save(Source("topic", topic) for topic in topics)
        self.is_comparing = False

    def _note_retained(self, message: Message) -> None:
        if message.retained:
            self._feed.values.note_retained(message.topic, message.payload, self._feed.now())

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
            self._feed.values.note_disconnect()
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
        self._feed.put_message(message.topic, message.payload, retained=message.retained)
        if known and known.retained:
            self.compare_with_retained([source])
