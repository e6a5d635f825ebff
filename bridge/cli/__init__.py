"""The command line. Each command imports what it needs when it runs, so that the quick ones stay quick."""

import atexit
import gc
import importlib
from pathlib import Path

import click

from bridge import __version__

_MODULES = {
    "run": "run",
    "init": "init",
    "check": "check",
    "doctor": "doctor",
    "next": "slots",
    "job": "job",
    "alert": "alert",
    "watch": "watch",
    "chat": "chat",
    "import": "importing",
    "health": "health",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        command: click.Command = importlib.import_module(f"bridge.cli.{_MODULES[cmd_name]}").command
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--config",
    type=click.Path(path_type=Path),
    envvar="HEARTBEAT2MQTT_CONFIG",
    default="config.yaml",
    help="The config file. Default: $HEARTBEAT2MQTT_CONFIG, then ./config.yaml.",
)
@click.version_option(__version__, prog_name="heartbeat2mqtt")
@click.pass_context
def main(context: click.Context, config: Path) -> None:
    """Runs jobs and HEARTBEAT.md checks on time, and publishes each result and decision to MQTT."""
    if context.invoked_subcommand in ("job", "next"):
        # These are mostly imports, and collecting garbage during them and at the exit adds a sixth to their time.
        gc.disable()
        atexit.register(gc.freeze)
    context.obj = (config / "config.yaml" if config.is_dir() else config).absolute()
