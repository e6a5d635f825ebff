"""`why`"""

from pathlib import Path

import click

from bridge.cli.client import Data, ask
from bridge.cli.output import json_option, print_json, short_time
from bridge.cli.paragraphs import say, say_event, say_values

_TRUTHS = {True: "true", False: "false", None: "missing"}
_STATUSES = {"ok": "ok", "alert": "in alert", "unknown": "unknown"}


@click.command("why")
@click.argument("check_id", metavar="ID")
@click.option("--at", metavar="TIME", help="A past time, such as '2027-01-15 09:00', '03:10' or '2h ago'.")
@click.option("--key", help="One device of a check with for_each.")
@json_option
@click.pass_obj
def command(path: Path, check_id: str, at: str | None, key: str | None, as_json: bool) -> None:
    data = ask(path, "check/explain", {"id": check_id, "at": at, "key": key})
    if as_json:
        print_json(data)
        return
    status = _STATUSES[data["status"]]
    then = short_time(data["at"])
    say(f"At {then}, by a replay, {data['name']} was {status}." if at else f"{data['name']} is {status}.")
    for warning in data["warnings"]:
        say(warning)
    _say_holds(data["holds"], 0)
    for name, source in data["rules"].items():
        say(f"{name}: {source}", 2, 4)
    for each in data["keys"]:
        _say_key(each)
    if data["more_keys"]:
        say()
        say(f"There are {data['more_keys']} more. --key shows any of them.")
    if data["values"]:
        say()
        say("Values")
        say_values(data["values"], data["left_out"])
    say()
    say(("What really happened before then" if at else "Lately") + ("" if data["events"] else ": no alert."))
    for event in data["events"]:
        say_event(event, with_check=False, indent=2)


def _say_key(key: Data) -> None:
    say()
    say(f"{key['device'] or key['key']}: {key['summary']}" if key["key"] else key["summary"], hanging=4)
    if key["alert_since"]:
        say(f"It opened at {short_time(key['alert_since'])}.", 2)
    for part in key["parts"]:
        rule = "" if part["rule"] == "when" else f"{part['rule']}: "
        say(f"{_TRUTHS[part['holds']]:8} {rule}{part['source']}", 2, 9)
        for call, value in part["calls"].items():
            say(f"{call} is {value}", 11, 2)
        if part["cause"] and part["cause"] not in key["summary"]:
            say(part["cause"], 11, 2)
    for timer in key["timers"]:
        span = f"since {short_time(timer['since'])}, and ends at {short_time(timer['until'])}"
        say(f"Its `{timer['kind']}` timer runs {span}.", 2, 2)
    _say_holds(key["holds"], 2)


def _say_holds(holds: list[Data], indent: int) -> None:
    for hold in holds:
        until = f" That ends at {short_time(hold['until'])}." if hold["until"] else ""
        say(f"Held back: {hold['message']}{until}", indent, 2)
