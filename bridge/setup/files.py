"""Writes a new installation's files from the owner's answers, and adds to them. Nothing of the owner's is replaced."""

import json
import math
import re
import shutil
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from secrets import token_hex

import yaml

from bridge.config.document import read_yaml
from bridge.config.load import Config, load_config
from bridge.config.mistakes import ConfigError, Mistake
from bridge.config.settings import WebSettings
from bridge.config.tags import Sources
from bridge.homeassistant.home_facts import HomeFacts
from bridge.util.files import write_atomically

EMBEDDED_BROKER = "embedded://127.0.0.1:1883"
SECRETS_FILE = "secrets.yaml"
_NO_PLACE = "# timezone: Europe/Berlin          # default: the host's\n# language: de\n"
_STARTER = Path(__file__).parent.parent / "starter"
_CONFIG = _STARTER / "config.yaml"
_CHECKIN_KEY = "checkin_key"


@dataclass(frozen=True, slots=True)
class DefaultChannel:
    """The channel `default`."""

    key: str
    """The key that says how it delivers, such as `url`."""
    address: str = field(repr=False)
    to: str | None = None


PHONES = DefaultChannel("phones", "all")


@dataclass(frozen=True, slots=True)
class Answers:
    broker: str = field(repr=False)
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    zigbee2mqtt: str | None = None
    homeassistant: str | None = None
    token: str | None = field(default=None, repr=False)
    destination: DefaultChannel | None = None
    temperature_unit: str = "C"
    keep_alarms: bool = True
    home: HomeFacts | None = None

    @property
    def is_embedded(self) -> bool:
        return self.broker.lower().startswith("embedded:")


def with_scheme(address: str, scheme: str) -> str:
    """Makes a URL of a host, or a host and a port, as people type them."""
    address = address.strip()
    return address if "://" in address else f"{scheme}://{address}"


def ntfy_destination(topic_address: str) -> DefaultChannel:
    """Makes the channel from the address that ntfy's app shows, such as ntfy.sh/my-topic."""
    scheme, _, rest = with_scheme(topic_address, "https").partition("://")
    server, _, topic = rest.partition("/")
    if scheme.lower() not in ("http", "https", "ntfy", "ntfys") or not server or not topic.strip("/"):
        raise ConfigError([Mistake("give the server and the topic, as in https://ntfy.sh/my-topic")])
    secure = "s" if scheme.lower().endswith("s") else ""
    # Without a mode, Apprise takes some names of servers for a topic on ntfy.sh.
    mode = "" if server.lower() == "ntfy.sh" else f"{'&' if '?' in topic else '?'}mode=private"
    return DefaultChannel("url", f"ntfy{secure}://{rest.rstrip('/')}{mode}")


def config_of(answers: Answers, path: Path) -> Config:
    """Returns the config as it would be read from the files. Raises ConfigError."""
    text, secrets = config_text(answers, ())
    return load_config(path, Sources({path.name: text, SECRETS_FILE: secrets}))


def config_text(answers: Answers, taken_secrets: Collection[str]) -> tuple[str, str]:
    """Returns config.yaml, and the lines to add to secrets.yaml."""
    secrets = _Secrets(taken_secrets)
    place = answers.home.place_lines() if answers.home else _NO_PLACE
    sections = [
        "# Save this file, and the change takes effect. `heartbeat2mqtt check` finds mistakes.\n"
        "# Every key is described in docs/configuration.md. The checks that you accept are in checks.d.\n",
        f"{place}temperature_unit: {_quoted(answers.temperature_unit)}\n",
        _broker(answers, secrets),
        _homeassistant(answers, secrets),
        _devices(answers),
        _channel(answers.destination, secrets),
        answers.home.people_section() if answers.home and answers.destination == PHONES else "",
        f"# The page, for a browser on this machine.\nweb:\n  host: {WebSettings.host}\n  port: {WebSettings.port}\n",
        "# Goes through workspace/HEARTBEAT.md. Checks with a rule do not wait for it.\nheartbeat:\n  every: 30m\n",
    ]
    return "\n".join(filter(None, sections)), secrets.text


class _Secrets:
    def __init__(self, taken: Collection[str]) -> None:
        self._taken = taken
        self.text = ""

    def tag_for(self, name: str, value: str) -> str:
        names = (name if number == 1 else f"{name}_{number}" for number in count(1))
        free = next(each for each in names if each not in self._taken)
        self.text += f"{free}: {_quoted(value)}\n"
        return f"!secret {free}"


def _quoted(text: str) -> str:
    """Writes a text as YAML in which no character has a meaning."""
    return yaml.safe_dump(text, default_style='"', allow_unicode=True, width=math.inf).strip()


def _address(name: str, url: str, secrets: _Secrets) -> str:
    return secrets.tag_for(name, url) if "@" in url else _quoted(url)


def _broker(answers: Answers, secrets: _Secrets) -> str:
    text = f"mqtt:\n  url: {_address('mqtt_url', answers.broker, secrets)}\n"
    if answers.username:
        text += f"  username: {_quoted(answers.username)}\n"
    if answers.password:
        text += f"  password: {secrets.tag_for('mqtt_password', answers.password)}\n"
    return text


