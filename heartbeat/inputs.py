"""All that can happen to a check."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from heartbeat.judging.questions import Case
from heartbeat.judging.report import Verdict
from heartbeat.state import ScriptOutput


@dataclass(frozen=True, slots=True)
class Defined:
    """The check was put in service, maybe after an edit."""


@dataclass(frozen=True, slots=True)
class ValueChanged:
    key: str | None = None
    """The one member that it concerns, if it leaves all the others as they were."""
    live: bool = False
    """A live message brought a watched value."""


@dataclass(frozen=True, slots=True)
class Retired:
    """The check is taken out of service."""


@dataclass(frozen=True, slots=True)
class SetMuted:
    muted: bool


@dataclass(frozen=True, slots=True)
class SetHeldBy:
    check_id: str | None


@dataclass(frozen=True, slots=True)
class Tick:
    """Time has passed."""

    keys: Sequence[str] | None = None
    """Those whose wake has come; None for all."""


@dataclass(frozen=True, slots=True)
class ClockStepped:
    by: timedelta


@dataclass(frozen=True, slots=True)
class Failed:
    """An input could not be evaluated."""

    key: str
    cause: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Command:
    key: str | None = None
    keys: Sequence[str] = ()
    """Those of a grouped message, of which some may have resolved since."""
    by: str | None = None


@dataclass(frozen=True, slots=True)
class Acknowledge(Command):
    pass


@dataclass(frozen=True, slots=True)
class Snooze(Command):
    until: datetime


@dataclass(frozen=True, slots=True)
class Unacknowledge(Command):
    pass


@dataclass(frozen=True, slots=True)
class Unsnooze(Command):
    pass


@dataclass(frozen=True, slots=True)
class Dismiss(Command):
    pass


@dataclass(frozen=True, slots=True)
class Pause(Command):
    until: datetime | None = None


@dataclass(frozen=True, slots=True)
class Resume(Command):
    pass


@dataclass(frozen=True, slots=True)
class AskAgain:
    """The user wants a fresh verdict on each key for which `when` holds without an alert."""


@dataclass(frozen=True, slots=True)
class ScriptRan:
    output: ScriptOutput
    slot: datetime


@dataclass(frozen=True, slots=True)
class Judged:
    """At a beat, in the mode `report`."""

    case: Case
    verdicts: Sequence[Verdict]
    slot: datetime


@dataclass(frozen=True, slots=True)
class JudgedInText:
    """At a beat, in a mode that gives one text for all checks."""

    case: Case
    text: str
    told: bool
    slot: datetime


@dataclass(frozen=True, slots=True)
class NotJudged:
    """A beat did not ask about this check."""

    case: Case
    slot: datetime | None
    """None if the check was not due."""


@dataclass(frozen=True, slots=True)
class Confirmed:
    """The model's word on the keys for which `when` holds."""

    case: Case
    verdicts: Sequence[Verdict]
    called: bool = True


@dataclass(frozen=True, slots=True)
class BeatEnded:
    pass


Input = (
    Defined
    | ValueChanged
    | Retired
    | SetMuted
    | SetHeldBy
    | Tick
    | ClockStepped
    | Failed
    | Acknowledge
    | Snooze
    | Unacknowledge
    | Unsnooze
    | Dismiss
    | Pause
    | Resume
    | AskAgain
    | ScriptRan
    | Judged
    | JudgedInText
    | NotJudged
    | Confirmed
    | BeatEnded
)
