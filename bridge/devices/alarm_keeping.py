"""Has Zigbee2MQTT send each safety device at QoS 1 and retained, so that the broker keeps its alarms."""

import logging
from collections import Counter
from collections.abc import Callable
from datetime import timedelta

from bridge.intake.adapter import Services
from bridge.util.encoding import to_json
from cron.clock import Countdown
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
        self._last_asked: Device | None = None
        self._attempts = Counter[str]()
        self._timer = Countdown(services.clock, self.ask)
        self.settings: GatewaySettings | None = None

    def ask(self) -> None:
        """Asks for what is lacking, and again until the gateway's settings show it."""
        settings, config = self.settings, self._services.current_config.config
        unanswered = self._last_asked if self._timer.is_running else None
        if settings is None or (unanswered and settings.options_to_keep(unanswered)):
            return
        self._timer.cancel()
        lacking = filter(settings.options_to_keep, self._devices() if config.devices.keep_alarms else ())
        if device := min(lacking, key=lambda each: self._attempts[each.id], default=None):
            options = settings.options_to_keep(device)
            log.info("Asking Zigbee2MQTT to send %s with %s", device.label, to_json(options))
            self._services.broker.send(self._topic, to_json({"id": device.id, "options": options}))
            pause = min(FIRST_RETRY * 4 ** min(self._attempts[device.id], 10), MAX_RETRY)
            self._last_asked = device
            self._timer.start(pause)
            self._attempts[device.id] += 1

    def stop(self) -> None:
        self._timer.cancel()
        self._attempts.clear()
