"""All that can happen to a check."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from heartbeat.judging.questions import Case
from heartbeat.judging.report import Verdict
from heartbeat.state import ScriptOutput

Verb = Literal["pause", "resume", "ack", "unack", "snooze", "unsnooze", "resolve"]


class Input:
    __slots__ = ()


@dataclass(frozen=True, slots=True)
class Defined(Input):
    """The check was put in service, maybe after an edit."""


@dataclass(frozen=True, slots=True)
class ValueChanged(Input):
    key: str | None = None
    """The one member that it concerns, if it leaves all the others as they were."""
    live: bool = False
    """A live message brought a watched value."""


@dataclass(frozen=True, slots=True)
class Retired(Input):
    """The check is taken out of service."""


@dataclass(frozen=True, slots=True)
class SetMuted(Input):
    muted: bool


@dataclass(frozen=True, slots=True)
class SetHeldBy(Input):
    check_id: str | None


@dataclass(frozen=True, slots=True)
class Tick(Input):
    """Time has passed."""

    keys: Sequence[str] | None = None
    """Those whose wake has come; None for all."""


@dataclass(frozen=True, slots=True)
class ClockStepped(Input):
    by: timedelta


@dataclass(frozen=True, slots=True)
class Failed(Input):
    """An input could not be evaluated."""

    key: str
    cause: str


@dataclass(frozen=True, slots=True)
class Command(Input):
    """What a person does to a check or its alerts."""

    verb: Verb
    until: datetime | None = None
    """The end of a snooze or a pause."""
    key: str | None = None
    keys: Sequence[str] = ()
    """Those of a grouped message, of which some may have resolved since."""
    by: str | None = None


@dataclass(frozen=True, slots=True)
class AskAgain(Input):
    """The user wants a fresh verdict on each key for which `when` holds without an alert."""


@dataclass(frozen=True, slots=True)
class ScriptRan(Input):
    output: ScriptOutput
    slot: datetime


@dataclass(frozen=True, slots=True)
class Judged(Input):
    """At a beat, in the mode `report`."""

    case: Case
    verdicts: Sequence[Verdict]
    slot: datetime


@dataclass(frozen=True, slots=True)
class JudgedInText(Input):
    """At a beat, in a mode that gives one text for all checks."""

    case: Case
    text: str
    told: bool
    slot: datetime


@dataclass(frozen=True, slots=True)
class NotJudged(Input):
    """A beat did not ask about this check."""

    case: Case
    slot: datetime | None
    """None if the check was not due."""


@dataclass(frozen=True, slots=True)
class Confirmed(Input):
    """The model's word on the keys for which `when` holds."""

    case: Case
    verdicts: Sequence[Verdict]
    called: bool = True


@dataclass(frozen=True, slots=True)
class BeatEnded(Input):
    """A beat has passed, which counts toward telling that the check cannot be checked."""
