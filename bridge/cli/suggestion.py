"""`suggestion …`"""

import shutil
import textwrap
from collections.abc import Iterable
from pathlib import Path

import click

from bridge.cli.client import Data, ask
from bridge.cli.output import json_option, print_json, printable

_MAX_WIDTH = 100
_NONE = "There are no suggestions. They come from the devices that `heartbeat2mqtt device list` shows as not watched."


@click.group("suggestion")
def command() -> None:
    pass


@command.command("list")
@json_option
@click.pass_obj
def list_suggestions(path: Path, as_json: bool) -> None:
    """Show the suggested checks, and what each would have told you."""
    data = ask(path, "suggestion/list")
    if as_json:
        print_json(data)
        return
    for suggestion in data["suggestions"]:
        print_suggestion(suggestion)
        click.echo()
    _print_left_out(data)
    if data["dismissed"]:
        click.echo(
            f"`heartbeat2mqtt suggestion restore ID` brings back a dismissed one: {', '.join(data['dismissed'])}"
        )
    click.echo("Next: heartbeat2mqtt suggestion accept ID" if data["suggestions"] else _NONE)


@command.command("add")
@click.argument("words", nargs=-1, metavar="[TEXT]")
@click.option("--checklist", is_flag=True, help="Do it for each item of HEARTBEAT.md.")
@json_option
@click.pass_obj
def add(path: Path, words: tuple[str, ...], checklist: bool, as_json: bool) -> None:
    """Turn a sentence into a suggestion."""
    if bool(words) == checklist:
        raise click.UsageError("Give either a sentence in quotes, or --checklist.")
    data = ask(path, "suggestion/add", {"checklist": True} if checklist else {"text": " ".join(words)})
    if as_json:
        print_json(data)
        return
    print_replaced_lines(data.get("rules", ()))
    for each in data.get("refused", ()):
        click.echo(printable(f"Line {each['line']} stays with the model: {each['text']}"))
        click.echo(printable(f"  Why: {each['reason']}") + "\n")
    made = data["suggestions"] if checklist else [data]
    for suggestion in made:
        print_suggestion(suggestion)
        click.echo()
    if made:
        ids = " ".join(suggestion["id"] for suggestion in made)
        click.echo(f"If that is what you mean: heartbeat2mqtt suggestion accept {ids}")


@command.command("accept")
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option("--all", "everything", is_flag=True, help="Accept all that are listed.")
@json_option
@click.pass_obj
def accept(path: Path, ids: tuple[str, ...], everything: bool, as_json: bool) -> None:
    """Put suggestions in service, each as a file in checks.d."""
    if bool(ids) == everything:
        raise click.UsageError("Give either the ids of suggestions, or --all.")
    listed = ask(path, "suggestion/list", {"replay": False}) if everything else {}
    ids = ids or tuple(suggestion["id"] for suggestion in listed["suggestions"])
    if not as_json and not ids:
        click.echo(_NONE)
    _for_each(path, "accept", ids, as_json=as_json)
    if not as_json:
        _print_left_out(listed)


@command.command("dismiss")
@click.argument("ids", nargs=-1, metavar="ID...", required=True)
@json_option
@click.pass_obj
def dismiss(path: Path, ids: tuple[str, ...], as_json: bool) -> None:
    """Never suggest these again."""
    _for_each(path, "dismiss", ids, as_json=as_json)


@command.command("restore")
@click.argument("ids", nargs=-1, metavar="ID...", required=True)
@json_option
@click.pass_obj
def restore(path: Path, ids: tuple[str, ...], as_json: bool) -> None:
    """Take a dismissal back."""
    _for_each(path, "restore", ids, as_json=as_json)


def print_suggestion(suggestion: Data) -> None:
    click.echo(click.style(suggestion["id"], bold=True) + printable(f": {suggestion['name']}"))
    width = min(shutil.get_terminal_size().columns, _MAX_WIDTH)
    texts = [suggestion["summary"], suggestion["reason"], f"Backtest: {suggestion['backtest']}."]
    if saved := suggestion["tokens_saved"]:
        texts.append(f"As a rule it needs no model, which saves up to {saved:,} tokens a day.")
    for text in filter(None, texts):
        lines = textwrap.wrap(printable(text), width - 2, break_long_words=False, break_on_hyphens=False)
        click.echo("\n".join(f"  {line}" for line in lines))


def print_replaced_lines(lines: Iterable[Data]) -> None:
    for each in lines:
        click.echo(printable(f"Line {each['line']} of the checklist is the rule {each['check']} now: {each['text']}"))


def _print_left_out(listed: Data) -> None:
    if listed.get("left_out"):
        click.echo(f"{listed['left_out']:,} more are listed as you accept or dismiss these.")


def _for_each(path: Path, verb: str, ids: Iterable[str], *, as_json: bool) -> None:
    """A misspelt id does not keep the leak alarm that follows it out of service."""
    done, failed, past = [], False, f"{verb.removesuffix('e')}ed"
    for suggestion_id in dict.fromkeys(ids):
        try:
            done.append(ask(path, f"suggestion/{verb}", {"id": suggestion_id}))
        except click.ClickException as error:
            click.echo(printable(f"Error: {error.message}"), err=True)
            failed = True
        else:
            if not as_json:
                click.echo(f"{past.capitalize()} {suggestion_id}.")
    if as_json:
        print_json({past: done})
    if failed:
        raise SystemExit(1)
