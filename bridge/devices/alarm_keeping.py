"""Has Zigbee2MQTT send each safety device at QoS 1 and retained, so that the broker keeps its alarms."""

import logging
from collections import Counter
from collections.abc import Callable
from datetime import timedelta

from bridge.intake.adapter import Services
from bridge.util.encoding import to_json
from cron.clock import Timer
from heartbeat.devices.device import Device
from heartbeat.devices.zigbee2mqtt import GatewaySettings

log = logging.getLogger(__name__)

# Zigbee2MQTT publishes its settings a moment before it takes requests, so the first one after its start can be lost.
FIRST_RETRY = timedelta(seconds=1)
MAX_RETRY = timedelta(minutes=10)


class AlarmKeeping:
    """It asks for one device at a time, since each request is answered with all settings and the whole list."""

    def __init__(self, services: Services, gateway: str, devices: Callable[[], list[Device]]) -> None:
        """`devices` gives the safety devices of the gateway while it can be asked, and else none."""
        self._services = services
        self._topic = f"{gateway}bridge/request/device/options"
        self._devices = devices
        self._unanswered: Device | None = None
        self._attempts = Counter[str]()
        self._timer: Timer | None = None
        self.settings: GatewaySettings | None = None

    def ask(self) -> None:
        """Asks for what is lacking, and again until the gateway's settings show it."""
        settings, config = self.settings, self._services.current_config.config
        if settings is None or (self._unanswered and settings.options_to_keep(self._unanswered)):
            return
        self._end_wait()
        lacking = filter(settings.options_to_keep, self._devices() if config.devices.keep_alarms else ())
        if device := min(lacking, key=lambda each: self._attempts[each.id], default=None):
            options = settings.options_to_keep(device)
            log.info("Asking Zigbee2MQTT to send %s with %s", device.label, to_json(options))
            self._services.broker.send(self._topic, to_json({"id": device.id, "options": options}))
            pause = min(FIRST_RETRY * 4 ** min(self._attempts[device.id], 10), MAX_RETRY)
            self._unanswered, self._timer = device, self._services.clock.call_later(pause, self._retry)
            self._attempts[device.id] += 1

    def stop(self) -> None:
        self._end_wait()
        self._attempts.clear()

    def _end_wait(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._unanswered = self._timer = None

    def _retry(self) -> None:
        self._end_wait()
        self.ask()
