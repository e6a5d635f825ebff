"""Holds the catalogues to the messages in the source. `script/translations` brings them up to date."""

import ast
import re
import symtable

import polib
import pytest

from bridge.util.catalogues import ENGLISH, LANGUAGES
from tests.support.messages import CATALOGUES, SOURCES, calls, template

each_catalogue = pytest.mark.parametrize("path", CATALOGUES, ids=lambda path: path.stem)

# Jinja's tags, a recipe's inputs, placeholders, and what the user is to type.
FIXED = re.compile(r"\{\{.*?\}\}|\{%.*?%\}|\$\{\w+\}|\$\w*|\{[^{}]*\}|`[^`]*`|[{}]", re.DOTALL)


def fixed_parts(text):
    """Values may change places, but Jinja's statements may not."""
    parts = FIXED.findall(text)
    return sorted(parts), [part for part in parts if part.startswith("{%")]


def test_each_language_has_a_catalogue():
    assert {path.stem for path in CATALOGUES} == set(LANGUAGES) - {ENGLISH}


def test_each_message_is_translated_and_none_is_left_over():
    wanted = {(entry.msgid, entry.msgid_plural) for entry in template()}
    for path in CATALOGUES:
        translated = {(entry.msgid, entry.msgid_plural) for entry in polib.pofile(path).translated_entries()}
        assert translated == wanted, f"run script/translations, and fill in {path.name}"


@each_catalogue
def test_a_translation_keeps_the_placeholders_and_tags(path):
    changed = [
        (entry.msgid, text)
        for entry in polib.pofile(path).translated_entries()
        for text in entry.msgstr_plural.values() or [entry.msgstr]
        if fixed_parts(text) not in (fixed_parts(entry.msgid), fixed_parts(entry.msgid_plural or entry.msgid))
    ]
    assert changed == []


def test_each_call_gives_the_values_that_its_message_names():
    wrong = []
    for path in SOURCES:
        for call, forms in calls(path):
            given = {each.arg for each in call.keywords} | ({"count"} if len(forms) > 1 else set())
            for form in forms if call.func.id != "N_" and None not in given else ():
                is_literal = isinstance(form, ast.Constant)
                lacking = is_literal and set(re.findall(r"\{(\w*)", form.value)) - given
                if lacking or isinstance(form, ast.JoinedStr | ast.BinOp | ast.IfExp):
                    wrong.append(f"{path}:{call.lineno}")
    assert wrong == []


def test_no_function_that_words_a_message_has_a_variable_named_like_the_function():
    def scopes(table):
        yield table
        for child in table.get_children():
            yield from scopes(child)

    shadowed = []
    for path in SOURCES:
        if "from cron.language import" in (source := path.read_text()):
            for scope in scopes(symtable.symtable(source, path.name, "exec")):
                if scope.get_type() == "function" and "_" in scope.get_identifiers():
                    symbol = scope.lookup("_")
                    if symbol.is_referenced() and not symbol.is_global():
                        shadowed.append(f"{path}:{scope.get_lineno()}")
    assert shadowed == []
