"""Turns check-ins on in the owner's files."""

import secrets
from pathlib import Path

from bridge.config.document import read_yaml
from bridge.config.mistakes import ConfigError, Mistake
from bridge.setup.answers import SECRETS_FILE
from bridge.setup.files import read_secrets
from bridge.util.files import write_atomically

_SECRET = "checkin_key"


def turn_on(config: Path, host: str, port: int) -> None:
    """Appends the section, and a new key unless secrets.yaml has one. Raises ConfigError, and then changes nothing."""
    section = f"checkins:\n  key: !secret {_SECRET}\n  host: '{host}'\n  port: {port}\n"
    text = f"{config.read_bytes().decode('utf-8')}\n{section}"
    try:
        read_yaml(text, config.name, tags=lambda _, name: name)
    except ConfigError:
        raise ConfigError(
            [Mistake(f"cannot be added to as it is written; add this:\n{section}", str(config))]
        ) from None
    known, names = read_secrets(config)
    if _SECRET not in names:  # It goes first, so that a running bridge never reads a config that lacks it.
        line = f"{_SECRET}: '{secrets.token_hex(16)}'\n"
        write_atomically((config.parent / SECRETS_FILE).resolve(), known + line, mode=0o600)
    write_atomically(config.resolve(), text)
