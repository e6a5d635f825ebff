"""The tool loop: ask the model, run its calls, and ask again until it answers."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from bridge.agent.tools.toolbox import Toolbox
from bridge.models.messages import Message, tool_message
from cron.run import RunError
from heartbeat.judging.answer import Answer

if TYPE_CHECKING:
    from bridge.models.feature import Models


@dataclass(slots=True)
class Steps:
    """How often the model may still be asked. A turn shares them with those that it spawns."""

    left: int


@dataclass(frozen=True, slots=True)
class Finished:
    text: str
    answer: dict[str, Any] | None
    said: list[Message]
    """All that followed the prompt. It ends with a message of the model's that has no calls."""


async def converse(
    models: "Models", toolbox: Toolbox, prompt: list[Message], answer: Answer | None, steps: Steps
) -> Finished:
    active, said = toolbox.turn.active, list[Message]()
    reserved = int(toolbox.turn.spawned)  # Its parent needs a step to read the outcome.
    while steps.left > reserved:
        steps.left -= 1
        reply = await models.complete(active, [*prompt, *said], toolbox.offered(), answer)
        ends = reply.answer is not None or not reply.calls
        if not ends and steps.left <= reserved:
            break  # Nobody would read what these calls give.
        said.append(reply.message)
        for call in reply.calls:
            said.append(tool_message(call, await toolbox.call(call)))
        if ends:
            if reply.calls:
                said.append({"role": "assistant", "content": reply.text or "Done."})
            return Finished(reply.text, reply.answer, said)
    raise RunError(f"no answer after {active.job.max_steps} steps of tool calls; `max_steps` sets this limit")
