"""`channel …`"""

from pathlib import Path

import click

from bridge.cli.client import ask
from bridge.cli.output import brief, json_option, print_json, print_table, short_time


@click.group("channel")
def command() -> None:
    pass


@command.command("list")
@json_option
@click.pass_obj
def list_channels(path: Path, as_json: bool) -> None:
    """Show each channel, and whether it works."""
    data = ask(path, "channel/list")
    if as_json:
        print_json(data)
        return
    rows = [
        (each["name"], each["kind"], short_time(each["last_delivered"]), each["waiting"], brief(each["error"]))
        for each in data["channels"]
    ]
    print_table(("Name", "Kind", "Last delivered", "Waiting", "Error"), rows)


@command.command("history")
@click.option("--since", metavar="DURATION", help="How far back. Default: 7d.")
@click.option("--undelivered", is_flag=True, help="Show only those that wait or were given up.")
@json_option
@click.pass_obj
def history(path: Path, since: str | None, undelivered: bool, as_json: bool) -> None:
    """Show the latest notifications, and how far each got."""
    data = ask(path, "notification/list", {"since": since, "undelivered": undelivered})
    if as_json:
        print_json(data)
        return
    rows = [
        (short_time(each["time"]), each["channel"], each["status"], brief(each["message"], 60))
        for each in data["notifications"]
    ]
    print_table(("Time", "Channel", "Status", "Message"), rows)
