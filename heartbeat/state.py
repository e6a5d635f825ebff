"""All that is remembered of a check. Nothing here is changed in place. A check with one problem uses the key ""."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from cron.decision import Kind
from cron.language import _

Status = Literal["ok", "alert", "unknown"]

EVERY_KEY = "#"
"""Stands for all keys of a check. No topic or entity has this name, and no key from a model keeps it."""

JudgedValues = Mapping[str, Mapping[str, Any]]
"""What a model was shown: for each name, the value of each member, or of "" if it has none."""


@dataclass(frozen=True, slots=True)
class Alert:
    message: str
    since: datetime
    told: datetime | None = None
    """When the user last heard of it. None if it opened during a snooze or the mute."""
    acknowledged: bool = False
    reminders: int = 0
    escalated_to: tuple[str, ...] = ()
    jobs_run: tuple[str, ...] = ()
    """These two have an entry for each time that a step of `escalate` told that target, or ran that job."""
    in_doubt: bool = False
    """A value that may be out of date says that it has ended."""
    returned: datetime | None = None
    """When the problem came back, if it had gone since the last answer, but for less than `clear_for`."""
    reminder_owed: bool = False
    """A reminder fell due while the problem was gone. It is sent if the problem comes back."""


@dataclass(frozen=True, slots=True)
class HeldNote:
    """A notification that waits for the end of a snooze, the mute or a group."""

    kind: Kind
    key: str
    message: str
    deliver: tuple[str, ...] | None
    time: datetime
    count: int = 1

    @property
    def text(self) -> str:
        if self.count == 1 or self.kind == "reminder":
            return self.message
        return _("{message} ({count} times)", message=self.message, count=self.count)


@dataclass(frozen=True, slots=True)
class Unknown:
    """Why a key cannot be checked, and for how long."""

    cause: str
    since: datetime
    beats: int = 0
    told: bool = False
    blind: bool = False
    """The cause is told once for many checks: it is a problem of the bridge, or an alert of `unless`."""
    expected_until: datetime | None = None
    """Until then it only lacks history, which is not worth a notice."""
    sender: str = ""
    """The one device, topic or entity that is to blame, if there is one. Other checks may lack it too."""


@dataclass(frozen=True, slots=True)
class Condition:
    """Where `when` stands for one key."""

    active: bool = False
    armed: bool = False
    awaiting_verdict: bool = False
    pending_since: datetime | None = None
    """The start of the running `for` timer."""
    judged: datetime | None = None
    """When the model found nothing wrong although `when` holds."""
    judged_values: JudgedValues | None = None


@dataclass(frozen=True, slots=True)
class Notice:
    key: str
    message: str
    told: datetime
    last_said: datetime


@dataclass(frozen=True, slots=True)
class ScriptOutput:
    heard: datetime
    text: str = ""
    error: str | None = None


@dataclass(frozen=True, slots=True)
class CheckState:
    since: datetime
    status: Status = "unknown"
    message: str | None = None
    """What the last verdict said, if it opened no alert."""
    checked: bool = False
    flagged: bool = False
    """The last reply was told to the user, in a mode that has no alerts."""
    paused: bool = False
    paused_until: datetime | None = None
    pause_told: datetime | None = None
    """When the pause began, or was last told of."""
    digest: str = ""
    """Of the check that this state was reached under."""

    alerts: Mapping[str, Alert] = field(default_factory=dict)
    unknowns: Mapping[str, Unknown] = field(default_factory=dict)
    conditions: Mapping[str, Condition] = field(default_factory=dict)
    snoozes: Mapping[str, datetime] = field(default_factory=dict)
    """Apart from the alerts, so that a snooze outlasts a condition that flaps, unless the check is urgent."""
    held: Mapping[str, HeldNote] = field(default_factory=dict)
    told_keys: Mapping[str, datetime] = field(default_factory=dict)
    """For `key`, oldest first."""

    muted: bool = False
    held_by: str | None = None
    """The check of `unless` that has an open alert."""
    grouped_until: datetime | None = None
    ended: bool = False
    """It has `once`, and has told."""
    recent_notices: tuple[datetime, ...] = ()

    notices: tuple[Notice, ...] = ()
    script: ScriptOutput | None = None
    last_due: datetime | None = None
    judged: datetime | None = None
    judged_values: JudgedValues | None = None
    inconclusive_values: JudgedValues | None = None
    """Those of the last verdict, if that was "cannot tell"."""
    model_calls: tuple[datetime, ...] = ()
    """The latest that `when` caused."""

    @property
    def is_finished(self) -> bool:
        return self.ended and not self.held

    def snoozed_until(self, key: str) -> datetime | None:
        return self.snoozes.get(key) or self.snoozes.get(EVERY_KEY)
