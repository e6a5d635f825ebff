"""The sections of config.yaml."""

from dataclasses import dataclass, field
from datetime import UTC, timedelta, tzinfo
from pathlib import Path
from urllib.parse import urlsplit

import voluptuous as vol

from bridge.config import rules
from bridge.config.agent import WEB, McpServer, Search
from bridge.config.channels import CHANNEL_SETTINGS, Channel
from bridge.config.checkins import CheckinSettings
from bridge.config.devices import TEMPERATURE_UNIT, DeviceSettings
from bridge.config.history import HISTORY, HistorySettings
from bridge.config.homeassistant import HomeAssistantSettings
from bridge.config.job import Job
from bridge.config.models import Budget, Model
from bridge.config.people import PEOPLE, Person
from bridge.config.sections import list_of, named, option, section
from bridge.config.targets import CHANNEL
from bridge.config.web import WebSettings, is_loopback
from bridge.util.catalogues import LANGUAGES
from bridge.util.files import Stamp
from cron.schedule import Location
from cron.window import Window
from heartbeat.devices.units import TemperatureUnit

_PATH = rules.path.then(Path)
_PORTS = {"mqtt": 1883, "embedded": 1883, "mqtts": 8883, "ws": 80, "wss": 443}
_NAMES = list_of(rules.text)


@dataclass(frozen=True, kw_only=True)
class Mqtt:
    url: str = option(rules.url("mqtt", "mqtts", "ws", "wss", "embedded"), "embedded://127.0.0.1:1883")
    username: str | None = option(rules.text, None)
    password: str | None = option(rules.credential, None)
    base_topic: str = option(rules.topic.then(lambda topic: rules.topic.convert(topic.rstrip("/"))), "heartbeat2mqtt")
    commands: str = option(rules.one_of("all", "control", "none"), "all")
    ca: Path | None = option(_PATH, None)
    cert: Path | None = option(_PATH, None)
    key: Path | None = option(_PATH, None)
    client_id: str | None = option(rules.matching(r"[ -~]{1,128}", "1 to 128 ASCII characters"), None)
    version: str = option(rules.one_of("3.1.1", "5"), "3.1.1")
    keepalive: timedelta = option(rules.interval, timedelta(seconds=30))

    def __post_init__(self) -> None:
        scheme, _, address = self.url.lower().partition("://")
        if self.embedded and not is_loopback(self.address[0]):
            raise vol.Invalid("the embedded broker listens only on loopback; for other hosts use Mosquitto", ["url"])
        if self.embedded and self.version == "5":
            raise vol.Invalid("the embedded broker speaks only 3.1.1", ["version"])
        if (self.ca or self.cert) and scheme not in ("mqtts", "wss"):
            raise vol.Invalid("must start with mqtts:// or wss:// for the certificates to be used", ["url"])
        if self.key and not self.cert:
            raise vol.Invalid("needs 'cert' beside it", ["key"])
        if self.password and not self.username and "@" not in address:
            raise vol.Invalid("needs 'username' beside it", ["password"])
        if self.keepalive > timedelta(hours=1):
            raise vol.Invalid("must be 1h or shorter", ["keepalive"])

    @property
    def address(self) -> tuple[str, int]:
        url = urlsplit(self.url)
        return url.hostname or "", url.port or _PORTS[url.scheme]

    @property
    def embedded(self) -> bool:
        return self.url.lower().startswith("embedded:")


@dataclass(frozen=True, kw_only=True)
class Allow:
    read: tuple[str, ...] = option(list_of(rules.topic_filter), ())
    publish: tuple[str, ...] = option(list_of(rules.topic_filter), ())
    entities: tuple[str, ...] = option(_NAMES, ())
    events: tuple[str, ...] = option(_NAMES, ())
    homeassistant: tuple[str, ...] = option(_NAMES, ())
    control: tuple[str, ...] = option(_NAMES, ())
    actions: tuple[str, ...] = option(_NAMES, ())
    web: tuple[str, ...] = option(WEB, ())
    exec: bool = option(rules.boolean, False)
    self_edit: bool = option(rules.boolean, False)


@dataclass(frozen=True, kw_only=True)
class Notify:
    quiet_hours: Window | None = option(rules.hours, None)
    wrap: bool = option(rules.boolean, False)
    failure_after: int = option(rules.integer(1), 2)
    blind_after: timedelta = option(rules.interval, timedelta(minutes=2))


@dataclass(frozen=True, kw_only=True)
class WatchdogSettings:
    url: str = option(rules.url("http", "https").then(rules.Credential))
    every: timedelta = option(rules.interval, timedelta(seconds=30))


@dataclass(frozen=True, kw_only=True)
class SuggestionSettings:
    checklist: bool | None = option(rules.boolean, None)


_LOCATION = section(Location, latitude=rules.number(-90, 90), longitude=rules.number(-180, 180))


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Once loaded, its paths are absolute and its zone is the host's unless one was given."""

    timezone: tzinfo = option(rules.zone, UTC)
    language: str | None = option(rules.one_of(*LANGUAGES), None)
    location: Location | None = option(_LOCATION, None)
    data_dir: Path = option(_PATH, Path("data"))
    jobs_dir: Path = option(_PATH, Path("jobs.d"))
    checks_dir: Path = option(_PATH, Path("checks.d"))
    scripts_dir: Path = option(_PATH, Path("scripts"))
    workspace: Path = option(_PATH, Path("workspace"))
    script_timeout: timedelta = option(rules.interval, timedelta(seconds=120))
    concurrency: int = option(rules.integer(1, 256), 8)
    mqtt: Mqtt = option(section(Mqtt), Mqtt())
    models: dict[str, Model] = option(named(section(Model), max_items=50), {})
    budget: Budget = option(section(Budget), Budget())
    allow: Allow = option(section(Allow), Allow())
    notify: Notify = option(section(Notify), Notify())
    watchdog: WatchdogSettings | None = option(section(WatchdogSettings), None)
    history: HistorySettings = option(HISTORY, HistorySettings())
    channels: dict[str, Channel] = option(named(CHANNEL_SETTINGS, CHANNEL, max_items=100), {})
    people: dict[str, Person] = option(PEOPLE, {})
    homeassistant: HomeAssistantSettings = option(section(HomeAssistantSettings), HomeAssistantSettings())
    devices: DeviceSettings = option(section(DeviceSettings), DeviceSettings())
    suggestions: SuggestionSettings = option(section(SuggestionSettings), SuggestionSettings())
    temperature_unit: TemperatureUnit = option(TEMPERATURE_UNIT, "°C")
    mcp: dict[str, McpServer] = option(named(section(McpServer), rules.identifier, max_items=50), {})
    search: Search | None = option(section(Search), None)
    web: WebSettings | None = option(section(WebSettings), None)
    checkins: CheckinSettings | None = option(section(CheckinSettings), None)

    jobs: dict[str, Job] = field(default_factory=dict)
    """Those of config.yaml, the built-in ones among them. They are read last, since they rest on the rest."""
    path: Path = Path("config.yaml")
    files: dict[Path, Stamp] = field(default_factory=dict)
    """config.yaml and all that it draws in, as they were when they were read."""
    secrets: frozenset[str] = field(default=frozenset(), repr=False)
