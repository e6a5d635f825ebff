"""Fits a model's JSON to a schema: the slips that small models make are mended, and the rest is refused.

Only `type`, `enum`, `required`, `properties` and `items` count. A schema may come from a request, so nothing here
follows a reference or runs a pattern.
"""

import json
from contextlib import suppress
from typing import Any

from bridge.util.encoding import from_json

_TYPES: dict[str, tuple[type, ...]] = {
    "object": (dict,),
    "array": (list,),
    "string": (str,),
    "boolean": (bool,),
    "integer": (int,),
    "number": (int, float),
}


def conform(value: Any, schema: object, name: str = "the answer") -> Any:
    """Returns the mended value, or raises a ValueError that says what is wrong with it."""
    if not isinstance(schema, dict):
        return value
    if isinstance(kind := schema.get("type"), str) and kind in _TYPES:
        value = _as_type(value, kind, name)
    if "enum" in schema:
        value = _as_choice(value, schema["enum"], name)
    if isinstance(value, list):
        return [conform(item, schema.get("items"), f"an item of {name}") for item in value]
    return _as_object(value, schema, name) if isinstance(value, dict) else value


def _as_type(value: Any, kind: str, name: str) -> Any:
    if isinstance(value, str) and kind != "string":
        with suppress(ValueError):
            value = from_json(value.lower() if kind == "boolean" else value, lenient=True)
    if kind == "array" and isinstance(value, dict):
        return [value]
    if kind == "string" and type(value) in _TYPES["number"]:
        return str(value)
    if kind == "integer" and isinstance(value, float) and value.is_integer():
        return int(value)
    if type(value) not in _TYPES[kind]:
        raise ValueError(f"{name} is not of type {kind}")
    return value


def _as_choice(value: Any, choices: list[Any], name: str) -> Any:
    if value in choices:
        return value
    for choice in choices:
        if isinstance(value, str) and isinstance(choice, str) and value.strip().lower() == choice.lower():
            return choice
    raise ValueError(f"{name} is not one of {json.dumps(choices)[:200]}")


def _as_object(value: dict[str, Any], schema: dict[str, Any], name: str) -> dict[str, Any]:
    # In the third draft of JSON Schema, `required` is a boolean.
    required = names if isinstance(names := schema.get("required"), list) else []
    properties = schema.get("properties", {})
    for key in required:
        if key not in value:
            raise ValueError(f"{name} lacks '{key}'")
    # Small models write null where they mean to leave a key out.
    meant = [key for key in value if value[key] is not None or key in required or _takes_null(properties.get(key))]
    return {key: conform(value[key], properties.get(key), f"'{key}'") for key in meant}


def _takes_null(schema: object) -> bool:
    if not isinstance(schema, dict):
        return True
    kinds, branches = schema.get("type"), [*schema.get("anyOf", ()), *schema.get("oneOf", ())]
    return "null" in (kinds if isinstance(kinds, list) else [kinds]) or any(map(_takes_null, branches))
