"""The adapter of watches by type: it starts the gateways that the config names, and keeps them in step with it."""

from collections.abc import Callable, Iterable
from datetime import timedelta

from bridge.devices.inventory import Inventory
from bridge.devices.presences import Presences
from bridge.devices.sensor_notices import SensorNotices
from bridge.devices.zigbee2mqtt import Zigbee2Mqtt
from bridge.intake.adapter import Adapter, Services
from bridge.intake.intake import Wants
from bridge.mqtt.message import Message
from bridge.store.devices import DeviceStore
from cron.clock import Countdown
from heartbeat.kinds.device import DeviceWatch
from heartbeat.values.reading import Doubt, Source, message_reading
from heartbeat.values.types import HOME_ASSISTANT, TYPES

REVIEW_EVERY = timedelta(minutes=1)
SAVE_EVERY = timedelta(hours=1)

# Every value is kept and recorded, so that a check which comes later has a past.
ALL_VALUES = tuple(DeviceWatch(type=kind, guesses=True) for kind in TYPES)


class DeviceAdapter(Adapter):
    def __init__(self, services: Services) -> None:
        super().__init__(services)
        store = DeviceStore(services.database)
        self.inventory = Inventory(services, store)
        self.presences = Presences(store, self.inventory, services.intake)
        self.notices = SensorNotices(services, self.inventory)
        self._gateways: dict[str, Zigbee2Mqtt] = {}
        self._followed: object = None
        self._unsubscribe_status: Callable[[], None] | None = None
        self._timer = Countdown(services.clock, self._on_timer)
        self._saved_at = services.clock.elapsed()
        self._is_started = False

    def load(self) -> None:
        self.presences.load()
        self.inventory.load(self._gateway_names())
        self.services.broker.sight_changed.connect(self._sight_changed)
        self.services.intake.saver.comparison_needed.connect(self._compare_with_retained)
        self._follow_config()

    async def start(self) -> None:
        self._is_started = True
        self.presences.start()
        self.notices.start()
        self.services.current_config.reloaded.connect(self._follow_config)
        self.services.broker.queue_overflowed.connect(self._note_overflow)
        self.inventory.settled.connect(self._keep_alarms)
        self._keep_alarms()
        self._set_timer()

    async def until_lists_are_read(self) -> None:
        for gateway in list(self._gateways.values()):
            await gateway.until_list_is_read()

    async def until_first_values(self) -> None:
        if self._gateways:
            await self.services.broker.until_subscribed()

    async def stop(self) -> None:
        self._timer.cancel()
        self.notices.stop()
        for gateway in self._gateways.values():
            gateway.keeping.stop()
        if self._is_started and self._gateways and not self.services.tasks.failure:
            self.presences.save()

    def _gateway_names(self) -> list[str]:
        settings = self.services.current_config.config.devices
        return [*(f"{topic}/" for topic in settings.zigbee2mqtt), *([HOME_ASSISTANT] if settings.homeassistant else [])]

    def _follow_config(self) -> None:
        config = self.services.current_config.config
        wanted = (config.devices, config.temperature_unit, config.homeassistant.status_topic)
        if wanted == self._followed:
            return
        self._followed = wanted
        topics = config.devices.zigbee2mqtt
        for topic in self._gateways.keys() - set(topics):
            self._gateways.pop(topic).close()
        if self._is_started:
            self.inventory.follow_gateways(self._gateway_names())
        self.services.intake.want("devices", Wants(ALL_VALUES if config.devices.enabled else ()))
        for topic in topics:
            if topic not in self._gateways:
                self._gateways[topic] = Zigbee2Mqtt(topic, self.services, self.inventory, self.presences, self.notices)
                self._gateways[topic].sight_changed()
            self._gateways[topic].nested = tuple(f"{other}/" for other in topics if other.startswith(f"{topic}/"))
        self._follow_status_topic(config.homeassistant.status_topic if topics else None)
        if self._is_started:
            self._keep_alarms()
            self._set_timer()

    def _follow_status_topic(self, topic: str | None) -> None:
        """Listens for the start of Home Assistant, after which Zigbee2MQTT sends its cached states again."""
        unsubscribe, broker = self._unsubscribe_status, self.services.broker
        self._unsubscribe_status = (
            broker.subscribe(topic, self._note_status, durable=True, optional=True) if topic else None
        )
        if unsubscribe:
            unsubscribe()

    def _note_status(self, message: Message) -> None:
        now = self.services.intake.now()
        for gateway in () if message.retained else self._gateways.values():
            gateway.resends.note_home_assistant(message_reading(message.payload, now, retained=False).data, now)

    def _sight_changed(self) -> None:
        for gateway in self._gateways.values():
            gateway.sight_changed()

    def _note_overflow(self) -> None:
        for gateway in self._gateways.values():
            self.services.intake.note_gap(gateway.sources(), Doubt.QUEUE_LOST)

    def _compare_with_retained(self, sources: Iterable[Source]) -> None:
        for gateway in self._gateways.values():
            gateway.compare_with_retained(sources)

    def _keep_alarms(self) -> None:
        for gateway in self._gateways.values():
            gateway.is_started = True
            gateway.keeping.ask()

    def _set_timer(self) -> None:
        self._timer.cancel()
        config = self.services.current_config.config
        if config.devices.enabled or self.inventory:
            self._timer.start(min(REVIEW_EVERY, config.notify.blind_after))

    def _on_timer(self) -> None:
        self._set_timer()
        self.services.tasks.spawn(self.presences.review_all(), "silent devices")
        self.notices.review_unheard()
        if (now := self.services.clock.elapsed()) - self._saved_at >= SAVE_EVERY:
            self._saved_at = now
            self.presences.save()
