"""Has Zigbee2MQTT send each safety device at QoS 1 and retained, so that the broker keeps its alarms."""

import logging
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
MAX_RETRY = timedelta(hours=1)


class AlarmKeeping:
    def __init__(self, services: Services, gateway: str, devices: Callable[[], list[Device]]) -> None:
        """`devices` gives those of the gateway while it can be asked, and else none."""
        self._services = services
        self._topic = f"{gateway}bridge/request/device/options"
        self._devices = devices
        self._asked: set[str] = set()
        self._pause = FIRST_RETRY
        self._timer: Timer | None = None
        self.settings: GatewaySettings | None = None

    def ask(self) -> None:
        """Asks for what is lacking, and again until the gateway's settings show it."""
        if self.settings is None or not self._services.current_config.config.devices.keep_alarms:
            return
        lacking = {each: options for each in self._devices() if (options := self.settings.options_to_keep(each))}
        for device, options in lacking.items():
            if device.id not in self._asked:
                log.info("Asking Zigbee2MQTT to send %s with %s", device.label, to_json(options))
                self._services.broker.send(self._topic, to_json({"id": device.id, "options": options}))
        self._asked = {device.id for device in lacking}
        if not lacking:
            self.stop()
        elif self._timer is None:
            self._timer = self._services.clock.call_later(self._pause, self._retry)

    def stop(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer, self._pause, self._asked = None, FIRST_RETRY, set()

    def _retry(self) -> None:
        self._timer, self._pause, self._asked = None, min(4 * self._pause, MAX_RETRY), set()
        self.ask()
