"""The options that give the keys of a job or a check."""

from collections.abc import Callable, Mapping

import click

from bridge.cli.client import Data
from bridge.config import rules
from bridge.config.document import read_yaml

_Command = Callable[..., None]


def key_options(flags: Mapping[str, str], example: str) -> Callable[[_Command], _Command]:
    """Adds an option for each of `flags`, and --set for the rest."""

    def decorate(function: _Command) -> _Command:
        help_text = f"Any other key, with its value in YAML, such as {example}. An empty value removes the key."
        function = click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", help=help_text)(function)
        for key, text in reversed(list(flags.items())):
            function = click.option(f"--{key}", help=text)(function)
        return function

    return decorate


def keys_given(settings: tuple[str, ...], flags: dict[str, str | None]) -> Data:
    body: Data = {key: value for key, value in flags.items() if value is not None}
    for setting in settings:
        key, equals, value = setting.partition("=")
        if not equals:
            raise click.UsageError(f"--set takes KEY=VALUE, not '{setting}'")
        parsed = read_yaml(value, f"--set {key}")
        if key.strip() == "id":
            raise click.UsageError("--set cannot give the id.")
        if isinstance(parsed, dict):  # as in a file, numbers are numbers only inside a payload or data
            parsed = {name: item if isinstance(item, str) else rules.data(item) for name, item in parsed.items()}
        body[key.strip()] = parsed
    return body
