"""`checkin …`"""

from datetime import timedelta
from pathlib import Path

import click

from bridge.cli.client import Data, answer, ask, ask_bridge
from bridge.cli.output import JsonGroup, brief, echo, exit_if_json, print_table, short_time
from bridge.config.mistakes import ConfigError
from bridge.config.sections import validate
from cron.duration import format_duration

_HEADERS = ("Name", "Status", "Expected", "Last heard", "Down after", "Said")

checkin = JsonGroup("checkin")


@checkin.command("add")
@click.argument("name")
@click.option("--schedule", help="Such as 'every 1h' or '0 3 * * *'. Without it, the period is learnt.")
@click.option("--grace", metavar="DURATION", help="How late it may be, and how long it may run.")
@click.option("--host", default="0.0.0.0", show_default=True, help="Where to listen, if check-ins are still off.")
@click.option("--port", type=click.IntRange(1, 65535), help="On which port, if they are still off. Default: 8098.")
@click.pass_obj
def add(path: Path, /, name: str, host: str, port: int | None, **options: str | None) -> None:
    """Turn check-ins on, add a check for NAME, and print the line for its job."""
    # `checkin list` does without these.
    from bridge.checkins.definition import addresses_of, check_for
    from bridge.config.load import load_config
    from bridge.config.settings import OWN_ADDRESS, CheckinSettings
    from bridge.config.watches import WATCH
    from bridge.setup.files import turn_on_checkins

    timing = {key: value for key, value in options.items() if value}
    was_on = load_config(path).checkins is not None
    is_known = any(each["name"] == name for each in ask(path, "checkin/list")["checkins"])
    if is_known and timing:
        raise click.ClickException(f"A check watches {name} already. To change its times, edit that check.")
    try:
        validate(WATCH, {"checkin": name, **timing})
        if not was_on:
            turn_on_checkins(path, validate(OWN_ADDRESS, host), port or CheckinSettings.port)
            list(ask_bridge(path, "config/reload", {}))
    except (ConfigError, OSError, UnicodeDecodeError) as error:
        raise click.ClickException(f"Nothing was added: {error}") from None
    if not is_known:
        ask(path, "check/add", check_for(name, **timing))
    settings = load_config(path).checkins
    assert settings
    addresses = addresses_of(settings, name)
    exit_if_json({"name": name, **addresses})
    if not was_on:
        echo(f"Check-ins are now on, at {settings.host}, port {settings.port}. Their key is in secrets.yaml.")
    echo(f"Put this line right after the job. The $? reports whether it failed.\n\n  {addresses['command']}\n")
    echo(f"For a Healthchecks client:  {addresses['healthchecks']}")
    echo(f"For an Uptime Kuma client:  {addresses['uptime_kuma']}")
    echo("If the job knows this machine by another name, as outside a container, use that name.")


@checkin.command("list")
def list_checkins() -> None:
    """Show each check-in, when it was last heard, and when it counts as down."""
    data = answer("checkin/list")
    if data["checkins"]:
        print_table(_HEADERS, map(_row, data["checkins"]))
    else:
        echo("There are no check-ins. Add one with 'heartbeat2mqtt checkin add NAME'.")


def _row(checkin: Data) -> tuple[object, ...]:
    learnt = checkin["learnt_period"]
    expected = f"every {format_duration(timedelta(minutes=round(learnt / 60)))} (learnt)" if learnt else "not learnt"
    status = checkin["status"] + (", down" if checkin["down"] else "")
    times = map(short_time, (checkin["heard"], checkin["deadline"]))
    return (checkin["name"], status, checkin["schedule"] or expected, *times, brief(checkin["body"], 40))
