"""`recipe …`"""

import click

from bridge.cli.client import Data, answer
from bridge.cli.output import JsonGroup, echo, printable
from bridge.cli.suggestion import print_suggestion

recipe = JsonGroup("recipe")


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
