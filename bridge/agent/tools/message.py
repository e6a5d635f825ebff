"""The `message` tool."""

from bridge.agent.tool import TEXT, Arguments, Tool, ToolError, ToolRefused, ToolSuppressed, Turn
from bridge.runs.active import ActiveRun
from cron.decision import Note
from heartbeat.judging.silence import read_tokens, strip_reasoning

MAX_MESSAGES = 5
MAX_MESSAGE_CHARS = 8000


def messages_sent(active: ActiveRun) -> list[Note]:
    return [note for note in active.told if note.kind in ("message", "reply")]


def message_tools(turn: Turn) -> list[Tool]:
    description = "Send the user a message now, apart from your reply."
    properties = {"text": TEXT, "channel": {**TEXT, "description": "optional"}}
    return [Tool("message", description, _send, properties, ("text",), offered=not _why_silent(turn))]


async def _send(turn: Turn, arguments: Arguments) -> str:
    active = turn.active
    if reason := _why_silent(turn):
        raise ToolSuppressed(f"nothing was sent, because {reason}")
    deliver = _targets(turn, arguments.get("channel"))
    reading = read_tokens(strip_reasoning(arguments["text"]))
    if reading.silent:
        return "Nothing was sent, because that text means that there is nothing to tell."
    if not 0 < len(reading.text) <= MAX_MESSAGE_CHARS:
        raise ToolError(f"the text must have 1 to {MAX_MESSAGE_CHARS} characters")
    # Whoever is chatting is awake, so the quiet hours do not hold what goes to them.
    to_chat = active.job.kind == "chat" and deliver is None
    note = Note("reply" if to_chat else "message", reading.text, deliver=deliver, by_model=True)
    if note in active.told:
        return "That was already sent."
    if len(messages_sent(active)) >= MAX_MESSAGES:
        raise ToolRefused(f"a run sends at most {MAX_MESSAGES} messages")
    active.will_change()
    active.tell(note)
    return "Sent."


def _targets(turn: Turn, channel: str | None) -> tuple[str, ...] | None:
    """Lets the model pick a channel of the owner's, never a recipient. None stands for the job's own targets."""
    own = [f"{name}:{to}" if to else name for name, to in turn.services.notifier.targets(Note("message", ""), turn.job)]
    matching = tuple(target for target in own if channel in (target, target.partition(":")[0]))
    if not channel or len(matching) == len(own):
        return None
    if matching or channel in turn.config.channels:
        return matching or (channel,)
    raise ToolRefused(
        f"'{channel[:80]}' is neither where this run delivers nor a channel of config.yaml; "
        "an entry under `channels` would grant a channel, and nothing grants a recipient"
    )


def _why_silent(turn: Turn) -> str | None:
    if turn.caller == "ask":
        return "agent/ask notifies nobody"
    if turn.job.notify == "never":
        return "the job has notify: never"
    return "the job has deliver: none" if set(turn.job.deliver) <= {"none"} else None
