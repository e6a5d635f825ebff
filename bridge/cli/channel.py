"""`channel …`"""

import click

from bridge.cli.client import answer
from bridge.cli.output import JsonGroup, brief, print_table, short_time

channel = JsonGroup("channel")


@channel.command("list")
def list_channels() -> None:
    """Show each channel, and whether it works."""
    data = answer("channel/list")
    rows = [
        (each["name"], each["kind"], short_time(each["last_delivered"]), each["waiting"], brief(each["error"]))
        for each in data["channels"]
    ]
    print_table(("Name", "Kind", "Last delivered", "Waiting", "Error"), rows)


@channel.command("history")
@click.option("--since", metavar="DURATION", help="How far back. Default: 7d.")
@click.option("--undelivered", is_flag=True, help="Show only those that wait or were given up.")
def history(since: str | None, undelivered: bool) -> None:
    """Show the latest notifications, and how far each got."""
    data = answer("notification/list", {"since": since, "undelivered": undelivered})
    rows = [
        (short_time(each["time"]), each["channel"], each["status"], brief(each["message"], 60))
        for each in data["notifications"]
    ]
    print_table(("Time", "Channel", "Status", "Message"), rows)
