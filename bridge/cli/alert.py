"""`alert …`"""

from pathlib import Path

import click

from bridge.cli.alert_history import history
from bridge.cli.alert_list import mute_sentence, print_alerts
from bridge.cli.client import Data, ask
from bridge.cli.output import json_option, print_json, printable

_check_id = click.argument("check_id", metavar="CHECK")
_key = click.option("--key", help="One alert of the check. Default: all that are open.")
_length = click.argument("length", metavar="[DURATION]", required=False)
_for = click.option("--for", "length_option", metavar="DURATION", help="Such as 4h.")
_until = click.option("--until", metavar="TIME", help="Such as '2027-01-15 09:00'.")


@click.group("alert")
def command() -> None:
    pass


command.add_command(history)


@command.command("list")
@json_option
@click.pass_obj
def list_checks(path: Path, as_json: bool) -> None:
    """Show the bridge's problems, each open alert, and the status of the other checks."""
    data = ask(path, "check/list") | {"problems": ask(path, "bridge/problems")["problems"]}
    if as_json:
        print_json(data)
    else:
        print_alerts(data)


@command.command()
@_check_id
@_key
@json_option
@click.pass_obj
def ack(path: Path, check_id: str, key: str | None, as_json: bool) -> None:
    """End an alert's reminders."""
    state = _change(path, "ack", {"id": check_id, "key": key})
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
    state = _change(path, "snooze", body)
    nothing = f"Nothing was snoozed: {check_id} is urgent, and has no such alert. To stop it, use 'alert pause'."
    _confirm(state, as_json, f"Snoozed {check_id} {_how_long(body)}." if state["snoozed_until"] else nothing)


@command.command()
@_check_id
@_key
@json_option
@click.pass_obj
def unack(path: Path, check_id: str, key: str | None, as_json: bool) -> None:
    """Take an acknowledgement back, so that reminders and the escalation go on."""
    state = _change(path, "unack", {"id": check_id, "key": key})
    _confirm(
        state, as_json, f"{check_id} is not acknowledged." if state["alerts"] else f"{check_id} has no open alert."
    )


@command.command()
@_check_id
@_key
@json_option
@click.pass_obj
def unsnooze(path: Path, check_id: str, key: str | None, as_json: bool) -> None:
    """End a snooze now."""
    _confirm(_change(path, "unsnooze", {"id": check_id, "key": key}), as_json, f"{check_id} is not snoozed.")


@command.command()
@_check_id
@_key
@json_option
@click.pass_obj
def resolve(path: Path, check_id: str, key: str | None, as_json: bool) -> None:
    """Close an alert by hand. If its problem still holds, it opens again."""
    _confirm(_change(path, "resolve", {"id": check_id, "key": key}), as_json, f"Resolved {check_id}.")


@command.command()
@_check_id
@_length
@_until
@json_option
@click.pass_obj
def pause(path: Path, check_id: str, length: str | None, until: str | None, as_json: bool) -> None:
    """Stop evaluating a check."""
    body = {"id": check_id, "for": length, "until": until}
    _confirm(_change(path, "pause", body), as_json, f"Paused {check_id} {_how_long(body)}.")


@command.command()
@_check_id
@json_option
@click.pass_obj
def resume(path: Path, check_id: str, as_json: bool) -> None:
    """Evaluate a paused check again, and end its snoozes."""
    _confirm(_change(path, "resume", {"id": check_id}), as_json, f"Resumed {check_id}.")


@command.command()
@_length
@_until
@click.option("--urgent-too", is_flag=True, help="Also hold the notifications of urgent checks.")
@json_option
@click.pass_obj
def mute(path: Path, length: str | None, until: str | None, urgent_too: bool, as_json: bool) -> None:
    """Hold the notifications of all checks but the urgent ones, such as for 14d."""
    if not length and not until:
        raise click.UsageError("Say how long, such as 'alert mute 14d', or give --until.")
    state = ask(path, "heartbeat/mute", {"for": length, "until": until, "urgent": urgent_too})
    _confirm(state, as_json, mute_sentence(state))


@command.command()
@json_option
@click.pass_obj
def unmute(path: Path, as_json: bool) -> None:
    """End the mute. One message then says what is still open."""
    _confirm(ask(path, "heartbeat/unmute"), as_json, "The checks are not muted.")


def _change(path: Path, verb: str, body: Data) -> Data:
    return ask(path, f"check/{verb}", body | {"by": "the command line"})


def _how_long(body: Data) -> str:
    return f"for {body['for']}" if body["for"] else f"until {body['until'] or 'it is resumed'}"


def _confirm(state: Data, as_json: bool, sentence: str) -> None:
    if as_json:
        print_json(state)
    else:
        click.echo(printable(sentence))
