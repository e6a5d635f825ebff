"""`values` and `why`, which show what the checks see and what they make of it."""

import json
from datetime import timedelta

import click

from bridge.cli.client import Data, answer
from bridge.cli.output import JsonCommand, brief, say, short_time
from cron.duration import format_duration

_TRUTHS = {True: "true", False: "false", None: "missing"}
_STATUSES = {"ok": "ok", "alert": "in alert", "unknown": "unknown"}


@click.command("values", cls=JsonCommand)
@click.argument("check_id", metavar="[ID]", required=False)
def values(check_id: str | None) -> None:
    data = answer("value/list", {"id": check_id})
    for warning in data["warnings"]:
        say(warning)
    lists = data["values"], data["left_out"]
    for owner in dict.fromkeys(each["check"] for listed in lists for each in listed):
        say(owner)
        _say_values(*([each for each in listed if each["check"] == owner] for listed in lists))
    if not data["values"]:
        say(f"{check_id} watches nothing." if check_id else "No check or job watches a value.")
    if data["truncated"]:
        say("There are more. Name one check to see its values alone.")


@click.command("why", cls=JsonCommand)
@click.argument("check_id", metavar="ID")
@click.option("--at", metavar="TIME", help="A past time, such as '2027-01-15 09:00', '03:10' or '2h ago'.")
@click.option("--key", help="One device of a check with for_each.")
def why(check_id: str, at: str | None, key: str | None) -> None:
    data = answer("check/explain", {"id": check_id, "at": at, "key": key})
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
        _say_values(data["values"], data["left_out"])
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


def _say_values(values: list[Data], left_out: list[Data]) -> None:
    for each in values:
        source = each["device"] or each["source"]
        source += f" ({each['field']})" if each["field"] else ""
        shown = f"{brief(json.dumps(each['value'], ensure_ascii=False), 60)} {each['unit']}".strip()
        heard = "" if each["age"] is None else f", {format_duration(timedelta(seconds=round(each['age'])))} ago"
        if not each["problem"]:
            doubt = " (perhaps out of date)" if each["in_doubt"] else ""
            say(f"{each['name']} = {shown}{doubt}{heard}, from {source}", 2, 4)
        else:
            last = "" if each["value"] is None else f" From {source}, it was last {shown}{heard}."
            say(f"{each['name']} is MISSING: {each['problem']}.{last}", 2, 4)
    for each in left_out:
        say(f"{each['name']} leaves out {each['source']}: {each['reason']}.", 2, 4)


def say_event(event: Data, *, with_check: bool, indent: int = 0) -> None:
    subject = " ".join(filter(None, (event["check"] if with_check else "", event["key"] and f"({event['key']})")))
    by = f" by {event['by']}" if event["by"] else ""
    what = f"{subject} {event['event']}{by}".lstrip()
    say(f"{short_time(event['time'])}  {what}", indent, 4)
    if event["message"]:
        say(event["message"], indent + 4)
