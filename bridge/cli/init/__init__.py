"""`init`"""

import shlex
import shutil
import sys
from pathlib import Path
from typing import Any

import click

from bridge.cli.output import echo
from bridge.setup.files import is_owners_config, write_starter

_OWN_CONFIG = "To watch your devices from it, see docs/devices.md. For a new set-up, name an empty folder: init DIR"


@click.command("init")
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(file_okay=False, path_type=Path))
@click.option("--broker", metavar="URL", help="The MQTT broker. Alone, it is only named in a starter config.")
@click.option("--username", help="For the broker.")
@click.option("--password", envvar="HEARTBEAT2MQTT_INIT_PASSWORD", show_envvar=True, help="For the broker.")
@click.option("--zigbee2mqtt", metavar="TOPIC", help="Zigbee2MQTT's base topic.")
@click.option("--homeassistant", metavar="URL", help="Home Assistant's address.")
@click.option("--token", envvar="HEARTBEAT2MQTT_INIT_TOKEN", show_envvar=True, help="For Home Assistant.")
@click.option("--ntfy", metavar="URL", help="Send messages to this ntfy topic.")
@click.option("--phones", is_flag=True, help="Send messages to the phones that have Home Assistant's app.")
@click.option("--notify", metavar="URL", help="Send messages to this Apprise URL.")
@click.option("--webhook", metavar="URL", help="Send messages to this webhook.")
@click.option("--fahrenheit", is_flag=True, help="Use °F, whatever Home Assistant uses.")
@click.option("--accept-essentials", is_flag=True, help="Put the essential checks in service.")
@click.option("--test-alarm", is_flag=True, help="End with a test alarm, and wait two minutes for its acknowledgement.")
@click.option("--drill", is_flag=True, help="Add a monthly test alarm.")
@click.pass_obj
def init(path: Path, /, folder: Path | None, broker: str | None, **flags: Any) -> None:
    """Set up a new installation. In a terminal it asks; with flags it does not. Nothing is overwritten.

    With neither a terminal nor flags beside --broker, it writes a starter config.
    """
    config = folder / "config.yaml" if folder else path
    in_terminal = sys.stdin.isatty() and sys.stdout.isatty()
    try:
        has_flags, has_config = any(flags.values()), is_owners_config(config)
        if has_flags and has_config:
            raise click.ClickException(f"{config} is kept as it is, so nothing was set up. {_OWN_CONFIG}")
        if has_flags or (in_terminal and not broker and not has_config):
            from bridge.cli.init.guided import set_up  # most of the bridge, which the starter does without

            if set_up(config, broker, flags):
                echo("It is running already, and takes up the new config by itself.")
                return
        else:
            for line in write_starter(config, broker):
                echo(line)
            if in_terminal and has_config:
                echo(f"\nThere is already a config. {_OWN_CONFIG}")
    except OSError as error:
        raise click.ClickException(f"{error.filename or config} cannot be written: {error.strerror}") from None
    flag = "" if config.absolute() == Path.cwd() / "config.yaml" else f" --config {shlex.quote(str(config))}"
    echo(f"\nNext: {_program()}{flag} run")


def _program() -> str:
    """Returns how to call this program, which in a checkout is not on the PATH."""
    is_hidden = sys.argv[0].endswith("heartbeat2mqtt") and not shutil.which("heartbeat2mqtt")
    return shlex.quote(sys.argv[0]) if is_hidden else "heartbeat2mqtt"
