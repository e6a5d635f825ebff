"""`alert …`"""

from collections.abc import Iterator

import click

from bridge.cli.client import Data, answer
from bridge.cli.explain import say_event
from bridge.cli.output import JsonGroup, brief, echo, say, short_time

_PRIORITIES = ("urgent", "normal", "low")
_MAX_TEXT_LENGTH = 300

_check_id = click.argument("check_id", metavar="CHECK")
_key = click.option("--key", help="One alert of the check. Default: all that are open.")
_length = click.argument("length", metavar="[DURATION]", required=False)
_until = click.option("--until", metavar="TIME", help="Such as '2027-01-15 09:00'.")

alert = JsonGroup("alert")


@alert.command("list")
def list_checks() -> None:
    """Show the bridge's problems, each open alert, and the status of the other checks."""
    data = answer("overview")
    for problem in data["problems"]:
        say(f"Problem: {problem['message']}", hanging=4)
    if data["muted"]:
        say(_mute_sentence(data), hanging=4)
    if (data["problems"] or data["muted"]) and data["checks"]:
        echo()
    if not data["checks"]:
        say(
            "There are no checks. They come from 'heartbeat' in config.yaml, from checks.d and from HEARTBEAT.md.",
            hanging=4,
        )
    for check in sorted(data["checks"], key=_rank):
        say(f"{check['id']}: {', '.join(_status(check))}", hanging=4)
        for line in _details(check):
            say(line, 2, 4)


@alert.command()
@_check_id
@_key
def ack(check_id: str, key: str | None) -> None:
    """End an alert's reminders."""
    state = _change("ack", {"id": check_id, "key": key})
    echo(f"Acknowledged {check_id}." if state["alerts"] else f"{check_id} has no open alert.")


@alert.command()
@_check_id
@_length
@click.option("--for", "length_option", metavar="DURATION", help="Such as 4h.")
@_until
@_key
def snooze(check_id: str, length: str | None, length_option: str | None, until: str | None, key: str | None) -> None:
    """Say nothing of an alert for a while, such as 4h, then remind once."""
    body = {"id": check_id, "key": key, "for": length or length_option, "until": until}
    state = _change("snooze", body)
    nothing = f"Nothing was snoozed: {check_id} is urgent, and has no such alert. To stop it, use 'alert pause'."
    echo(f"Snoozed {check_id} {_how_long(body)}." if state["snoozed_until"] else nothing)


@alert.command()
@_check_id
@_key
def unack(check_id: str, key: str | None) -> None:
    """Take an acknowledgement back, so that reminders and the escalation go on."""
    state = _change("unack", {"id": check_id, "key": key})
    echo(f"{check_id} is not acknowledged." if state["alerts"] else f"{check_id} has no open alert.")


@alert.command()
@_check_id
@_key
def unsnooze(check_id: str, key: str | None) -> None:
    """End a snooze now."""
    _change("unsnooze", {"id": check_id, "key": key})
    echo(f"{check_id} is not snoozed.")


@alert.command()
@_check_id
@_key
def resolve(check_id: str, key: str | None) -> None:
    """Close an alert by hand. If its problem still holds, it opens again."""
    _change("resolve", {"id": check_id, "key": key})
    echo(f"Resolved {check_id}.")


@alert.command()
@_check_id
@_length
@_until
def pause(check_id: str, length: str | None, until: str | None) -> None:
    """Stop evaluating a check."""
    body = {"id": check_id, "for": length, "until": until}
    _change("pause", body)
    echo(f"Paused {check_id} {_how_long(body)}.")


@alert.command()
@_check_id
def resume(check_id: str) -> None:
    """Evaluate a paused check again, and end its snoozes."""
    _change("resume", {"id": check_id})
    echo(f"Resumed {check_id}.")


@alert.command()
@_length
@_until
@click.option("--urgent-too", is_flag=True, help="Also hold the notifications of urgent checks.")
def mute(length: str | None, until: str | None, urgent_too: bool) -> None:
    """Hold the notifications of all checks but the urgent ones, such as for 14d."""
    if not length and not until:
        raise click.UsageError("Say how long, such as 'alert mute 14d', or give --until.")
    state = answer("heartbeat/mute", {"for": length, "until": until, "urgent": urgent_too})
    echo(_mute_sentence(state))


@alert.command()
def unmute() -> None:
    """End the mute. One message then says what is still open."""
    answer("heartbeat/unmute")
    echo("The checks are not muted.")


@alert.command()
@click.argument("check_id", metavar="[CHECK]", required=False)
@click.option("--since", metavar="DURATION", help="How far back. Default: 7d.")
@click.option("--limit", type=int, metavar="COUNT", help="The most events to show. Default: 1000.")
def history(check_id: str | None, since: str | None, limit: int | None) -> None:
    """Show what has happened to alerts, newest first."""
    data = answer("alert/history", {"id": check_id, "since": since, "limit": limit})
    for event in data["events"]:
        say_event(event, with_check=True)
    if not data["events"]:
        say(f"Nothing has happened to an alert since {short_time(data['since'])}. --since looks further back.")
    if data["truncated"]:
        say("Older events are left out." + ("" if check_id else " Name one check to see more of its own."))


def _change(verb: str, body: Data) -> Data:
    return answer(f"check/{verb}", body | {"by": "the command line"})


def _how_long(body: Data) -> str:
    return f"for {body['for']}" if body["for"] else f"until {body['until'] or 'it is resumed'}"


def _mute_sentence(state: Data) -> str:
    which = "All checks are" if state["urgent"] else "All checks but the urgent ones are"
    return f"{which} muted until {short_time(state['muted_until']) or 'you run `alert unmute`'}."


def _rank(check: Data) -> tuple[bool, bool, int]:
    return not check["alerts"], check["status"] == "ok", _PRIORITIES.index(check["priority"])


def _status(check: Data) -> Iterator[str]:
    yield f"{check['status']} since {short_time(check['since'])}"
    if check["guess"]:
        yield "a guess"
    if check["members"] > 1:
        yield f"{check['members']} members"
    if check["paused"]:
        yield f"paused until {short_time(check['paused_until'])}" if check["paused_until"] else "paused"
    if check["snoozed_until"]:
        yield f"snoozed until {short_time(check['snoozed_until'])}"
    if check["muted"]:
        yield "muted"
    if check["held_by"]:
        yield f"held by {check['held_by']}"


def _details(check: Data) -> Iterator[str]:
    for alert in check["alerts"]:
        facts = [f"Since {short_time(alert['since'])}"]
        facts += ["acknowledged"] if alert["acknowledged"] else []
        facts += [f"snoozed until {short_time(alert['snoozed_until'])}"] if alert["snoozed_until"] else []
        yield f"{_key_label(alert)}{', '.join(facts)}: {brief(alert['message'], _MAX_TEXT_LENGTH)}"
        if alert["values"]:
            yield f"  Now {alert['values']}."
    if unlisted := check["open_alerts"] - len(check["alerts"]):
        yield f"And {unlisted} more alerts."
    for unknown in check["unknown"]:
        yield f"{_key_label(unknown)}Unknown: {brief(unknown['cause'], _MAX_TEXT_LENGTH)}"
    if not check["alerts"] and not check["unknown"] and check["message"]:
        yield brief(check["message"], _MAX_TEXT_LENGTH)
    yield from (f"Warning: {warning}" for warning in check["warnings"])


def _key_label(item: Data) -> str:
    return f"[{item['key']}] " if item["key"] else ""
