"""The sections of config.yaml."""

import re
from dataclasses import dataclass, field
from datetime import UTC, timedelta, tzinfo
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

import voluptuous as vol

from bridge.config import rules
from bridge.config.agent import WEB, McpServer, Search
from bridge.config.channels import CHANNEL, CHANNEL_SETTINGS, DELIVER, Channel
from bridge.config.homeassistant import HomeAssistantSettings
from bridge.config.job import Job
from bridge.config.models import Budget, Model
from bridge.config.rules import Rule
from bridge.config.sections import list_of, named, option, section, text_or
from bridge.util.catalogues import LANGUAGES
from bridge.util.files import Stamp
from cron.duration import format_duration
from cron.schedule import Location
from cron.window import Window
from heartbeat.devices.conversion import TemperatureUnit

_PATH = rules.path.then(Path)
_PORTS = {"mqtt": 1883, "embedded": 1883, "mqtts": 8883, "ws": 80, "wss": 443}
_NAMES = list_of(rules.text)


@dataclass(frozen=True, kw_only=True)
class Mqtt:
    url: str = option(rules.url("mqtt", "mqtts", "ws", "wss", "embedded"), "embedded://127.0.0.1:1883")
    username: str | None = option(rules.text, None)
    password: str | None = option(rules.credential, None)
    base_topic: str = option(rules.base_topic, "heartbeat2mqtt")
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


def _base_topics(topics: tuple[str, ...]) -> tuple[str, ...]:
    for topic in topics:
        if topic.lower() in ("true", "false", "yes", "no", "on", "off"):
            raise ValueError("must be Zigbee2MQTT's base topic, such as zigbee2mqtt; leave it out to turn it off")
    return tuple(dict.fromkeys(topics))


def _temperature_unit(text: str) -> str:
    letter = text.strip().removeprefix("°").upper()
    if letter not in ("C", "F", "CELSIUS", "FAHRENHEIT"):
        raise ValueError("must be °C or °F")
    return f"°{letter[0]}"


TEMPERATURE_UNIT = rules.text.then(_temperature_unit)


@dataclass(frozen=True, kw_only=True)
class DeviceSettings:
    zigbee2mqtt: tuple[str, ...] = option(list_of(rules.base_topic, max_items=20).then(_base_topics), ())
    homeassistant: bool = option(rules.boolean, False)
    keep_alarms: bool = option(rules.boolean, True)

    @property
    def enabled(self) -> bool:
        return bool(self.zigbee2mqtt or self.homeassistant)


GROUPS = ("all", "home", "away")
MAX_PEOPLE = 20


def _person_name(name: str) -> str:
    if name in GROUPS:
        raise ValueError(f"'people:{name}' has a meaning of its own; give the person another name")
    return name


def _places(targets: tuple[str, ...]) -> tuple[str, ...]:
    if not targets or any(each.partition(":")[0] in ("people", "origin", "last", "none") for each in targets):
        raise ValueError("must name channels, as in default:pixel_9")
    return targets


@dataclass(frozen=True, kw_only=True)
class Person:
    deliver: tuple[str, ...] = option(DELIVER.then(_places))
    person: str | None = option(
        rules.matching(r"(?:person|device_tracker)\.[a-z0-9_]{1,190}", "an entity such as person.partner"), None
    )


PEOPLE = named(section(Person), CHANNEL.then(_person_name), max_items=MAX_PEOPLE)


_BYTES = {"kb": 10**3, "mb": 10**6, "gb": 10**9, "kib": 2**10, "mib": 2**20, "gib": 2**30}
_MIN_SIZE_BYTES = 10**6


def _size(words: str) -> int:
    found = re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]{1,9})?) ?([kmg])(i?)b?", words.strip().lower())
    if not found:
        raise ValueError(f"'{words[:80]}' is not a size such as 200MB or 1.5GB")
    number, prefix, binary = found.groups()
    size = int(float(number) * _BYTES[f"{prefix}{binary}b"])
    if size < _MIN_SIZE_BYTES:
        raise ValueError("must be 1MB or more; to record nothing, write `history: false`")
    return size


@dataclass(frozen=True, kw_only=True)
class HistorySettings:
    keep: timedelta = option(rules.interval, timedelta(days=30))
    max_size: int = option(rules.text.then(_size), 200 * 10**6)
    enabled: bool = True

    def shortfall(self, required: timedelta) -> str | None:
        """Says why a function over time that cannot do with less than this span would never have a value."""
        if not self.enabled:
            return "it looks at the past, but `history` is off"
        if required > self.keep:
            return f"it looks back {format_duration(required)}, but `history.keep` is {format_duration(self.keep)}"
        return None


def _switch(value: object) -> HistorySettings:
    try:
        return HistorySettings(enabled=rules.to_boolean(value))
    except ValueError:
        raise ValueError("must be false, or a mapping such as {keep: 30d, max_size: 200MB}") from None


HISTORY = text_or(section(HistorySettings), Rule(_switch, rules.boolean.json_schema))


SUPERVISOR_VARIABLE = "HEARTBEAT2MQTT_SUPERVISOR"
"""The Home Assistant app sets it to the Supervisor's address."""

_HOST_NAME = rules.text.then(str.lower).then(rules.matching(r"[a-z0-9_.-]{1,253}", "a host name, with no port").convert)


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def _own_address(words: str) -> str:
    host = words.strip().lower()
    try:
        return host if host == "localhost" else str(ip_address(host))
    except ValueError:
        raise ValueError(
            f"'{words[:80]}' is not an address of this machine, such as 127.0.0.1, or 0.0.0.0 for all of them"
        ) from None


OWN_ADDRESS = rules.text.then(_own_address)


@dataclass(frozen=True, kw_only=True)
class WebSettings:
    host: str = option(OWN_ADDRESS, "127.0.0.1")
    port: int = option(rules.integer(1, 65535), 8099)
    password: str | None = option(rules.credential, None)
    allowed_hosts: tuple[str, ...] = option(list_of(_HOST_NAME, max_items=20), ())

    def __post_init__(self) -> None:
        if self.password is None and (self.allowed_hosts or not is_loopback(self.host)):
            key = "allowed_hosts" if is_loopback(self.host) else "host"
            raise vol.Invalid("needs 'password' beside it, since the page can silence an alarm", [key])


def _checkin_key(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{8,128}", text):
        raise ValueError("must be 8 to 128 letters, digits, hyphens and underscores, since it is part of an address")
    return rules.Credential(text)


@dataclass(frozen=True, kw_only=True)
class CheckinSettings:
    key: str = option(rules.text.then(_checkin_key))
    host: str = option(OWN_ADDRESS, "127.0.0.1")
    port: int = option(rules.integer(1, 65535), 8098)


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
