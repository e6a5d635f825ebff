"""The interface of a watch, which says where a value comes from. Each kind in `heartbeat/kinds` is a subclass."""

import dataclasses
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple, Self

from cron.language import _
from cron.wording import worded_duration
from heartbeat.values.reading import ABSENT, FieldValue, Link, Reading, Selector, Source
from heartbeat.values.trust import is_after_gap
from heartbeat.values.types import DeviceChannel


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


class Known:
    """All that the adapters have said, from which each watch works out its values."""

    def __init__(self) -> None:
        self.readings: dict[Source, Reading] = {}
        self.offline: dict[str, datetime] = {}
        """The availability topics that say offline, and since when."""
        self.channels: dict[str, DeviceChannel] = {}
        """What the devices can report, by key."""


Form = (
    Literal["text", "long text", "texts", "filter", "entities", "number", "boolean", "interval"]
    | Literal["period", "url", "headers", "path"]
    | tuple[str, ...]
)
"""What the user may write for a key. A tuple lists the words to choose from."""
Mistake = tuple[str | None, str]
"""The key to point at, if there is one, and what is wrong."""


class Reader(NamedTuple):
    """The check or the job that has a watch."""

    trusted: bool
    sources: Collection[str]
    """The texts of its rules and templates."""
    has_prompt: bool


def key(form: Form, default: Any = None, convert: Callable[[Any], Any] | None = None) -> Any:
    """Declares a field that the user sets. The field `label_` has the key `label`. `convert` may raise ValueError."""
    return dataclasses.field(default=default, metadata={"form": form, "convert": convert})


