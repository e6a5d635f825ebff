"""Starts the gateways that the config names, and keeps them in step with it."""

from collections.abc import Callable, Iterable
from datetime import timedelta

from bridge.config.current import CurrentConfig
from bridge.devices.inventory import Inventory
from bridge.devices.listing import DeviceListing
from bridge.devices.zigbee2mqtt import Zigbee2Mqtt
from bridge.devices.zigbee_values import ZigbeeValues
from bridge.mqtt.broker import Broker
from bridge.mqtt.message import Message
from bridge.util.tasks import Tasks
from bridge.values.feed import ValueFeed
from cron.clock import Clock, Timer
from heartbeat.values.types import HOME_ASSISTANT, TYPES
from heartbeat.values.watch import Source, Watch

LOOK_FOR_OVERDUE_EVERY = timedelta(minutes=1)
SAVE_EVERY = timedelta(hours=1)
# Every value is kept and recorded, so that a check which comes later has a past.
ALL_VALUES = tuple(Watch(type=kind, guesses=True) for kind in TYPES)


class Devices:
    def __init__(
        self,
        clock: Clock,
        current_config: CurrentConfig,
        broker: Broker,
        tasks: Tasks,
        feed: ValueFeed,
        inventory: Inventory,
        listing: DeviceListing,
        zigbee_values: ZigbeeValues,
        make_gateway: Callable[[str], Zigbee2Mqtt],
    ) -> None:
        self._clock = clock
        self._current_config = current_config
        self._broker = broker
        self._tasks = tasks
        self._feed = feed
        self.inventory = inventory
        self.listing = listing
        self._zigbee_values = zigbee_values
        self._make_gateway = make_gateway
        self._gateways: dict[str, Zigbee2Mqtt] = {}
        self._followed: object = None
        self._unsubscribe_status: Callable[[], None] | None = None
        self._timer: Timer | None = None
        self._saved_at = clock.elapsed()
        self._started = False

    def load(self) -> None:
        """Before the checks load, which would drop the stored values of devices that they do not find."""
        self._zigbee_values.load()
        self.inventory.load(self._gateway_names())
        self._broker.sight_changed.connect(self._sight_changed)
        self._follow_config()

    async def start(self) -> None:
        self._started = True
        self._zigbee_values.start()
        self._current_config.reloaded.connect(self._follow_config)
        self._set_timer()

    async def stop(self) -> None:
        if self._timer:
            self._timer.cancel()
        if self._started and self._gateways and not self._tasks.failure:
            self._zigbee_values.save()

    def compare_with_retained(self, sources: Iterable[Source]) -> None:
        sources = list(sources)
        for gateway in self._gateways.values():
            gateway.compare_with_retained(sources)

    def _gateway_names(self) -> list[str]:
        settings = self._current_config.config.devices
        return [*(f"{topic}/" for topic in settings.zigbee2mqtt), *([HOME_ASSISTANT] if settings.homeassistant else [])]

    def _follow_config(self) -> None:
        config = self._current_config.config
        wanted = (config.devices, config.temperature_unit, config.homeassistant.status_topic)
        if wanted == self._followed:
            return
        self._followed = wanted
        topics = config.devices.zigbee2mqtt
        for topic in self._gateways.keys() - set(topics):
            self._gateways.pop(topic).close()
        if self._started:
            self.inventory.keep_only(self._gateway_names())
        self._feed.want("devices", ALL_VALUES if config.devices.enabled else ())
        for topic in topics:
            if topic not in self._gateways:
                self._gateways[topic] = self._make_gateway(topic)
                self._gateways[topic].open()
            self._gateways[topic].nested = tuple(f"{other}/" for other in topics if other.startswith(f"{topic}/"))
        self._follow_status_topic(config.homeassistant.status_topic if topics else None)
        if self._started:
            self._set_timer()

    def _follow_status_topic(self, topic: str | None) -> None:
        """Zigbee2MQTT sends its cached states again after Home Assistant has started."""
        unsubscribe = self._unsubscribe_status
        self._unsubscribe_status = (
            self._broker.subscribe(topic, self._note_status, durable=True, optional=True) if topic else None
        )
        if unsubscribe:
            unsubscribe()

    def _note_status(self, message: Message) -> None:
        if not message.retained:
            self._feed.values.note_announcement(message.topic, message.payload, self._feed.now())

    def _sight_changed(self) -> None:
        for gateway in self._gateways.values():
            gateway.sight_changed()

    def _set_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = self._clock.call_later(LOOK_FOR_OVERDUE_EVERY, self._on_timer) if self._gateways else None

    def _on_timer(self) -> None:
        self._set_timer()
        self._tasks.spawn(self._zigbee_values.find_overdue(), "overdue devices")
        if self._clock.elapsed() - self._saved_at >= SAVE_EVERY:
            self._saved_at = self._clock.elapsed()
            self._zigbee_values.save()
