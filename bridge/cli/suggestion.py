"""`suggestion …`, and `recipe …`, which makes suggestions."""

from collections.abc import Iterable
from pathlib import Path

import click

from bridge.cli.client import Data, answer, ask
from bridge.cli.output import JsonGroup, echo, print_json, printable, say, wants_json

_NONE = "There are no suggestions. They come from the devices that `heartbeat2mqtt device list` shows as not watched."

suggestion = JsonGroup("suggestion")
recipe = JsonGroup("recipe")


@suggestion.command("list")
def list_suggestions() -> None:
    """Show the suggested checks, and what each would have told you."""
    data = answer("suggestion/list")
    for suggestion in data["suggestions"]:
        print_suggestion(suggestion)
        echo()
    _print_left_out(data)
    if data["dismissed"]:
        echo(f"`heartbeat2mqtt suggestion restore ID` brings back a dismissed one: {', '.join(data['dismissed'])}")
    echo("Next: heartbeat2mqtt suggestion accept ID" if data["suggestions"] else _NONE)


@suggestion.command("add")
@click.argument("words", nargs=-1, metavar="[TEXT]")
@click.option("--checklist", is_flag=True, help="Do it for each item of HEARTBEAT.md.")
def add(words: tuple[str, ...], checklist: bool) -> None:
    """Turn a sentence into a suggestion."""
    if bool(words) == checklist:
        raise click.UsageError("Give either a sentence in quotes, or --checklist.")
    data = answer("suggestion/add", {"checklist": True} if checklist else {"text": " ".join(words)})
    print_replaced_lines(data.get("rules", ()))
    for each in data.get("refused", ()):
        echo(f"Line {each['line']} stays with the model: {each['text']}")
        echo(f"  Why: {each['reason']}\n")
    made = data["suggestions"] if checklist else [data]
    for suggestion in made:
        print_suggestion(suggestion)
        echo()
    if made:
        ids = " ".join(suggestion["id"] for suggestion in made)
        echo(f"If that is what you mean: heartbeat2mqtt suggestion accept {ids}")


@suggestion.command("accept")
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option("--all", "everything", is_flag=True, help="Accept all that are listed.")
@click.pass_obj
def accept(path: Path, ids: tuple[str, ...], everything: bool) -> None:
    """Put suggestions in service, each as a file in checks.d."""
    if bool(ids) == everything:
        raise click.UsageError("Give either the ids of suggestions, or --all.")
    listed = ask(path, "suggestion/list", {"replay": False}) if everything else {}
    ids = ids or tuple(suggestion["id"] for suggestion in listed["suggestions"])
    if not wants_json() and not ids:
        echo(_NONE)
    _for_each(path, "accept", ids)
    if not wants_json():
        _print_left_out(listed)


@suggestion.command("dismiss")
@click.argument("ids", nargs=-1, metavar="ID...", required=True)
@click.pass_obj
def dismiss(path: Path, ids: tuple[str, ...]) -> None:
    """Never suggest these again."""
    _for_each(path, "dismiss", ids)


@suggestion.command("restore")
@click.argument("ids", nargs=-1, metavar="ID...", required=True)
@click.pass_obj
def restore(path: Path, ids: tuple[str, ...]) -> None:
    """Take a dismissal back."""
    _for_each(path, "restore", ids)


def print_suggestion(suggestion: Data) -> None:
    click.echo(click.style(suggestion["id"], bold=True) + printable(f": {suggestion['name']}"))
    texts = [suggestion["summary"], suggestion["reason"], f"Backtest: {suggestion['backtest']}."]
    if saved := suggestion["tokens_saved"]:
        texts.append(f"As a rule it needs no model, which saves up to {saved:,} tokens a day.")
    for text in filter(None, texts):
        say(text, 2)


def print_replaced_lines(lines: Iterable[Data]) -> None:
    for each in lines:
        echo(f"Line {each['line']} of the checklist is the rule {each['check']} now: {each['text']}")


def _print_left_out(listed: Data) -> None:
    if listed.get("left_out"):
        echo(f"{listed['left_out']:,} more are listed as you accept or dismiss these.")


def _for_each(path: Path, verb: str, ids: Iterable[str]) -> None:
    """Goes on after an error, so that a misspelt id does not keep the leak alarm after it out of service."""
    done, failed, past = [], False, f"{verb.removesuffix('e')}ed"
    for suggestion_id in dict.fromkeys(ids):
        try:
            done.append(ask(path, f"suggestion/{verb}", {"id": suggestion_id}))
        except click.ClickException as error:
            echo(f"Error: {error.message}", err=True)
            failed = True
        else:
            if not wants_json():
                echo(f"{past.capitalize()} {suggestion_id}.")
    if wants_json():
        print_json({past: done})
    if failed:
        raise SystemExit(1)


@recipe.command("list")
@click.argument("recipe_id", metavar="[ID]", required=False)
def list_recipes(recipe_id: str | None) -> None:
    """Show the recipes, or what you can choose in one."""
    data = answer("recipe/list", {"id": recipe_id})
    formatter = click.HelpFormatter(max_width=120)
    formatter.write_dl([(recipe["id"], recipe["purpose"]) for recipe in data["recipes"]])
    formatter.write_paragraph()
    if recipe_id:
        formatter.write_dl([_input_row(each) for each in data["recipes"][0]["inputs"]])
        formatter.write_paragraph()
    click.echo(formatter.getvalue(), nl=False)
    echo(f"Next: heartbeat2mqtt recipe {f'use {recipe_id} NAME=VALUE...' if recipe_id else 'list ID'}")


@recipe.command("use")
@click.argument("recipe_id", metavar="ID")
@click.argument("choices", nargs=-1, metavar="[NAME=VALUE]...")
@click.option("--preview", is_flag=True, help="Only show it, and keep no suggestion.")
def use(recipe_id: str, choices: tuple[str, ...], preview: bool) -> None:
    """Fill in a recipe, which makes a suggestion."""
    inputs: dict[str, str] = {}
    for choice in choices:
        name, has_value, value = choice.partition("=")
        if not has_value or name in inputs:
            mistake = "is given twice" if has_value else "must be NAME=VALUE, in quotes if it has spaces"
            raise click.UsageError(printable(f"'{name}' {mistake}."))
        inputs[name] = value
    suggestion = answer("recipe/use", {"id": recipe_id, "inputs": inputs, "preview": preview})
    print_suggestion(suggestion)
    if not preview:
        echo(f"\nIf that is what you mean: heartbeat2mqtt suggestion accept {suggestion['id']}")


def _input_row(given: Data) -> tuple[str, str]:
    default = ",".join(map(str, given["default"])) if isinstance(given["default"], list) else given["default"]
    note = " Required." if given["required"] else "" if default is None else f" Default: {default}"
    return f"{given['name']}={'|'.join(given['choices']) or given['type'].upper()}", f"{given['label']}.{note}"
