"""A watch of one type of event of Home Assistant."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime

from cron.language import _
from heartbeat.kinds.entity_lists import NEEDS_URL
from heartbeat.values.known import Known
from heartbeat.values.sample import Sample
from heartbeat.values.source import Source
from heartbeat.values.watch import Mistake, Watch, key


@dataclass(frozen=True, eq=False, kw_only=True)
class EventWatch(Watch):
    kind = main_key = "event"
    needs = NEEDS_URL

    absent: None = None
    time_field: str = Watch.time_field
    event: str = key("text")

    def mistakes(self) -> Iterator[Mistake]:
        if "*" in self.event:
            yield "event", "must be one type of event, such as zha_event"
        if self.event == "homeassistant_stop":
            yield "event", "Home Assistant hangs up before it sends this one; you are told anyway if it stays away"
        yield from super().mistakes()

    @property
    def grants(self) -> list[tuple[str, str]]:
        return [("events", self.event)]

    @property
    def digest_keys(self) -> Mapping[str, object]:
        return {**super().digest_keys, "event": self.event}

    def sample(self, name: str, named: Collection[str], known: Known, now: datetime) -> Sample:
        """Events of one type differ in their keys, so it is no fault that the last one lacked the field."""
        reading = known.readings.get(Source(self.kind, name))
        sample = super().sample(name, named, known, now)
        if not sample.problem or sample.stale or (reading and reading.fault):
            return sample
        return Sample(problem=_("no event {name} has come yet", name=name), label=name, awaited=True)
