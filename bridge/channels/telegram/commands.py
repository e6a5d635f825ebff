"""Carries out the commands of a chat, which need no model."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from bridge.channels.transport import Inbox
from bridge.config.mistakes import ConfigError
from bridge.notify.notifier import SNOOZE_FOR
from bridge.operations.table import Data, RequestError
from cron.duration import format_duration, parse_duration
from cron.language import _
from cron.wording import sentence, worded_duration

MIN_SPAN, MAX_SPAN = timedelta(seconds=1), timedelta(days=365)
_USUAL_SPANS = {"snooze": SNOOZE_FOR, "mute": timedelta(hours=1)}
_ANSWERS = ("ack", "snooze", "done")


@dataclass(frozen=True, slots=True)
class Command:
    verb: str
    name: str
    """The id of a check or a job, `all`, or nothing."""
    span: timedelta

    @classmethod
    def read(cls, verb: str, words: Sequence[str]) -> "Command | None":
        """Reads `/snooze leak 2h`, `/snooze 2 hours` and the like. Returns None for anything else."""
        is_named = verb in _ANSWERS and words and not (verb == "snooze" and _span_in(words))
        name, rest = (words[0], words[1:]) if is_named else ("", words)
        span = _span_in(rest) if rest else _USUAL_SPANS.get(verb, SNOOZE_FOR)
        return cls(verb, name, span) if span and (verb in _USUAL_SPANS or not rest) else None

    @property
    def can_be_late(self) -> bool:
        """Says whether it cannot touch anything that its sender has not seen."""
        return self.verb == "status" or (self.verb in _ANSWERS and self.name in ("", "all"))


def _span_in(words: Sequence[str]) -> timedelta | None:
    try:
        span = parse_duration(" ".join(words))
    except ValueError:
        return None
    return span if MIN_SPAN <= span <= MAX_SPAN else None


def carry_out(inbox: Inbox, channel: str, command: Command, by: str, shown: Sequence[str]) -> str:
    """Returns the reply. `shown` has the ids of the notifications that the sender can mean."""
    if command.verb == "status":
        return inbox.status()
    if command.verb in _ANSWERS and command.name in ("", "all"):
        return _answer_shown(inbox, channel, command, by, shown)
    try:
        return _request(inbox, command, {"by": by} | ({"id": command.name} if command.name else {}))
    except (RequestError, ConfigError) as error:
        return sentence(str(error))


def help_text() -> str:
    return _(
        "/status shows how the home stands.\n"
        "/ack acknowledges an alert, /snooze 2h silences it for a while, and /done ends a reminder. "
        "Send them as a reply to the message, or add the id of the check or job.\n"
        "/mute 2h holds all that is not urgent, and /unmute ends that."
    )


def _answer_shown(inbox: Inbox, channel: str, command: Command, by: str, shown: Sequence[str]) -> str:
    waiting = [each for id in shown if (each := inbox.answers.waiting_for(id, command.verb))]
    if not waiting:
        return _("Nothing here is waiting for that answer.")
    if len(waiting) > 1 and not command.name:
        question = _("Several are waiting. Reply to the one that you mean, or send /{verb} all.", verb=command.verb)
        return "\n".join([question, *(f"- {each.title}" for each in waiting)])
    answers = (inbox.answers.press(channel, each.id, command.verb, by, snooze_for=command.span) for each in waiting)
    return "\n".join(f"{each.title}: {answer.text}" for each, answer in zip(waiting, answers, strict=True))


def _request(inbox: Inbox, command: Command, body: Data) -> str:
    call, span = inbox.services.operations.call_now, command.span
    match command.verb:
        case "ack":
            call("check/ack", body)
            return _("Acknowledged by {name}.", name=body["by"])
        case "snooze":
            call("check/snooze", body | {"for": format_duration(span)})
            return _("Snoozed for {duration}.", duration=worded_duration(span))
        case "done":
            call("job/done", body)
            return _("Marked as done by {name}.", name=body["by"])
        case "mute":
            call("heartbeat/mute", body | {"for": format_duration(span)})
            return _("All checks but the urgent ones are muted for {duration}.", duration=worded_duration(span))
        case "unmute":
            call("heartbeat/unmute", body)
            return _("The checks are no longer muted.")
    return help_text()
