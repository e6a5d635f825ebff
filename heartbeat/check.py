"""One item of a checklist, as the user wrote it."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from cron.decision import Button, Priority
from cron.window import Window
from heartbeat.expressions.scope import MEMBER_FACTS, MEMBER_NAMES
from heartbeat.values.watch import Watch

if TYPE_CHECKING:
    from heartbeat.expressions.expression import Expression
    from heartbeat.expressions.template import Template

PROSE_ID = "checklist"
IMAGE_ENTITY = re.compile(r"(?:camera|image)\.[a-z0-9_]{1,190}")
_MAX_ID_LENGTH = 64
_LETTERS = str.maketrans({"ß": "ss", "ø": "o", "æ": "ae", "œ": "oe", "ł": "l", "đ": "d", "ı": "i", "þ": "th"})


def slug(name: str) -> str:
    letters = unicodedata.normalize("NFKD", name.lower().translate(_LETTERS))
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    words = re.sub(r"[^a-z0-9_]+", "-", plain).strip("-")[:_MAX_ID_LENGTH].rstrip("-")
    if re.search("[a-z]", words) or (words and plain.isascii()):
        return words
    return hashlib.sha256(unicodedata.normalize("NFC", name.strip()).encode()).hexdigest()[:8]


@dataclass(frozen=True, slots=True)
class Escalation:
    after: timedelta = timedelta()
    deliver: tuple[str, ...] = ()
    run: str | None = None


@dataclass(frozen=True)
class Check:
    id: str
    name: str
    interval: timedelta | None = None
    prompt: str | None = None
    watch: Mapping[str, Watch] = field(default_factory=dict)
    script: str | None = None
    when: "Expression | None" = None
    for_: timedelta = timedelta()
    arm_when: "Expression | None" = None
    clear_when: "Expression | None" = None
    for_each: str | None = None
    message: "Template | None" = None
    recheck: timedelta | None = timedelta(hours=12)
    remind: tuple[timedelta, ...] | None = None
    """None means the heartbeat's."""
    notify_resolved: bool = True
    deliver: tuple[str, ...] | None = None
    priority: Priority | None = None
    active_hours: Window | None = None
    enabled: bool = True
    clear_for: timedelta | None = None
    tell: Literal["alert", "notice", "each"] = "alert"
    key: "Template | None" = None
    once: bool = False
    group: timedelta | None = None
    unless: tuple[str, ...] = ()
    escalate: tuple[Escalation, ...] = ()
    """Sorted by `after`."""
    buttons: tuple[Button, ...] = ()
    image: "Template | None" = None
    history: timedelta | None = None
    replaces: str | None = None
    """The wording of an item of HEARTBEAT.md, which the model no longer gets while this check is in service."""
    is_fallback: bool = False
    """The bridge has added it, for alarms that none of the owner's checks covers."""

    # These come from its heartbeat, when it is put in service.
    job: str = "heartbeat"
    zone: tzinfo = UTC
    every: timedelta = timedelta(minutes=30)
    failure_after: int = 2

    @cached_property
    def digest(self) -> str:
        """A hash that changes with each edit that voids timers and verdicts. It is stored, so it must stay as it is."""

        def text_of(watch: Watch) -> str:
            return ", ".join(f"{key}={value!r}" for key, value in watch.digest_keys.items())

        watches = ", ".join(f"{name!r}: Watch({text_of(watch)})" for name, watch in self.watch.items())
        conditions = ", ".join(f"Expression({each.source!r})" for each in self.conditions)
        text = f"({self.prompt!r}, {{{watches}}}, {self.script!r}, [{conditions}], {self.for_each!r})"
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    @cached_property
    def member_watch(self) -> Watch | None:
        return self.watch[self.for_each] if self.for_each else None

    @cached_property
    def reads_all_members(self) -> bool:
        """Whether the rule of one member of `for_each` also reads the others."""
        return any(expression.reads(self.for_each or "") for expression in self.conditions)

    @property
    def sources(self) -> "list[Expression | Template]":
        return list(self.sources_by_key.values())

    @property
    def sources_by_key(self) -> "dict[str, Expression | Template]":
        keys = ("when", "arm_when", "clear_when", "message", "key", "image")
        return {key: source for key in keys if (source := getattr(self, key))}

    @cached_property
    def history_needed(self) -> dict[Watch, timedelta]:
        """How far back its rule, its templates and its prompt look at each watch."""
        needed = dict.fromkeys(self.watch.values(), self.history) if self.history else {}
        for source in self.sources:
            for name, span in source.history_needed.items():
                if watch := self.member_watch if self.for_each and name == "value" else self.watch.get(name):
                    needed[watch] = max(span, needed.get(watch, span))
        return needed

    @property
    def opens_alerts(self) -> bool:
        return self.tell == "alert" and not self.once

    @property
    def urgency(self) -> int:
        return ("low", "normal", "urgent").index(self.priority or "normal")

    def wait_before(self, *, resolving: bool) -> timedelta:
        return self.clear_for if resolving and self.clear_for is not None else self.for_

    def in_hours(self, now: datetime) -> bool:
        return self.active_hours is None or self.active_hours.contains(now, self.zone)

    @property
    def has_values(self) -> bool:
        return bool(self.watch or self.script)

    @cached_property
    def depends_on_ages(self) -> bool:
        return any(each.age_limits for each in self.conditions) or any(w.stale_after for w in self.watch.values())

    @cached_property
    def conditions(self) -> "list[Expression]":
        return list(self.conditions_by_key.values())

    @property
    def conditions_by_key(self) -> "dict[str, Expression]":
        return {key: rule for key in ("when", "arm_when", "clear_when") if (rule := getattr(self, key))}

    def mistakes(self) -> Iterator[tuple[str, str]]:
        """Yields what is wrong between the keys: the key to point at, and why."""
        if not self.prompt and not self.when:
            yield "name", "needs a `prompt` for the model to judge, or a `when`"
        yield from self._misplaced_keys()
        if self.for_each and not (self.for_each in self.watch and self.watch[self.for_each].is_wildcard):
            yield "for_each", f"must name one of this check's watches that has a wildcard; '{self.for_each}' does not"
        for name in (name for name, watch in self.watch.items() if watch.same_area):
            members = self.watch.get(self.for_each or "")
            if name == self.for_each or not (members and members.kind == self.watch[name].kind):
                yield "watch", f"`same_area` of '{name}' needs a `for_each` over another watch by type"
        for name in (name for name, watch in self.watch.items() if watch.charted_field and not watch.field):
            if self.when and self.when.takes_as_truth(name):
                cure = f"write `not {name}.up` for a probe, or `{name}.down` for a check-in"
                yield "when", f"`{name}` has several fields, so on its own it is always true; {cure}"
        given = [*(["script"] if self.script else []), *(MEMBER_NAMES if self.for_each else ())]
        for name in sorted({*given} & self.watch.keys()):
            yield "watch", f"the name '{name}' is taken by `{'script' if name == 'script' else 'for_each'}`"
        for key, source in self.sources_by_key.items():
            try:
                source.check_names([*self.watch, *given, *(MEMBER_FACTS if self.for_each else ())])
            except ValueError as error:
                yield key, str(error)

    def _misplaced_keys(self) -> Iterator[tuple[str, str]]:
        of_a_rule = {
            "for": self.for_,
            "clear_for": self.clear_for,
            "arm_when": self.arm_when,
            "clear_when": self.clear_when,
        }
        of_an_alert = {"remind": self.remind, "escalate": self.escalate}
        refusals: list[tuple[bool, Mapping[str, object], str]] = [
            (not self.when, of_a_rule | {"tell": self.tell == "each", "replaces": self.replaces}, "needs a `when`"),
            (not self.opens_alerts, of_an_alert, "needs an open alert, which `once` and this `tell` do not leave"),
            (self.tell == "each", of_a_rule | {"prompt": self.prompt}, "does not go with `tell: each`"),
            (self.tell != "each", {"key": self.key}, "goes only with `tell: each`"),
            (not self.watch, {"tell": self.tell == "each", "history": self.history}, "needs a `watch`"),
            (not self.prompt, {"history": self.history}, "is for the model's prompt; in a rule, write avg(x, '24h')"),
        ]
        for applies, values, reason in refusals:
            yield from ((key, reason) for key, value in values.items() if applies and value)


def history_needed(checks: Iterable[Check]) -> dict[Watch, timedelta]:
    needed: dict[Watch, timedelta] = {}
    for check in checks:
        needed |= {watch: max(span, needed.get(watch, span)) for watch, span in check.history_needed.items()}
    return needed


def with_absent_defaults(
    watches: Mapping[str, Watch], sources: "Iterable[Expression | Template]", for_each: str | None = None
) -> dict[str, Watch]:
    """Sets `absent: missing` on each watch whose presence is tested, so that a message without it counts."""
    sources, resolved = list(sources), dict(watches)
    for name, watch in watches.items():
        names = (name, "value") if name == for_each else (name,)
        if (
            watch.absent is None
            and "absent" in watch.user_fields()
            and any(source.tests_presence(each) for source in sources for each in names)
        ):
            resolved[name] = replace(watch, absent="missing")
    return resolved
