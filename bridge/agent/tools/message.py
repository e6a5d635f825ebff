"""The `message` tool."""

from bridge.agent.tools.tool import TEXT, Arguments, Refused, Suppressed, Tool, ToolError, Turn
from bridge.runs.active import ActiveRun
from cron.decision import Note
from heartbeat.judging.silence import read_tokens, strip_reasoning

MAX_MESSAGES = 5
LONGEST_MESSAGE = 8000


def messages_sent(active: ActiveRun) -> list[Note]:
    return [note for note in active.told if note.kind in ("message", "reply")]


async def _send(turn: Turn, arguments: Arguments) -> str:
    active = turn.active
    if reason := _why_silent(turn):
        raise Suppressed(f"nothing was sent, because {reason}")
    deliver = _targets(turn, arguments.get("channel"))
    reading = read_tokens(strip_reasoning(arguments["text"]))
    if reading.silent:
        return "Nothing was sent, because that text means that there is nothing to tell."
    if not 0 < len(reading.text) <= LONGEST_MESSAGE:
        raise ToolError(f"the text must have 1 to {LONGEST_MESSAGE} characters")
    # Whoever is chatting is awake, so the quiet hours do not hold what goes to them.
    to_chat = active.job.kind == "chat" and deliver is None
    note = Note("reply" if to_chat else "message", reading.text, deliver=deliver, by_model=True)
    if note in active.told:
        return "That was already sent."
    if len(messages_sent(active)) >= MAX_MESSAGES:
        raise Refused(f"a run sends at most {MAX_MESSAGES} messages")
    active.will_change()
    active.tell(note)
    return "Sent."


def _why_silent(turn: Turn) -> str | None:
    job = turn.active.job
    if turn.caller == "ask":
        return "agent/ask notifies nobody"
    if job.notify == "never":
        return "the job has notify: never"
    return "the job has deliver: none" if set(job.deliver) <= {"none"} else None


def _targets(turn: Turn, channel: str | None) -> tuple[str, ...] | None:
    """The model picks a channel of the owner's, never a recipient. None stands for the job's own targets."""
    job = turn.active.job
    own = [f"{name}:{to}" if to else name for name, to in turn.core.notifier.targets(Note("message", ""), job)]
    matching = tuple(target for target in own if channel in (target, target.partition(":")[0]))
    if not channel or len(matching) == len(own):
        return None
    if matching or channel in turn.core.config.channels:
        return matching or (channel,)
    raise Refused(
        f"'{channel[:80]}' is neither where this run delivers nor a channel of config.yaml; "
        "an entry under `channels` would grant a channel, and nothing grants a recipient"
    )


MESSAGE = Tool(
    "message",
    "Send the user a message now, apart from your reply.",
    _send,
    {"text": TEXT, "channel": {**TEXT, "description": "optional"}},
    ("text",),
    offered=lambda turn: _why_silent(turn) is None,
)
