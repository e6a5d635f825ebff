"""The adapter of watched topics: it subscribes to them, and says which cannot be seen."""

from collections.abc import Callable, Iterable

from bridge.intake.adapter import Adapter, Services
from bridge.mqtt.message import Message
from heartbeat.kinds.topic import TopicWatch
from heartbeat.kinds.topic_reader import TopicReader
from heartbeat.values.gateways import ZIGBEE2MQTT_STATE
from heartbeat.values.reading import Doubt, Source
from heartbeat.values.watch import Watch

_GATEWAY_FILTERS = (f"+/{ZIGBEE2MQTT_STATE}", f"+/+/{ZIGBEE2MQTT_STATE}")


class TopicAdapter(Adapter):
    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self._broker = services.broker
        self._intake = services.intake
        self._values = services.intake.values
        self._reader = TopicReader(self._values, self._intake.take)
        self._subscriptions: dict[tuple[str, bool], Callable[[], None]] = {}
        """By filter, and whether it is optional."""
        self._last_message: Message | None = None
        self._was_cut_off = True
        self._connection: object = None
        """The last one through which it saw."""
        self._is_started = False

    def load(self) -> None:
        self._intake.wanted_changed.connect(self._subscribe)
        self._intake.saver.comparison_needed.connect(self._compare_with_retained)
        self._broker.sight_changed.connect(self._sight_changed)

    async def start(self) -> None:
        self._is_started = True
        self.services.current_config.reloaded.connect(lambda: self._subscribe(set()))
        self._broker.queue_overflowed.connect(lambda: self._intake.note_gap(self._sources(), Doubt.QUEUE_LOST))

    async def until_first_values(self) -> None:
        if self._reader.watches:
            await self._broker.until_subscribed()

    def _sources(self, prefix: str = "") -> list[Source]:
        return [each for each in self._values.readings if each.kind == TopicWatch.kind and each.name.startswith(prefix)]

    def _compare_with_retained(self, sources: Iterable[Source]) -> None:
        for source in sources:
            if source.kind == TopicWatch.kind:
                self.services.comparison.request(source.name, {source}, self._read)

    def _subscribe(self, new: set[Watch]) -> None:
        self._reader.status_topic = self.services.current_config.config.homeassistant.status_topic
        self._reader.follow_watches()
        if self._intake.forgets_unwanted:
            self._reader.forget_unwatched_availability()
        watches = self._reader.watches
        needed = {name for watch in watches for name in watch.filters}
        helpful = {
            name for watch in watches for name in (watch.default_availability_filter, watch.deeper_filter) if name
        }
        if watches:
            helpful |= {*_GATEWAY_FILTERS, self._reader.status_topic}
        wanted = {(name, False) for name in needed} | {(name, True) for name in helpful - needed}
        # Subscribing again replays the retained messages, which may have the field that a new watch wants.
        again = {(watch.topic, False) for watch in watches if watch in new}
        ended = [self._subscriptions.pop(key) for key in self._subscriptions.keys() - (wanted - again)]
        for name, optional in wanted - self._subscriptions.keys():
            self._subscriptions[name, optional] = self._broker.subscribe(
                name, self._receive, durable=True, optional=optional
            )
        for unsubscribe in ended:
            unsubscribe()
        self._intake.set_sight(self._causes())

    def _sight_changed(self) -> None:
        causes, values = self._causes(), self._values
        if any(cause and not values.outage(watch) for watch, cause in causes.items()):
            self._was_cut_off = True
            values.trust.note_disconnect()
        if self._is_started and not all(causes.values()) and self._connection is not self._broker.watch_client:
            self._connection = self._broker.watch_client
            self._intake.note_return(
                self._sources(), lambda source: values.readings[source].queued, kept=self._broker.has_kept_queue
            )
        self._intake.set_sight(causes)

    def _causes(self) -> dict[Watch, str | None]:
        return {
            watch: next(filter(None, map(self._broker.sees, watch.filters)), None) for watch in self._reader.watches
        }

    def _receive(self, message: Message) -> None:
        if message is self._last_message:
            return  # it comes once for each filter that matches
        self._last_message = message
        if self._was_cut_off:  # what the broker has queued is judged beside the last known values of other topics
            self._was_cut_off = False
            self._intake.set_sight(self._causes(), restart=True)
        source = Source(TopicWatch.kind, message.topic)
        known = self._values.readings.get(source)
        self._read(message)
        if known and known.retained:
            self._compare_with_retained(self._values.trust.uncompared([source]))

    def _read(self, message: Message) -> None:
        topic, payload, now = message.topic, message.payload, self._intake.now()
        if gateway := self._reader.read(topic, payload, now, retained=message.retained, queued=message.qos > 0):
            self._intake.note_gap(self._sources(gateway), Doubt.SENDER_CUT_OFF)
