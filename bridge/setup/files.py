"""Writes the files of a new installation, and adds to them. Nothing that the owner wrote is replaced."""

import json
import re
import shutil
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from secrets import token_hex

from bridge.config.document import read_yaml
from bridge.config.mistakes import ConfigError, Mistake
from bridge.setup.answers import EMBEDDED_BROKER, SECRETS_FILE, Answers, config_text
from bridge.util.files import write_atomically

_STARTER = Path(__file__).parent.parent / "starter"
_CONFIG = _STARTER / "config.yaml"
_CHECKIN_KEY = "checkin_key"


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
