"""The tool loop: ask the model, run its calls, and ask again until it answers."""

from dataclasses import dataclass
from typing import Any

from bridge.agent.toolbox import Toolbox
from bridge.models.feature import Models
from bridge.models.messages import ModelMessage, tool_message
from cron.run import RunError
from heartbeat.judging.answer import Answer


@dataclass(slots=True)
class StepBudget:
    """How often the model may still be asked. A turn shares them with those that it spawns."""

    left: int


@dataclass(frozen=True, slots=True)
class TurnResult:
    text: str
    answer: dict[str, Any] | None
    messages: list[ModelMessage]
    """All that followed the prompt. It ends with a message of the model's that has no calls."""


async def run_tool_loop(
    models: Models, toolbox: Toolbox, prompt: list[ModelMessage], answer: Answer | None, steps: StepBudget
) -> TurnResult:
    active, messages = toolbox.turn.active, list[ModelMessage]()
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
