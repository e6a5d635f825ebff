"""All that is remembered of a check across restarts. A check with only one problem uses the key ""."""

from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import Any, Literal

Status = Literal["ok", "alert", "unknown"]


@dataclass(slots=True)
class Alert:
    message: str
    since: datetime
    told: datetime | None = None
    """When the user last heard of it. None if it opened during a snooze."""
    acknowledged: bool = False


@dataclass(slots=True)
class Doubt:
    """Why a key is `unknown`, and for how many beats."""

    cause: str
    beats: int = 0
    told: bool = False


@dataclass(slots=True)
class Condition:
    """Where `when` stands for one key."""

    active: bool = False
    armed: bool = False
    asking: bool = False
    """It turned true, and the model's verdict is still to come."""
    turning_since: datetime | None = None
    """The start of the running `for` timer."""


@dataclass(slots=True)
class Notice:
    key: str
    message: str
    told: datetime
    last_said: datetime


@dataclass(slots=True)
class ScriptOutput:
    heard: datetime
    text: str = ""
    error: str | None = None


@dataclass(slots=True)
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
    definition: str = ""
    alerts: dict[str, Alert] = field(default_factory=dict)
    snoozes: dict[str, datetime] = field(default_factory=dict)
    """Apart from the alerts, so that a snooze outlasts a condition that flaps."""
    doubts: dict[str, Doubt] = field(default_factory=dict)
    conditions: dict[str, Condition] = field(default_factory=dict)
    notices: list[Notice] = field(default_factory=list)
    script: ScriptOutput | None = None
    last_due: datetime | None = None
    judged: datetime | None = None
    judged_values: dict[str, Any] | None = None

    def to_json(self) -> dict[str, Any]:
        row = asdict(self, dict_factory=lambda items: {name: _text(value) for name, value in items})
        return row | {"snoozes": {key: until.isoformat() for key, until in self.snoozes.items()}}

    @classmethod
    def from_json(cls, row: dict[str, Any]) -> "CheckState":
        state = cls(**_with_times(row))
        state.alerts = {key: Alert(**_with_times(each)) for key, each in row["alerts"].items()}
        state.snoozes = {key: datetime.fromisoformat(until) for key, until in row["snoozes"].items()}
        state.doubts = {key: Doubt(**each) for key, each in row["doubts"].items()}
        state.conditions = {key: Condition(**_with_times(each)) for key, each in row["conditions"].items()}
        state.notices = [Notice(**_with_times(each)) for each in row["notices"]]
        state.script = ScriptOutput(**_with_times(row["script"])) if row["script"] else None
        return state


_TIMES = frozenset({"since", "told", "turning_since", "last_said", "heard", "paused_until", "last_due", "judged"})


def _text(value: Any) -> Any:
    return value.isoformat() if isinstance(value, datetime) else value


def _with_times(row: dict[str, Any]) -> dict[str, Any]:
    return {name: datetime.fromisoformat(value) if name in _TIMES and value else value for name, value in row.items()}
