"""`next`"""

from datetime import UTC, datetime
from pathlib import Path

import click

from bridge.cli.output import JsonCommand, echo, exit_if_json, print_table
from bridge.config import rules
from bridge.config.load import Config, host_zone, load_config
from bridge.config.mistakes import ConfigError
from cron.clock import iso
from cron.duration import format_duration
from cron.job import Timing
from cron.schedule import AfterJob, Manual, Once, coming_slots
from cron.syntax import moment_from_now, parse_moment, parse_schedule


@click.command("next", cls=JsonCommand)
@click.argument("schedule")
@click.option("--timezone", "zone_name", metavar="ZONE", help="Default: the config's, else the host's.")
@click.option("--from", "start", metavar="TIME", help="Default: now.")
@click.option("--count", type=click.IntRange(1, 10_000), default=5, show_default=True)
@click.pass_obj
def next_slots(path: Path, schedule: str, zone_name: str | None, start: str | None, count: int) -> None:
    config: Config | None = None
    try:
        if path.exists() and (zone_name is None or schedule.lower().strip().startswith("sun")):
            config = load_config(path)
    except ConfigError:
        echo(f"{path.name} has mistakes, so its zone and location are not used.", err=True)
    try:
        zone = rules.zone.convert(zone_name) if zone_name else config.timezone if config else host_zone()
        after = parse_moment(start, zone) if start else datetime.now(UTC).replace(microsecond=0)
        once = moment_from_now(schedule, zone, after)
        parsed = Once(once) if once else parse_schedule(schedule, zone, config.location if config else None)
    except ValueError as error:
        raise click.ClickException(str(error)) from None
    timing = Timing(parsed, zone)
    slots = coming_slots(timing.slots(after), after, 1 if timing.is_chore else count)
    exit_if_json([iso(slot, zone) for slot in slots])
    if slots:
        local = (slot.astimezone(zone) for slot in slots)
        waits = (format_duration(slot - after) for slot in slots)
        rows = [(f"{slot:%a} {slot.isoformat(' ', 'seconds')}", wait) for slot, wait in zip(local, waits, strict=True)]
        print_table([f"Time in {zone}", "Wait"], rows)
    elif isinstance(parsed, AfterJob):
        echo(f"This runs whenever a run of the job {parsed.job} has ended ok.")
    elif isinstance(parsed, Manual):
        echo("A manual job runs only when a request, a button or an escalation asks for it.")
    else:
        echo("This schedule will not run again.")
