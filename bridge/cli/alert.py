"""`alert …`"""

from collections.abc import Iterator
from pathlib import Path

import click

from bridge.cli.client import Data, ask
from bridge.cli.output import brief, json_option, print_json, print_table, short_time

_check_id = click.argument("check_id", metavar="CHECK")
_key = click.option("--key", help="One alert of the check. Default: all that are open.")
_length = click.argument("length", metavar="[DURATION]", required=False)
_for = click.option("--for", "length_option", metavar="DURATION", help="Such as 4h.")
_until = click.option("--until", metavar="TIME", help="Such as '2027-01-15 09:00'.")


@click.group("alert")
def command() -> None:
    pass


@command.command("list")
@json_option
@click.pass_obj
def list_checks(path: Path, as_json: bool) -> None:
    """Show each open alert, and the status of the other checks."""
    data = ask(path, "check/list")
    if as_json:
        print_json(data)
    elif data["checks"]:
        checks = sorted(data["checks"], key=lambda check: (not check["alerts"], check["status"] == "ok"))
        print_table(("Check", "Key", "Status", "Since", "Message"), (row for check in checks for row in _rows(check)))
    else:
        click.echo(
            "There are no checks. They come from 'tasks' under 'heartbeat' in config.yaml, and from HEARTBEAT.md."
        )


@command.command()
@_check_id
@_key
@json_option
@click.pass_obj
def ack(path: Path, check_id: str, key: str | None, as_json: bool) -> None:
    """End an alert's reminders."""
    state = ask(path, "check/ack", {"id": check_id, "key": key})
    _confirm(state, as_json, f"Acknowledged {check_id}." if state["alerts"] else f"{check_id} has no open alert.")


@command.command()
@_check_id
@_length
@_for
@_until
@_key
@json_option
@click.pass_obj
def snooze(
    path: Path,
    check_id: str,
    length: str | None,
    length_option: str | None,
    until: str | None,
    key: str | None,
    as_json: bool,
) -> None:
    """Say nothing of an alert for a while, such as 4h, then remind once."""
    body = {"id": check_id, "key": key, "for": length or length_option, "until": until}
    _confirm(ask(path, "check/snooze", body), as_json, f"Snoozed {check_id} {_how_long(body)}.")


@command.command()
@_check_id
@_key
@json_option
@click.pass_obj
def resolve(path: Path, check_id: str, key: str | None, as_json: bool) -> None:
    """Close an alert by hand. If its problem still holds, it opens again."""
    _confirm(ask(path, "check/resolve", {"id": check_id, "key": key}), as_json, f"Resolved {check_id}.")


@command.command()
@_check_id
@_length
@_until
@json_option
@click.pass_obj
def pause(path: Path, check_id: str, length: str | None, until: str | None, as_json: bool) -> None:
    """Stop evaluating a check."""
    body = {"id": check_id, "for": length, "until": until}
    _confirm(ask(path, "check/pause", body), as_json, f"Paused {check_id} {_how_long(body)}.")


@command.command()
@_check_id
@json_option
@click.pass_obj
def resume(path: Path, check_id: str, as_json: bool) -> None:
    """Evaluate a paused check again."""
    _confirm(ask(path, "check/resume", {"id": check_id}), as_json, f"Resumed {check_id}.")


def _how_long(body: Data) -> str:
    return f"for {body['for']}" if body["for"] else f"until {body['until'] or 'it is resumed'}"


def _confirm(state: Data, as_json: bool, sentence: str) -> None:
    if as_json:
        print_json(state)
    else:
        click.echo(sentence)


def _rows(check: Data) -> Iterator[tuple[str, ...]]:
    paused = ", paused" if check["paused"] else ""
    for alert in check["alerts"]:
        status = "acknowledged" if alert["acknowledged"] else "alert"
        if alert["snoozed_until"]:
            status = f"snoozed until {short_time(alert['snoozed_until'])}"
        yield check["id"], alert["key"], status + paused, short_time(alert["since"]), brief(alert["message"])
    for unknown in check["unknown"]:
        yield check["id"], unknown["key"], "unknown" + paused, "", brief(unknown["cause"])
    if not check["alerts"] and not check["unknown"]:
        yield check["id"], "", check["status"] + paused, short_time(check["since"]), brief(check["message"])
