"""What `alert list` prints. It is read by someone who is worried, maybe in a narrow terminal."""

import shutil
import textwrap
from collections.abc import Iterator

import click

from bridge.cli.client import Data
from bridge.cli.output import brief, printable, short_time

_PRIORITIES = ("urgent", "normal", "low")
_MAX_TEXT_LENGTH = 300


def print_alerts(data: Data) -> None:
    for problem in data["problems"]:
        _print(f"Problem: {problem['message']}")
    if data["muted"]:
        _print(mute_sentence(data))
    if (data["problems"] or data["muted"]) and data["checks"]:
        click.echo()
    if not data["checks"]:
        _print("There are no checks. They come from 'heartbeat' in config.yaml, from checks.d and from HEARTBEAT.md.")
    for check in sorted(data["checks"], key=_rank):
        _print(f"{check['id']}: {', '.join(_status(check))}")
        for line in _details(check):
            _print(line, indent="  ")


def mute_sentence(state: Data) -> str:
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
        yield f"{_key(alert)}{', '.join(facts)}: {brief(alert['message'], _MAX_TEXT_LENGTH)}"
        if alert["values"]:
            yield f"  Now {alert['values']}."
    if unlisted := check["open_alerts"] - len(check["alerts"]):
        yield f"And {unlisted} more alerts."
    for unknown in check["unknown"]:
        yield f"{_key(unknown)}Unknown: {brief(unknown['cause'], _MAX_TEXT_LENGTH)}"
    if not check["alerts"] and not check["unknown"] and check["message"]:
        yield brief(check["message"], _MAX_TEXT_LENGTH)
    yield from (f"Warning: {warning}" for warning in check["warnings"])


def _key(item: Data) -> str:
    return f"[{item['key']}] " if item["key"] else ""


def _print(text: str, indent: str = "") -> None:
    """Only at spaces, so that a key can be copied."""
    width = shutil.get_terminal_size((200, 24)).columns
    wrapper = textwrap.TextWrapper(width, indent, f"{indent}    ", break_long_words=False, break_on_hyphens=False)
    click.echo(wrapper.fill(printable(text)))
