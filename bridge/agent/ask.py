"""`agent/ask`: one turn whose answer goes to the requester and to nobody else. Its JSON schema is not trusted."""

import asyncio
import json
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any

from bridge.agent.services import Services
from bridge.agent.turns import Task, Turns
from bridge.config import rules
from bridge.config.definition import adhoc_job
from bridge.config.job import OPTIONS
from bridge.config.rules import Rule
from bridge.config.sections import keys
from bridge.operations.table import Data, Request, RequestError
from bridge.runs.active import Action, ActiveRun, Outcome
from bridge.util import lazy
from bridge.util.encoding import from_json, to_json
from bridge.util.processes import run_process
from bridge.util.text import one_line
from cron.decision import Decision
from cron.run import Result, RunError, new_id
from cron.text import did_you_mean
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

JOB_ID = "agent.ask"
MAX_AT_ONCE = 20


def _schema(value: object) -> object:
    if not isinstance(value, dict):
        raise ValueError("must be a JSON schema, as an object")
    if len(json.dumps(value)) > MAX_SCHEMA_CHARS:
        raise ValueError(f"is larger than {MAX_SCHEMA_CHARS:,} characters")
    if not all(reference.startswith("#") for reference in _references(value)):
        raise ValueError("may refer only to its own parts, with a $ref that starts with '#'")
    return value


SCHEMA = Rule(_schema, {"type": "object"})
_SETTINGS = (
    *("model", "thinking", "tools", "skills", "skill", "light_context", "session", "context_from"),
    *("max_steps", "timeout", "retries", "timezone"),
)
ASK_RULE = keys({"prompt": rules.text, "schema": SCHEMA} | {key: OPTIONS[key] for key in _SETTINGS}, ["prompt"])


async def ask(services: Services, turns: Turns, request: Request) -> Data:
    config, options = services.config, dict(request.body)
    if (schema := options.pop("schema", None)) is not None:
        await _check_schema(schema)
    if (model := options.get("model")) and model not in config.models:
        raise RequestError(f"model: there is no model '{model}'{did_you_mean(model, config.models)}")
    if sum(active.job.id == JOB_ID for active in services.runner.active) >= MAX_AT_ONCE:
        raise RequestError(f"too many requests; {MAX_AT_ONCE} of agent/ask are being answered", "too_many")
    job = adhoc_job(JOB_ID, "ask", config, name="Ask", **options)
    job = replace(job, skills=(*job.skills, job.skill)) if job.skill else job
    action = Action(partial(_perform, services, turns, schema), queued=True)
    active = services.runner.start(job, "manual", action=action, lane=f"ask {new_id()}")
    result = await active.ended()
    if result.status != "ok":
        raise RequestError(result.error or result.reason or result.status, "failed")
    output = result.output if schema is None else from_json(result.output or "")
    return {"output": output, "run_id": active.run.id, "model": active.run.model}


async def _perform(services: Services, turns: Turns, schema: dict[str, Any] | None, active: ActiveRun) -> Outcome:
    answer = None if schema is None else _as_answer(schema)
    finished = await turns.take(active, Task(active.job.prompt or "", "ask", answer=answer))
    output = finished.text if schema is None else to_json(await _validated(schema, finished.answer or {}, services))
    return Outcome(Result("ok", output), Decision("reply", "The answer went to the requester."))


async def _check_schema(schema: dict[str, Any]) -> None:
    jsonschema = await lazy.load("jsonschema")
    dialect = schema if isinstance(schema.get("$schema"), str) else {}
    kind = jsonschema.validators.validator_for(dialect, jsonschema.Draft202012Validator)
    try:
        await asyncio.to_thread(kind.check_schema, schema)
    except jsonschema.SchemaError as error:
        raise RequestError(f"schema: at {error.json_path}, {one_line(error.message, 300)}") from None


def _as_answer(schema: dict[str, Any]) -> Answer:
    """Puts anything but an object under the key `value`, since a tool takes only objects."""
    if not _is_object(schema):
        definitions: dict[str, Any] = {key: schema[key] for key in ("$defs", "definitions") if key in schema}
        inner = {key: value for key, value in schema.items() if key not in definitions}
        schema = {"properties": {"value": inner}, "required": ["value"], **definitions}
    return Answer("answer", "Give your final answer.", {**schema, "type": "object"})


async def _validated(schema: dict[str, Any], answer: dict[str, Any], services: Services) -> object:
    output = services.redact.data(answer if _is_object(schema) else answer.get("value"))
    with tempfile.TemporaryDirectory() as name:
        file = Path(name) / "answer.json"
        file.write_text(json.dumps([schema, output]))
        command = [sys.executable, "-P", "-c", _VALIDATE, str(file)]
        try:
            exited = await run_process(command, folder=file.parent, clock=services.clock, timeout=VALIDATION_TIMEOUT)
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
