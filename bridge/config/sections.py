"""Rules for mappings and lists. A dataclass of `option`s is at once the type, the schema and the defaults."""

import dataclasses
from collections.abc import Callable, Iterable
from typing import Any

import voluptuous as vol

from bridge.config.document import locate
from bridge.config.mistakes import ConfigError, Mistake
from bridge.config.rules import Rule, text
from cron.text import did_you_mean

MAX_ITEMS = 1000


class UnknownKey(vol.Invalid):
    pass


class NotAllowed(vol.Invalid):
    """It is well formed, but `allow` does not grant it."""


def option(rule: Rule, default: Any = dataclasses.MISSING) -> Any:
    """Declares a field that the user sets. Without a default it is required. The field `for_` has the key `for`."""
    metadata = {"rule": rule}
    if isinstance(default, dict):
        return dataclasses.field(default_factory=default.copy, metadata=metadata)
    return dataclasses.field(default=default, metadata=metadata)


def section(kind: type, **rules: Rule) -> Rule:
    """Builds the dataclass `kind`. `rules` serve a dataclass without `option`s.

    A ValueError or vol.Invalid from its `__post_init__` is reported like any other mistake.
    """
    by_key = rules_of(kind, **rules)
    fields = {_key(field): field for field in dataclasses.fields(kind) if _key(field) in by_key}
    required = [key for key, field in fields.items() if field.default is field.default_factory]
    return keys(by_key, required).then(lambda values: kind(**{fields[key].name: values[key] for key in values}))


def rules_of(kind: type, **rules: Rule) -> dict[str, Rule]:
    found = {_key(field): rules.get(field.name) or field.metadata.get("rule") for field in dataclasses.fields(kind)}
    return {key: rule for key, rule in found.items() if rule}


def _key(field: "dataclasses.Field[Any]") -> str:
    return field.name.removesuffix("_")


def keys(rules: dict[str, Rule], required: Iterable[str] = ()) -> Rule:
    """Takes a mapping with these keys, as a dict. A key with no value counts as absent."""
    required = tuple(required)

    def unknown(key: str) -> Callable[[object], None]:
        def refuse(_: object) -> None:
            if ":" in key:
                raise vol.Invalid("needs a plain space after the ':'")
            if key.startswith("\xa0"):
                raise vol.Invalid("is indented with non-breaking spaces")
            hint = did_you_mean(key, rules) or f"; the keys here are {', '.join(rules) or 'none'}"
            raise UnknownKey(f"unknown key{hint}")

        return refuse

    def convert(value: object) -> dict[str, Any]:
        given = {key: item for key, item in _mapping(value).items() if item is not None or key not in rules}
        absent = [vol.Invalid("is required", [key]) for key in required if key not in given]
        return _convert_all(((key, rules.get(key) or unknown(key), item) for key, item in given.items()), absent)

    properties = {key: rule.json_schema for key, rule in rules.items()}
    schema = {"type": ["object", "null"], "properties": properties, "additionalProperties": False}
    return Rule(convert, schema | ({"required": list(required)} if required else {}))


def named(rule: Rule, name: Rule = text, *, max_items: int = MAX_ITEMS) -> Rule:
    """Takes a mapping whose keys the user chooses, as a dict."""

    def convert(value: object) -> dict[str, Any]:
        mapping = _mapping(value)
        if len(mapping) > max_items:
            raise ValueError(f"has more than {max_items:,} entries")
        bad_names: list[vol.Invalid] = []
        try:
            _convert_all((key, name, key) for key in mapping)
        except vol.MultipleInvalid as error:
            bad_names = error.errors
        return _convert_all(((key, rule, item) for key, item in mapping.items()), bad_names)

    return Rule(convert, {"type": ["object", "null"], "additionalProperties": rule.json_schema})


def list_of(rule: Rule, *, max_items: int = MAX_ITEMS) -> Rule:
    """Takes a list, or a single item without brackets, as a tuple."""

    def convert(value: object) -> tuple[Any, ...]:
        if not isinstance(value, list | tuple):
            return (rule(value),)
        if len(value) > max_items:
            raise ValueError(f"has more than {max_items:,} items")
        return tuple(_convert_all((index, rule, item) for index, item in enumerate(value)).values())

    return Rule(convert, {"anyOf": [rule.json_schema, {"type": "array", "items": rule.json_schema}]})


def text_or(rule: Rule, from_text: Rule) -> Rule:
    """Takes a mapping, or its short form."""
    schema = {"anyOf": [rule.json_schema, from_text.json_schema]}
    return Rule(lambda value: (rule if isinstance(value, dict) else from_text)(value), schema)


def validate(rule: Callable[[Any], Any], document: object, file: str | None = None) -> Any:
    """Returns the converted document, or raises ConfigError with all its mistakes."""
    try:
        return rule(document)
    except vol.Invalid as error:
        raise ConfigError(as_mistake(each, document, file) for each in flatten(error)) from None


def as_mistake(error: vol.Invalid, document: object, file: str | None) -> Mistake:
    mistake = locate(document, error.path, error.msg, file)
    return dataclasses.replace(mistake, code="refused") if isinstance(error, NotAllowed) else mistake


def flatten(error: vol.Invalid) -> list[vol.Invalid]:
    return error.errors if isinstance(error, vol.MultipleInvalid) else [error]


def _mapping(value: object) -> dict[str, Any]:
    if value is None:
        return {}
    if not isinstance(value, dict):
        raise ValueError("must be a mapping, with one 'key: value' on each line")
    return value


def _convert_all(
    items: Iterable[tuple[Any, Callable[[Any], Any], object]], also: Iterable[vol.Invalid] = ()
) -> dict[Any, Any]:
    converted, errors = {}, []
    for key, rule, value in items:
        try:
            converted[key] = rule(value)
        except vol.Invalid as error:
            error.prepend([key])
            errors += flatten(error)
    if errors := [*errors, *also]:
        raise vol.MultipleInvalid(errors)
    return converted
