"""The command line. A command's module is imported only when it runs, so that the quick ones stay quick."""

import atexit
import gc
import importlib
from pathlib import Path
from typing import Any

import click

from bridge import __version__
from bridge.cli.output import printable

# Each command's module, and its summary, so that `--help` imports none of them.
_COMMANDS = {
    "run": ("run", "Run the bridge."),
    "init": ("init", "Set up a new installation, with a few questions. Nothing is overwritten."),
    "check": ("check", "Look for mistakes in your files. Or add, change and remove a check."),
    "doctor": ("doctor", "Try the broker, each model, Home Assistant and the channels."),
    "next": ("slots", "Show when a schedule would run."),
    "job": ("job", "List, add, change and control jobs."),
    "alert": ("alert", "List the heartbeat's checks, and acknowledge or snooze their alerts."),
    "values": ("values", "Show the values that checks and jobs see, and why any is missing."),
    "why": ("why", "Explain a check: its values, its rule, its timers, and what holds it back."),
    "backtest": ("backtest", "Replay checks over past readings, and show what they would have told."),
    "device": ("device", "List the devices and what no check covers, correct a type, or forget a device."),
    "channel": ("channel", "List the channels and whether they work, or the latest notifications."),
    "checkin": ("checkin", "Have a job elsewhere check in, and list those that do."),
    "suggestion": ("suggestion", "List the suggested checks, and accept or dismiss them."),
    "recipe": ("recipe", "List the recipes, or fill one in to make a suggestion."),
    "watch": ("watch", "Show results, decisions and notifications as they happen."),
    "chat": ("chat", "Talk to the agent: once with TEXT, or else line by line from standard input."),
    "import": ("importing", "Bring in the jobs and the workspace of another tool."),
    "health": ("health", "List the bridge's problems. Exit with 0 if it answers."),
}


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.UsageError:  # it quotes only what was typed
            raise
        except click.ClickException as error:  # it may quote a file, a device or a server
            raise click.ClickException(printable(error.message)) from None

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in _COMMANDS.items()])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        if cmd_name in ("job", "next"):
            # These are mostly imports, and collecting garbage during them and at the exit adds a sixth to their time.
            gc.disable()
            atexit.register(gc.freeze)
        module, summary = _COMMANDS[cmd_name]
        command: click.Command = importlib.import_module(f"bridge.cli.{module}").command
        command.help = command.help or summary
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
    context.obj = (config / "config.yaml" if config.is_dir() else config).absolute()
