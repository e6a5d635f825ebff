"""A value as one watch sees it at one moment, or why it is missing."""

from datetime import datetime
from typing import Any, NamedTuple

from cron.language import _


class Gap(NamedTuple):
    cause: str
    """A sentence without its full stop."""
    blind: bool = False
    """The bridge cannot see the source just now, or not yet, so this says nothing about the device."""


class Outage(NamedTuple):
    """A time in which a watch or a link cannot see."""

    cause: str
    since: datetime
    brief: bool = True
    """It has not lasted `blind_after` yet. Timers go on, and so do the last values of sources that are queued."""
    partial: bool = False
    """The source is still loading: the values that it gives count, but that one is missing says nothing."""


class Sample(NamedTuple):
    value: Any = None
    heard: datetime | None = None
    """Also for a value that is stale or an empty message, since those still have an age."""
    problem: str | None = None
    """With one, the value is missing."""
    stale: bool = False
    label: str = ""
    unit: str = ""
    blind: bool = False
    area: str = ""
    in_doubt: bool = False
    """The value may be out of date. It can raise an alert, but it is no all-clear."""
    after_gap: bool = False
    """It is in doubt because a later message may have been missed."""
    offline: bool = False
    unavailable: bool = False
    """Its source is known to be out of reach, and does not merely lack a value."""
    needs_no_notice: bool = False
    """The bridge tells of its gap once for all checks, if at all."""
    awaited: bool = False
    """It is missing only because no event has come yet, which `tell: each` takes for all being well."""
    reason: str = ""
    """What its source says is wrong with it."""
    battery_type: str = ""

    @property
    def gap(self) -> Gap | None:
        if self.problem:
            return Gap(self.problem, self.blind)
        if self.after_gap:
            return Gap(_("{name} has not reported since a message of it may have been missed", name=self.label))
        if self.in_doubt:
            return Gap(_("the value of {name} may be older than its last report", name=self.label))
        return None
