"""A check that is not in service."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

Origin = Literal["devices", "words", "checklist"]


@dataclass(frozen=True, slots=True)
class Draft:
    """A suggestion as its origin makes it."""

    id: str
    origin: Origin
    definition: Mapping[str, Any]
    """A check's keys, as in its file, without `id`."""
    reason: str = ""
    """Why it is suggested: the owner's own words, or a sentence about the devices."""
    essential: bool = False
    subject: str = ""
    """What a dismissal is remembered by, if the id can change, as it does when a device is renamed."""
    tokens_saved: int = 0
    """The prompt tokens that it would cost in a day to have the model judge it instead."""


@dataclass(frozen=True, slots=True)
class Suggestion:
    id: str
    origin: Origin
    name: str
    summary: str
    """Written by `describe`, and never by a model."""
    definition: Mapping[str, Any]
    backtest: str
    """Such as "would have told you twice in the last 30 days"."""
    reason: str = ""
    essential: bool = False
    tokens_saved: int = 0
