"""One line of the doctor's report."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Diagnosis:
    subject: str
    """What was tried, such as `broker`, `model main` or `channel telegram`."""
    status: Literal["ok", "warning", "error"]
    message: str
    fix: str | None = None
    """What the user can do about it."""
