"""The command line. A command's module is imported only when it runs, so that the quick ones stay quick."""

import gc
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import click

from bridge import __version__
from bridge.cli.output import printable
from bridge.config.mistakes import BadConfig, ConfigError
from cron.errors import CodedError

# Where each command is, and its summary, so that `--help` imports none of them.
_COMMANDS = {
    "run": ("run:run", "Run the bridge."),
    "init": ("init:init", "Set up a new installation, with a few questions. Nothing is overwritten."),
    "check": ("check:check", "Look for mistakes in your files. Or add, change and remove a check."),
    "doctor": ("doctor:doctor", "Try the broker, each model, Home Assistant and the channels."),
    "next": ("slots:next_slots", "Show when a schedule would run."),
    "job": ("job:job", "List, add, change and control jobs."),
    "alert": ("alert:alert", "List the heartbeat's checks, and acknowledge or snooze their alerts."),
    "values": ("explain:values", "Show the values that checks and jobs see, and why any is missing."),
    "why": ("explain:why", "Explain a check: its values, its rule, its timers, and what holds it back."),
    "backtest": ("backtest:backtest", "Replay checks over past readings, and show what they would have told."),
    "device": ("device:device", "List the devices and what no check covers, correct a type, or forget a device."),
    "channel": ("channel:channel", "List the channels and whether they work, or the latest notifications."),
    "checkin": ("checkin:checkin", "Have a job elsewhere check in, and list those that do."),
    "suggestion": ("suggestion:suggestion", "List the suggested checks, and accept or dismiss them."),
    "recipe": ("suggestion:recipe", "List the recipes, or fill one in to make a suggestion."),
    "watch": ("activity:watch", "Show results, decisions and notifications as they happen."),
    "chat": ("chat:chat", "Talk to the agent: once with TEXT, or else line by line from standard input."),
    "import": ("importing:import_jobs", "Bring in the jobs and the workspace of another tool."),
    "health": ("health:health", "List the bridge's problems. Exit with 0 if it answers."),
}
_LONG_RUNNING = ("run", "init", "doctor", "backtest", "watch", "chat", "import")


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.UsageError:  # it quotes only what was typed
            raise
        except click.ClickException as error:  # it may quote a file, a device or a server
            message = error.message
        except ConfigError as error:
            heading = ["the config cannot be used."] if isinstance(error, BadConfig) else []
            message = "\n  ".join([*heading, *map(str, error.mistakes)])
        except CodedError as error:
            message = str(error)
        raise click.ClickException(printable(message))

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in _COMMANDS.items()])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        if cmd_name not in _LONG_RUNNING:
            # These are mostly imports, and collecting garbage during them and at the exit adds a sixth to their time.
            gc.disable()
            ctx.call_on_close(gc.enable)
            ctx.call_on_close(gc.freeze)
        place, summary = _COMMANDS[cmd_name]
        command: click.Command = resolve_name(f"bridge.cli.{place}")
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