def _homeassistant(answers: Answers, secrets: _Secrets) -> str:
    if not answers.homeassistant:
        return ""
    url = _address("homeassistant_url", answers.homeassistant, secrets)
    return f"homeassistant:\n  url: {url}\n  token: {secrets.tag_for('homeassistant_token', answers.token or '')}\n"


def _devices(answers: Answers) -> str:
    lines = f"  zigbee2mqtt: {_quoted(answers.zigbee2mqtt)}\n" if answers.zigbee2mqtt else ""
    if answers.zigbee2mqtt:
        note = "has Zigbee2MQTT send each safety device at QoS 1 and retained"
        lines += f"  keep_alarms: {str(answers.keep_alarms).lower()}   # {note}\n"
    lines += "  homeassistant: true\n" if answers.homeassistant else ""
    return f"# Where the bridge learns of your devices.\ndevices:\n{lines}" if lines else ""


def _channel(destination: DefaultChannel | None, secrets: _Secrets) -> str:
    if destination is None:
        return ""
    is_secret = destination != PHONES
    address = secrets.tag_for(f"default_{destination.key}", destination.address) if is_secret else destination.address
    to = f"    to: {_quoted(destination.to)}\n" if destination.to else ""
    return f"# Where messages go.\nchannels:\n  default:\n    {destination.key}: {address}\n{to}"


def write_starter(config: Path, broker: str | None = None) -> Iterator[str]:
    """Yields a line about each file."""
    for source in sorted(file for file in _STARTER.rglob("*") if file.is_file()):
        target = config if source == _CONFIG else config.parent / source.relative_to(_STARTER)
        text = source.read_text(encoding="utf-8")
        yield _write_new(target, text.replace(EMBEDDED_BROKER, json.dumps(broker)) if broker else text)


def is_owners_config(path: Path) -> bool:
    """Says whether there is one that is more than the starter, which a checkout and the image bring along."""
    if not path.exists():
        return False
    before, _, after = _CONFIG.read_bytes().partition(EMBEDDED_BROKER.encode())
    return not re.fullmatch(re.escape(before) + rb"\S+" + re.escape(after), path.read_bytes())


def read_secrets(config: Path) -> tuple[str, set[str]]:
    """Returns the text of secrets.yaml and its names. Raises ConfigError if no line can be added to it."""
    path = config.parent / SECRETS_FILE
    try:
        text = path.read_bytes().decode("utf-8-sig") if path.exists() else ""
        text += "\n" if text and not text.endswith("\n") else ""
        return text, set(read_yaml(f"{text}added by init: a\n", SECRETS_FILE, tags=lambda _, name: name))
    except (ConfigError, UnicodeDecodeError):
        cure = "must be UTF-8 text with one 'name: value' on each line, so that more can be added"
        raise ConfigError([Mistake(cure, str(path))]) from None


def write_answers(config: Path, answers: Answers) -> Iterator[str]:
    """Writes the secrets first, so that a bridge which already runs never reads a config that lacks them."""
    known, names = read_secrets(config)
    text, secrets = config_text(answers, names)
    if is_owners_config(config):
        raise ConfigError([Mistake("was written meanwhile, and is kept", str(config))])
    if secrets:
        path = config.parent / SECRETS_FILE
        write_atomically(path.resolve(), known + secrets, mode=0o600)
        yield f"{'Added to' if known else 'Wrote'} {path}, which only you can read"
    if config.exists():
        names_for_copy = (config.with_name(f"{config.name}.starter{number or ''}") for number in count())
        copy = shutil.copy(config, next(each for each in names_for_copy if not each.exists()))
        yield f"Kept  the starter config as {copy}"
    write_atomically(config.resolve(), text)
    yield f"Wrote {config}"
    checklist = Path("workspace/HEARTBEAT.md")
    yield _write_new(config.parent / checklist, (_STARTER / checklist).read_text(encoding="utf-8"))


def _write_new(path: Path, text: str) -> str:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        return f"Kept  {path}"
    return f"Wrote {path}"


def turn_on_checkins(config: Path, host: str, port: int) -> None:
    """Appends the section, and a new key unless secrets.yaml has one. Raises ConfigError, and then changes nothing."""
    section = f"checkins:\n  key: !secret {_CHECKIN_KEY}\n  host: '{host}'\n  port: {port}\n"
    text = f"{config.read_bytes().decode('utf-8')}\n{section}"
    try:
        read_yaml(text, config.name, tags=lambda _, name: name)
    except ConfigError:
        raise ConfigError(
            [Mistake(f"cannot be added to as it is written; add this:\n{section}", str(config))]
        ) from None
    known, names = read_secrets(config)
    if _CHECKIN_KEY not in names:  # It goes first, so that a running bridge never reads a config that lacks it.
        line = f"{_CHECKIN_KEY}: '{token_hex(16)}'\n"
        write_atomically((config.parent / SECRETS_FILE).resolve(), known + line, mode=0o600)
    write_atomically(config.resolve(), text)
