"""`values`"""

from pathlib import Path

import click

from bridge.cli.client import ask
from bridge.cli.output import json_option, print_json
from bridge.cli.paragraphs import say, say_values


@click.command("values")
@click.argument("check_id", metavar="[ID]", required=False)
@json_option
@click.pass_obj
def command(path: Path, check_id: str | None, as_json: bool) -> None:
    data = ask(path, "value/list", {"id": check_id})
    if as_json:
        print_json(data)
        return
    for warning in data["warnings"]:
        say(warning)
    lists = data["values"], data["left_out"]
    for owner in dict.fromkeys(each["check"] for listed in lists for each in listed):
        say(owner)
        say_values(*([each for each in listed if each["check"] == owner] for listed in lists))
    if not data["values"]:
        say(f"{check_id} watches nothing." if check_id else "No check or job watches a value.")
    if data["truncated"]:
        say("There are more. Name one check to see its values alone.")
