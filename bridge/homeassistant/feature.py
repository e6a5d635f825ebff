"""Shows the bridge in Home Assistant, and keeps that in step with the settings."""

from dataclasses import dataclass

from bridge.config.current import CurrentConfig
from bridge.config.homeassistant import HomeAssistantSettings
from bridge.homeassistant.controls import Controls
from bridge.homeassistant.discovery import Discovery
from bridge.homeassistant.events import EventPublisher
from bridge.homeassistant.status_listener import StatusListener


@dataclass(slots=True)
class HomeAssistant:
    current_config: CurrentConfig
    events: EventPublisher
    discovery: Discovery
    status_listener: StatusListener
    controls: Controls
    _announced: HomeAssistantSettings | None = None

    def load(self) -> None:
        self.events.load()

    async def start(self) -> None:
        self.discovery.start()
        self.status_listener.start()
        self.controls.start()
        self._announce()
        self.current_config.reloaded.connect(self._announce)

    async def stop(self) -> None:
        self.status_listener.stop()

    def _announce(self) -> None:
        settings = self.current_config.config.homeassistant
        if settings != self._announced:
            self._announced = settings
            undiscovered = settings.discovery and self.discovery.is_new
            self.discovery.rebuild()
            self.status_listener.follow(
                settings.status_topic if settings.discovery else None, undiscovered=undiscovered
            )
