"""Finds the messages in the source and the recipes, and updates the catalogues. `script/translations` runs it."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path

import polib
import yaml

from bridge.suggestions import recipe
from bridge.suggestions.recipe_filling import _TRANSLATED_KEYS
from bridge.util.catalogues import FOLDER

ROOT = Path(__file__).parents[2]
SOURCES = sorted(path for package in ("bridge", "cron", "heartbeat") for path in (ROOT / package).rglob("*.py"))
CATALOGUES = sorted(FOLDER.glob("*.po"))

# How many of a function's first arguments are messages.
_FORMS = {"_": 1, "N_": 1, "ngettext": 2}
_NO_WORDS = re.compile(r"\{\{.*?\}\}|\{%.*?%\}|\$\{?\w+", re.DOTALL)


def calls(path: Path) -> Iterator[tuple[ast.Call, list[ast.expr]]]:
    """Yields each call that words a message, with the arguments that are its forms."""
    found = (node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.Call))
    for call in sorted(found, key=lambda call: (call.lineno, call.col_offset)):
        if isinstance(call.func, ast.Name) and call.func.id in _FORMS:
            yield call, call.args[: _FORMS[call.func.id]]


def _in_source() -> Iterator[tuple[Path, list[str]]]:
    for path in SOURCES:
        for _call, forms in calls(path):
            if all(isinstance(form, ast.Constant) for form in forms):
                yield path, [form.value for form in forms]


def _in_recipes() -> Iterator[tuple[Path, list[str]]]:
    for path in sorted(recipe.FOLDER.glob("*.yaml")):
        document = yaml.load(path.read_bytes(), yaml.BaseLoader)
        for text in (document["title"], *_texts(document.get("check") or document["job"], "")):
            if re.search(r"[A-Za-z]", _NO_WORDS.sub("", text)):
                yield path, [text]


def _texts(node: object, key: str) -> Iterator[str]:
    """Yields what filling the recipe looks up. An item of a list, and a branch, count under the key above them."""
    if isinstance(node, str):
        yield from [node] if key in _TRANSLATED_KEYS else []
    elif isinstance(node, list):
        for item in node:
            yield from _texts(item, key)
    elif "if" in node:
        yield from _texts([node.get("then", ""), node.get("else", "")], key)
    else:
        for name, item in node.items():
            yield from _texts(item, name)


def template() -> polib.POFile:
    """Returns all messages, each with the files that use it."""
    entries = {}
    for path, (message, *plural) in (*_in_source(), *_in_recipes()):
        entry = entries.setdefault(message, polib.POEntry(msgid=message))
        if plural:
            entry.msgid_plural, entry.msgstr_plural = plural[0], {0: ""}
        if (place := (path.relative_to(ROOT).as_posix(), "")) not in entry.occurrences:
            entry.occurrences.append(place)
    messages = polib.POFile()
    messages.extend(entries.values())
    return messages


def update(path: Path, messages: polib.POFile) -> None:
    catalogue = polib.pofile(path, wrapwidth=120)
    catalogue.merge(messages)
    catalogue[:] = [catalogue.find(entry.msgid) for entry in messages]
    catalogue.save()
    print(f"{path.relative_to(ROOT)}: {len(catalogue.untranslated_entries())} of {len(catalogue)} to translate")


if __name__ == "__main__":
    messages = template()
    for path in CATALOGUES:
        update(path, messages)
