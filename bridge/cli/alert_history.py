"""`alert history`"""

from pathlib import Path

import click

from bridge.cli.client import ask
from bridge.cli.output import json_option, print_json, short_time
from bridge.cli.paragraphs import say, say_event


@click.command("history")
@click.argument("check_id", metavar="[CHECK]", required=False)
@click.option("--since", metavar="DURATION", help="How far back. Default: 7d.")
@click.option("--limit", type=int, metavar="COUNT", help="The most events to show. Default: 1000.")
@json_option
@click.pass_obj
def history(path: Path, check_id: str | None, since: str | None, limit: int | None, as_json: bool) -> None:
    """Show what has happened to alerts, newest first."""
    data = ask(path, "alert/history", {"id": check_id, "since": since, "limit": limit})
    if as_json:
        print_json(data)
        return
    for event in data["events"]:
        say_event(event, with_check=True)
    if not data["events"]:
        say(f"Nothing has happened to an alert since {short_time(data['since'])}. --since looks further back.")
    if data["truncated"]:
        say("Older events are left out." + ("" if check_id else " Name one check to see more of its own."))
