"""The tool loop of one turn: which tools are offered, and how each call is checked, run and recorded."""

import json
import logging
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from bridge.agent.tool import MAX_OUTPUT_CHARS, Tool, ToolError, ToolRefused, ToolSuppressed, Turn
from bridge.config import permissions
from bridge.models.conform import conform
from bridge.models.messages import ModelMessage, ToolCall, ToolSpec, tool_message
from bridge.store.database import StoreError
from bridge.util.text import one_line, shorten
from cron.run import RunError, RunSkipped
from cron.text import encodable
from heartbeat.judging.answer import Answer

log = logging.getLogger(__name__)

MAX_RECORDED = 100
_MAX_RECORD_CHARS = 400


@dataclass(frozen=True, slots=True)
class TurnResult:
    text: str
    answer: dict[str, Any] | None
    messages: list[ModelMessage]
    """All that followed the prompt. It ends with a message of the model's that has no calls."""


class Toolbox:
    def __init__(self, turn: Turn, tools: Iterable[Tool]) -> None:
        self.turn = turn
        self._redact = turn.services.redact
        self._tools = {tool.name: tool for tool in tools}
        self._succeeded = False
        self._failures: list[str] = []

    def offered(self) -> list[ToolSpec]:
        return [
            ToolSpec(tool.name, self._redact(tool.description), tool.parameters)
            for tool in self._tools.values()
            if tool.offered and not self._withheld(tool)
        ]

    @property
    def only_failures(self) -> str | None:
        """What went wrong, if there were calls and none of them worked."""
        if self._succeeded or not self._failures:
            return None
        return f"every tool call failed: {'; '.join(list(dict.fromkeys(self._failures))[:3])}"

    async def call(self, call: ToolCall) -> str:
        """Returns what the model gets back. The record says `interrupted` if the run ends first."""
        record = self._record("tools", call, status="interrupted")
        try:
            output = await self._run(call)
        except (StoreError, RunSkipped):
            raise
        except Exception as error:
            return self._failed(call, record, error)
        record["status"] = "ok"
        self._succeeded = True
        if not isinstance(output, str):
            output = json.dumps(output, ensure_ascii=False, separators=(",", ":"), default=str)
        return self._bounded(output) or "(empty)"

    async def _run(self, call: ToolCall) -> object:
        if (tool := self._tools.get(call.name)) is None:
            raise ToolRefused(f"there is no tool '{call.name}'")
        if reason := self._withheld(tool):
            raise ToolRefused(reason)
        if call.error:
            raise ToolError(call.error)
        try:
            arguments = (
                call.arguments if tool.checks_arguments else conform(call.arguments, tool.parameters, "the call")
            )
        except ValueError as error:
            raise ToolError(str(error)) from None
        return await tool.run(self.turn, arguments)

    def _withheld(self, tool: Tool) -> str | None:
        named = self.turn.job.tools
        if named is not None and not any(fnmatchcase(tool.name, pattern) for pattern in named):
            return f"'{tool.name}' is not in this job's `tools`"
        return tool.withheld(self.turn)

    def _failed(self, call: ToolCall, record: dict[str, Any], error: Exception) -> str:
        reason = self._bounded(_reason(call, error))
        refused = isinstance(error, ToolRefused | permissions.Refused)
        record.update(status="refused" if refused else "failed", error=one_line(reason, _MAX_RECORD_CHARS))
        if refused:
            self._record("refused", call, reason=record["error"])
        if not isinstance(error, ToolSuppressed):
            self._failures.append(f"{record['name']}: {record['error']}")
        return f"{'ToolRefused' if refused else 'Error'}: {reason}"

    def _record(self, key: str, call: ToolCall, **fields: str) -> dict[str, Any]:
        details: dict[str, Any] = self.turn.active.run.details
        arguments = self._redact(json.dumps(call.arguments, ensure_ascii=False))
        record = {"name": call.name, "arguments": one_line(arguments, _MAX_RECORD_CHARS // 2), **fields}
        if len(details[key]) < MAX_RECORDED:
            details[key].append(record)
        else:
            details[f"{key}_omitted"] = details.get(f"{key}_omitted", 0) + 1
        return record

    def _bounded(self, text: str) -> str:
        return encodable(shorten(self._redact(text), MAX_OUTPUT_CHARS))


def _reason(call: ToolCall, error: Exception) -> str:
    if isinstance(error, RunError):
        return str(error)
    if isinstance(error, TimeoutError):
        return "it took too long, and was given up"
    log.error("The tool %s failed", call.name, exc_info=error)
    return f"internal error: {type(error).__name__}; the log has more"


async def run_tool_loop(toolbox: Toolbox, prompt: list[ModelMessage], answer: Answer | None) -> TurnResult:
    """Asks the model, runs its calls, and asks again until it answers."""
    active, models, steps = toolbox.turn.active, toolbox.turn.services.models, toolbox.turn.steps
    messages: list[ModelMessage] = []
    reserved = int(toolbox.turn.spawned)  # Its parent needs a step to read the outcome.
    while steps.left > reserved:
        steps.left -= 1
        reply = await models.complete(active, [*prompt, *messages], toolbox.offered(), answer)
        ends = reply.answer is not None or not reply.calls
        if not ends and steps.left <= reserved:
            break  # Nobody would read what these calls give.
        messages.append(reply.message)
        for call in reply.calls:
            messages.append(tool_message(call, await toolbox.call(call)))
        if ends:
            if reply.calls:
                messages.append({"role": "assistant", "content": reply.text or "Done."})
            return TurnResult(reply.text, reply.answer, messages)
    raise RunError(f"no answer after {active.job.max_steps} steps of tool calls; `max_steps` sets this limit")
