"""A check or a job that is not in service."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

Origin = Literal["devices", "words", "checklist", "recipe"]


@dataclass(frozen=True)
class Draft:
    """A suggestion as its origin makes it."""

    id: str
    origin: Origin
    definition: Mapping[str, Any]
    """Its keys, as in its file, without `id`."""
    reason: str = ""
    """Why it is suggested: the owner's own words, or a sentence about the devices."""
    essential: bool = False
    subject: str = ""
    """What a dismissal is remembered by, if the id can change, as it does when a device is renamed."""
    tokens_saved: int = 0
    """The prompt tokens that it would cost in a day to have the model judge it instead."""
    is_job: bool = False
    jobs: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """The keys of the jobs that its buttons run, by their ids."""
    controls: Sequence[str] = ()
    """The entities among which such a job picks the one that its alert is about."""
    use: int = 0
    """How common its kind is among homes."""
    devices: int = 0
    """How many it watches, if it is offered for them."""


@dataclass(frozen=True, kw_only=True)
class Suggestion(Draft):
    """A draft as the owner sees it."""

    name: str
    summary: str
    """Written by `describe`, and never by a model."""
    backtest: str
    """Such as "would have told you twice in the last 30 days"."""
