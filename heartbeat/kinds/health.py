"""A watch of what is wrong in Home Assistant itself. Each member is true while it needs its owner."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from heartbeat.kinds.entity_lists import FeedWatch
from heartbeat.values.reading import Reading
from heartbeat.values.sample import Sample
from heartbeat.values.source import Selector, Source
from heartbeat.values.watch import Known, key

SUBJECTS = ("repairs", "integrations", "automations", "backup", "notifications")
MAX_TEXT_LENGTH = 300


def finding(value: bool | None, label: str, reason: str = "") -> dict[str, object]:
    """Returns the data of a member's reading. With None, `reason` says why it cannot be known."""
    return {"value": value, "label": label[:MAX_TEXT_LENGTH], "reason": " ".join(reason.split())[:MAX_TEXT_LENGTH]}


@dataclass(frozen=True, eq=False, kw_only=True)
class HealthWatch(FeedWatch):
    """Its members are named like `repairs/<id>`."""

    kind = main_key = allow_key = "homeassistant"

    field: str | None = "value"
    homeassistant: str = key(SUBJECTS)

    @property
    def description(self) -> str:
        return f"Home Assistant's {self.homeassistant}"

    @cached_property
    def named(self) -> tuple[str, ...]:
        return ()

    @cached_property
    def selectors(self) -> tuple[Selector, ...]:
        return (self.selector, Selector("label"), Selector("reason"))

    def spans(self, name: str) -> bool:
        return name.startswith(f"{self.homeassistant}/")

    def reason_left_out(self, name: str) -> str | None:
        return super().reason_left_out(name.partition("/")[2])

    def own_name(self, member: str, known: Known) -> str | None:
        return self._text(known.readings.get(Source(self.kind, member)), "label") or member.partition("/")[2]

    def gap_when_empty(self, known: Known) -> None:
        """That there is nothing to repair is an answer."""

    def sample(self, name: str, reading: Reading | None, known: Known, now: datetime) -> Sample:
        label = self.label(name, known)
        sample, reason = super().sample(name, reading, known, now), self._text(reading, "reason")
        return sample._replace(label=label, reason=reason, problem=sample.problem and (reason or sample.problem))

    def has_plain_samples(self, name: str, before: Reading, after: Reading, known: Known) -> bool:
        return before.repeats(after)

    @staticmethod
    def _text(reading: Reading | None, name: str) -> str:
        return str(reading.data.get(name) or "") if reading and reading.data else ""