@dataclass(frozen=True, eq=False, kw_only=True)
class Watch:
    """The defaults suit a kind with one source, whose readings are mappings of fields."""

    kind: ClassVar[str]
    """It is stored with each reading."""
    main_key: ClassVar[str]
    """The key that makes a watch one of this kind."""
    needs: ClassVar[tuple[str, str] | None] = None
    """A setting without which it sees nothing, and the warning for a config that lacks it."""
    allow_key: ClassVar[str | None] = None
    """The key of `allow` that must grant its patterns."""
    fields: ClassVar[tuple[str, ...]] = ()
    """Those that its values have, if they are always the same."""
    in_home_assistants_history: ClassVar[bool] = False
    is_polled: ClassVar[bool] = False
    """Whether the bridge asks for its values, so that only a changed one is an event."""
    reason_gone: ClassVar[str] = "it was removed"
    charted_field: ClassVar[str | None] = None
    """What a chart shows of a value that has several fields."""

    field: str | None = key("text")
    tolerance: float = key("number", 0)
    stale_after: timedelta | None = key("interval")
    exclude: tuple[str, ...] = key("texts", ())
    absent: Literal["keep", "missing"] | None = key(("keep", "missing"))
    """None means `keep`, unless the check tests whether the value is there."""
    time_field: str = key("text", "last_seen")
    same_area: bool = False
    """Whether a member of `for_each` sees only the members that are in its own area."""
    recorded: bool = True
    """False for one that only feeds other values, which have a history of their own."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Watch) and self._identity == other._identity

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _identity(self) -> tuple[Any, ...]:
        return (self.kind, *dataclasses.astuple(self))

    @cached_property
    def _hash(self) -> int:
        """Each message looks up each watch that sees it several times."""
        return hash(self._identity)

    # What the user wrote

    @classmethod
    def user_fields(cls) -> "dict[str, dataclasses.Field[Any]]":
        """Returns the fields that the user sets, by their keys."""
        return {each.name.removesuffix("_"): each for each in dataclasses.fields(cls) if "form" in each.metadata}

    def mistakes(self) -> Iterator[Mistake]:
        if self.exclude and not self.is_wildcard:
            yield "exclude", "goes only with a wildcard"
        if self.fields and self.field and re.sub(r"^json\..+", "json", self.field) not in self.fields:
            yield "field", f"must be one of {', '.join(self.fields)}"

    def warnings(self, name: str) -> Iterator[str]:
        """Yields what is valid, but may not do what the author of the watch with this name expects."""
        yield from ()

    @property
    def grants(self) -> list[tuple[str, str]]:
        """What `allow` must grant if it is not from config.yaml: each a key of that section, and a name."""
        return [(self.allow_key, name) for name in self.patterns] if self.allow_key else []

    @property
    def keys_of_the_owner(self) -> list[str]:
        """What it uses that `allow` cannot grant, each in a few words."""
        return []

    def as_read_by(self, reader: Reader) -> Self:
        """Returns the watch that is put in service, if that depends on who reads it."""
        return self

    @property
    def digest_keys(self) -> Mapping[str, object]:
        """The keys whose edit makes a check's timers and verdicts void. They are stored, so they must not change."""
        keys: dict[str, object] = {"topic": None, "entity": None, "field": self.field}
        keys |= {"tolerance": self.tolerance, "stale_after": self.stale_after, "exclude": self.exclude}
        return keys | self._source_keys

    @property
    def _source_keys(self) -> dict[str, object]:
        return {self.main_key: self.patterns[0]}

    @property
    def description(self) -> str:
        return ", ".join(self.patterns)

    @property
    def given_names(self) -> tuple[str, ...]:
        """What the user wrote for its sources."""
        return self.patterns

    # Which sources it sees

    @cached_property
    def patterns(self) -> tuple[str, ...]:
        """The names of its sources, which may have wildcards."""
        return (str(getattr(self, self.main_key)),)

    @cached_property
    def named(self) -> tuple[str, ...]:
        """The patterns that stand for one source each."""
        return self.patterns

    @cached_property
    def is_wildcard(self) -> bool:
        """Whether its value is a mapping of members."""
        return not self.named

    @cached_property
    def selector(self) -> Selector:
        return Selector(self.field, self.time_field)

    @cached_property
    def selectors(self) -> tuple[Selector, ...]:
        """Its own, and any other that it needs in order to take a sample."""
        return (self.selector,)

    def spans(self, name: str) -> bool:
        """Returns whether a pattern fits this source, be it left out or not."""
        return name in self.named

    def reason_left_out(self, name: str) -> str | None:
        return next((f"`exclude` has {pattern}" for pattern in self.exclude if fnmatchcase(name, pattern)), None)

    def matches(self, name: str, known: Known) -> bool:
        return self.spans(name) and self.reason_left_out(name) is None

    @property
    def expects_declared(self) -> bool:
        """Whether a source that an adapter has declared is a member before it has been heard."""
        return False

    def only_member(self, named: Collection[str], known: Known) -> str:
        """Returns the source of a watch that is no wildcard, or an empty name if not just one of `named` fits."""
        return self.patterns[0]

    def is_gone(self, name: str, known: Known) -> bool:
        """Returns whether it was a member until its owner removed it."""
        reading = known.readings.get(Source(self.kind, name))
        return reading is not None and reading.cleared and name not in self.named

    def link_of(self, name: str, known: Known) -> Link | None:
        """Returns the link by which a source is seen, if that is known."""
        return Link(self.kind)

    def is_queued(self, link: Link | None) -> bool:
        """Returns whether messages may wait for the bridge, so that the last values go on through a brief outage."""
        return False

    # What it makes of them

    def label(self, member: str, known: Known) -> str:
        """Returns the short name of a member."""
        return self.own_name(member, known) or member

    def own_name(self, member: str, known: Known) -> str | None:
        """Returns what people call a member whose key is an id that nobody knows."""
        return None

    def sender(self, member: str, known: Known) -> str:
        """Returns an id of what sends a member. All watches of one thing agree on it."""
        return f"{self.kind}:{member}"

    @property
    def is_of_presence(self) -> bool:
        """Whether its value says that the sender can be reached."""
        return False

    def judged_part(self, value: Any) -> Any:
        """Returns the part of a value whose change is worth asking a model again."""
        return value

    def gap_when_empty(self, known: Known) -> Gap | None:
        name, field = self.description, self.field
        if field:
            return Gap(_("nothing with the field '{field}' has been heard from {name}", field=field, name=name))
        return Gap(_("nothing has been heard from {name}", name=name))

    def sample(self, name: str, reading: Reading | None, known: Known, now: datetime) -> Sample:
        """Returns the value of one source or why it is missing, without regard to outages."""
        return self._sample_of(name, reading, now, label=name)

    def has_plain_samples(self, name: str, before: Reading, after: Reading, known: Known) -> bool:
        """Returns whether the samples of two readings differ in nothing but the watched field."""
        return before.value(self.field) is not ABSENT and after.value(self.field) is not ABSENT

    def _sample_of(
        self, name: str, reading: Reading | None, now: datetime, *, label: str, unit: str = "", keeps: bool = False
    ) -> Sample:
        """Samples the watched field. With `keeps`, a message without it leaves the last value as it was."""
        if reading is None:
            return Sample(problem=_("nothing has been heard from {name}", name=name), label=label)
        last = reading.fields.get(self.selector)
        if reading.fault or reading.data is None:
            problem = f"{name} {reading.fault}" if reading.fault else _("{name} is unavailable", name=name)
        elif last is None or (not keeps and reading.value(self.field) is ABSENT):
            problem = _("{name} has no field '{field}'", name=name, field=self.field)
        elif last.value is None:
            problem = _("{name} has no value for '{field}'", name=name, field=self.field)
        else:
            return self._sample_by_age(name, last, now, label=label, unit=unit)
        return Sample(problem=problem, label=label)

    def _sample_by_age(
        self, name: str, last: FieldValue, now: datetime, *, label: str, unit: str, area: str = ""
    ) -> Sample:
        if self.stale_after and now - last.heard >= self.stale_after:
            problem = _(
                "{name} is stale: not heard within {duration}", name=name, duration=worded_duration(self.stale_after)
            )
            return Sample(last.value, last.heard, problem, True, label, unit, area=area)
        if not last.doubt:
            return Sample(last.value, last.heard, None, False, label, unit, False, area)
        sample = Sample(last.value, last.heard, None, False, label, unit, area=area, in_doubt=True)
        return sample._replace(after_gap=True, needs_no_notice=True) if is_after_gap(last.doubt) else sample
