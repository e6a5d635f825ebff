"""What comes of one probe."""

from typing import Any, Literal, NamedTuple

Reach = Literal["home", "internet", "no name", "no route"]
"""Where the host is that it tried. The last two are failures that a home with no connection would see."""


class Result(NamedTuple):
    value: Any = None
    reach: Reach = "home"
    fault: str | None = None
    """Why this probe could not be made, which says nothing of its host."""
    problem: tuple[str, str] | None = None
    """The id and the message of a problem of the bridge that keeps it, and others like it, from seeing."""

    @property
    def has_answer(self) -> bool:
        if isinstance(self.value, dict):
            return bool(self.value["up"] or self.value.keys() & {"status", "certificate_days"})
        return self.value is not None

    @property
    def is_cut_off(self) -> bool:
        return self.reach in ("no name", "no route")


class Down(Exception):
    """The host failed. The text says how, and never holds a part of the address."""


class CannotProbe(Exception):
    """The fault is on our side. The text says what to do."""
