"""One step of a check while it is being worked out. It never changes the old state."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from cron.decision import DecisionRule, Kind, Note
from heartbeat.check import IMAGE_ENTITY, Check
from heartbeat.check_values import scope_of
from heartbeat.events import AlertEvent, AlertEventKind, Event, Finding
from heartbeat.expressions.errors import ExpressionError
from heartbeat.expressions.scope import Scope
from heartbeat.state import Alert, CheckState, Condition, HeldNote, Unknown
from heartbeat.values.view import ValueView

IDLE = Condition()

ToldElsewhere = Callable[[Check, str], bool]
"""Says whether another check speaks for this one of a sender that has failed."""


@dataclass(slots=True)
class Transition:
    check: Check
    state: CheckState
    """The very object that was given, for as long as nothing has changed."""
    now: datetime
    values: ValueView
    is_told_elsewhere: ToldElsewhere
    events: list[Event] = field(default_factory=list)
    wakes: dict[str, datetime] = field(default_factory=dict)
    """When each key that was looked at next needs a `tick`. Earlier wakes stand; a needless one does no harm."""
    cost: int = 0
    """In the steps of its expressions."""
    _copies: dict[str, dict[str, Any]] = field(default_factory=dict)

    def scope(self) -> Scope:
        return scope_of(self.check, self.state, self.values, self.now)

    def subject(self, key: str) -> str:
        """Returns how sentences name the check, or one key of it. A device's key is an id that nobody knows."""
        watch = self.check.member_watch
        member = (key and watch and watch.own_name(key, self.values)) or key
        return f"{self.check.name} ({member})" if key else self.check.name

    def update(self, **fields: Any) -> None:
        if any(getattr(self.state, name) != value for name, value in fields.items()):
            self.state = replace(self.state, **fields)

    def set_alert(self, key: str, alert: Alert | None) -> None:
        self._set("alerts", key, alert)

    def set_unknown(self, key: str, unknown: Unknown | None) -> None:
        self._set("unknowns", key, unknown)

    def set_condition(self, key: str, condition: Condition | None) -> None:
        self._set("conditions", key, None if condition is IDLE or condition == IDLE else condition)

    def set_snooze(self, key: str, until: datetime | None) -> None:
        self._set("snoozes", key, until)

    def set_held(self, name: str, note: HeldNote | None) -> None:
        self._set("held", name, note)

    def set_told_key(self, key: str, told: datetime | None) -> None:
        self._set("told_keys", key, told)

    def wake(self, key: str, moment: datetime | None) -> None:
        if moment and (key not in self.wakes or moment < self.wakes[key]):
            self.wakes[key] = moment

    def find(self, rule: DecisionRule, reason: str, note: Note | None = None) -> None:
        self.events.append(Finding(rule, reason, note))

    def record(self, kind: AlertEventKind, key: str, message: str = "", by: str | None = None) -> None:
        self.events.append(AlertEvent(kind, key, message, by))

    def note(self, kind: Kind, key: str, message: str) -> Note:
        check, about_itself = self.check, kind in ("failure", "recovery")
        # Tags of their own, so that these never replace the card of an open alert.
        family = "unknown" if about_itself else "notice" if kind == "notice" else "check"
        is_news = kind in ("alert", "reminder", "notice")
        return Note(
            kind,
            message,
            title=check.name,
            check=check.id,
            key=key or None,
            deliver=check.deliver,
            priority="normal" if about_itself and check.priority == "urgent" else check.priority,
            tag=".".join(filter(None, (family, check.id, key))),
            by_model=not check.when and not about_itself,
            buttons=check.buttons if is_news else (),
            image=self._image(key) if is_news else None,
        )

    def _image(self, key: str) -> str | None:
        """Returns the entity of the check's `image`. A fault in that must not cost the text."""
        with suppress(ExpressionError):
            if self.check.image and IMAGE_ENTITY.fullmatch(
                entity := self.check.image.render(self.scope().of_member(key))
            ):
                return entity
        return None

    def _set(self, name: str, key: str, value: object) -> None:
        """Sets or removes an entry of one of the state's mappings, which is copied at its first change in a step."""
        current = getattr(self.state, name)
        if current.get(key) == value:
            return
        if self._copies.get(name) is not current:
            self._copies[name] = dict(current)
            copied: dict[str, Any] = {name: self._copies[name]}
            self.state = replace(self.state, **copied)
        if value is None:
            del self._copies[name][key]
        else:
            self._copies[name][key] = value


Input = Callable[[Transition], None]
"""Something that happens to a check: a function of the step, with any further arguments bound by `partial`."""
