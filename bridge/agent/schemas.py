"""The JSON schema of an `agent/ask`. It comes from a request, so it is not trusted."""

import asyncio
import json
import sys
import tempfile
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from typing import Any

from bridge.config.rules import Rule
from bridge.operations.table import RequestError
from bridge.util import lazy
from bridge.util.processes import run_process
from bridge.util.redaction import Redactor
from bridge.util.text import one_line
from cron.clock import Clock
from cron.run import RunError
from heartbeat.judging.answer import Answer

MAX_SCHEMA_CHARS = 16_000
VALIDATION_TIMEOUT = timedelta(seconds=20)

# A `pattern` or a web of references can take for ever, and only a process can be stopped.
_VALIDATE = """
import json, sys
import jsonschema, referencing
with open(sys.argv[1]) as file:
    schema, output = json.load(file)
kind = jsonschema.validators.validator_for(schema, jsonschema.Draft202012Validator)
if error := jsonschema.exceptions.best_match(kind(schema, registry=referencing.Registry()).iter_errors(output)):
    print(json.dumps(f"{error.json_path}: {error.message}"[:500]))
"""


def _schema(value: object) -> object:
    if not isinstance(value, dict):
        raise ValueError("must be a JSON schema, as an object")
    if len(json.dumps(value)) > MAX_SCHEMA_CHARS:
        raise ValueError(f"is larger than {MAX_SCHEMA_CHARS:,} characters")
    if not all(reference.startswith("#") for reference in _references(value)):
        raise ValueError("may refer only to its own parts, with a $ref that starts with '#'")
    return value


SCHEMA = Rule(_schema, {"type": "object"})


async def check_schema(schema: dict[str, Any]) -> None:
    jsonschema = await lazy.load("jsonschema")
    dialect = schema if isinstance(schema.get("$schema"), str) else {}
    kind = jsonschema.validators.validator_for(dialect, jsonschema.Draft202012Validator)
    try:
        await asyncio.to_thread(kind.check_schema, schema)
    except jsonschema.SchemaError as error:
        raise RequestError(f"schema: at {error.json_path}, {one_line(error.message, 300)}") from None


def as_answer(schema: dict[str, Any]) -> Answer:
    """A tool takes only an object, so anything else goes under the key `value`."""
    if not _is_object(schema):
        definitions: dict[str, Any] = {key: schema[key] for key in ("$defs", "definitions") if key in schema}
        inner = {key: value for key, value in schema.items() if key not in definitions}
        schema = {"properties": {"value": inner}, "required": ["value"], **definitions}
    return Answer("answer", "Give your final answer.", {**schema, "type": "object"})


async def validate_output(schema: dict[str, Any], answer: dict[str, Any], redact: Redactor, clock: Clock) -> object:
    output = redact.data(answer if _is_object(schema) else answer.get("value"))
    with tempfile.TemporaryDirectory() as name:
        file = Path(name) / "answer.json"
        file.write_text(json.dumps([schema, output]))
        command = [sys.executable, "-P", "-c", _VALIDATE, str(file)]
        try:
            exited = await run_process(command, folder=file.parent, clock=clock, timeout=VALIDATION_TIMEOUT)
        except RunError as error:
            raise RunError(f"checking the answer against the schema {error}") from None
    if exited.code:
        cause = exited.stderr.strip().rpartition("\n")[2]
        raise RunError(f"the schema cannot be applied: {one_line(cause, 200)}")
    if exited.stdout:
        raise RunError(f"the model's answer does not fit the schema, at {json.loads(exited.stdout)}")
    return output


def _is_object(schema: dict[str, Any]) -> bool:
    return schema.get("type", "object" if "properties" in schema else None) == "object"


def _references(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        yield from (value[key] for key in ("$ref", "$dynamicRef") if isinstance(value.get(key), str))
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _references(item)
