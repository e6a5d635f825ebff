"""`agent/ask`: one turn whose answer goes to the requester, and to nobody else."""

from dataclasses import replace
from functools import partial
from typing import Any

from bridge.agent.schemas import SCHEMA, as_answer, check_schema, validate_output
from bridge.agent.turns import Task, Turns
from bridge.config import rules
from bridge.config.current import CurrentConfig
from bridge.config.definition import adhoc_job
from bridge.config.job import OPTIONS
from bridge.config.sections import keys
from bridge.operations.table import Data, Request, RequestError
from bridge.runs.active import Action, ActiveRun, Outcome
from bridge.runs.runner import Runner
from bridge.util.encoding import from_json, to_json
from cron.clock import Clock
from cron.decision import Decision
from cron.run import Result, new_id

JOB_ID = "agent.ask"
MAX_AT_ONCE = 20

_SETTINGS = (
    *("model", "thinking", "tools", "skills", "skill", "light_context", "session", "context_from"),
    *("max_steps", "timeout", "retries", "timezone"),
)
ASK_RULE = keys({"prompt": rules.text, "schema": SCHEMA} | {key: OPTIONS[key] for key in _SETTINGS}, ["prompt"])


class Ask:
    def __init__(self, clock: Clock, current_config: CurrentConfig, runner: Runner, turns: Turns) -> None:
        self._clock = clock
        self._current_config = current_config
        self._runner = runner
        self._turns = turns

    async def answer(self, request: Request) -> Data:
        config, options = self._current_config.config, dict(request.body)
        if (schema := options.pop("schema", None)) is not None:
            await check_schema(schema)
        if (model := options.get("model")) and model not in config.models:
            raise RequestError(f"model: there is no model '{model}'{rules.suggestion(model, config.models)}")
        if sum(active.job.id == JOB_ID for active in self._runner.active) >= MAX_AT_ONCE:
            raise RequestError(f"too many requests; {MAX_AT_ONCE} of agent/ask are being answered", "too_many")
        job = adhoc_job(JOB_ID, "ask", config, name="Ask", **options)
        job = replace(job, skills=(*job.skills, job.skill)) if job.skill else job
        action = Action(partial(self._perform, schema), queued=True)
        active = self._runner.start(job, "manual", action=action, lane=f"ask {new_id()}")
        result = await active.ended()
        if result.status != "ok":
            raise RequestError(result.error or result.reason or result.status, "failed")
        output = result.output if schema is None else from_json(result.output or "")
        return {"output": output, "run_id": active.run.id, "model": active.run.model}

    async def _perform(self, schema: dict[str, Any] | None, active: ActiveRun) -> Outcome:
        answer = None if schema is None else as_answer(schema)
        finished = await self._turns.take(active, Task(active.job.prompt or "", "ask", answer=answer))
        if schema is None:
            output = finished.text
        else:
            output = to_json(
                await validate_output(schema, finished.answer or {}, self._current_config.redact, self._clock)
            )
        return Outcome(Result("ok", output), Decision("reply", "The answer went to the requester."))
