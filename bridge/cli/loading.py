"""The config, for the commands that cannot do without it."""

from pathlib import Path

import click

from bridge.config.last_good import load_or_last_good
from bridge.config.load import Config, load_config
from bridge.config.mistakes import ConfigError, Mistake


def load_or_exit(path: Path) -> Config:
    try:
        return load_config(path)
    except ConfigError as error:
        raise unusable_config(error) from None


def load_or_last_good_or_exit(path: Path) -> tuple[Config, list[Mistake]]:
    try:
        return load_or_last_good(path)
    except ConfigError as error:
        raise unusable_config(error) from None


def unusable_config(error: ConfigError) -> click.ClickException:
    return click.ClickException("\n  ".join(["the config cannot be used.", *map(str, error.mistakes)]))
