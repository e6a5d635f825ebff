"""A watch of an MQTT topic."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from fnmatch import fnmatchcase
from functools import cached_property

from cron.language import _
from heartbeat.values.reading import Link, Reading
from heartbeat.values.topics import check_filter, covers, has_wildcard, wildcard_parts
from heartbeat.values.watch import Known, Mistake, Sample, Watch, key

NO_AVAILABILITY = "none"

# What is sent to a device, and what a gateway says of itself, with Zigbee2MQTT, Tasmota, ESPHome and Shelly.
_NOT_A_DEVICE = re.compile(
    r"^.+/(?:set|get|command)(?:/[^/]+)?$|(?:^|/)cmnd/"
    r"|(?:^|/)bridge/(?:state|info|health|config|log|logging|event|devices|groups|definitions|extensions|converters)$"
    r"|(?:^|/)bridge/(?:request|response)/"
)


def is_device_topic(name: str) -> bool:
    return not _NOT_A_DEVICE.search(name)


def _availability(topic: str) -> str:
    return NO_AVAILABILITY if topic.lower() in (NO_AVAILABILITY, "false", "off") else check_filter(topic)


@dataclass(frozen=True, eq=False, kw_only=True)
class TopicWatch(Watch):
    kind = main_key = "topic"
    reason_gone = "its topic was cleared"

    topic: str = key("filter")
    availability: str | None = key("long text", convert=_availability)

    def mistakes(self) -> Iterator[Mistake]:
        yield from super().mistakes()
        if self.topic.startswith(tuple("“”„‘’")):
            yield None, "has curly quotes, which would be part of the topic; retype them as straight ones"
        if self.topic.lower().startswith(("http://", "https://")):
            yield None, "is a URL, and not a topic; to probe it, write {http: URL}"

    def warnings(self, name: str) -> Iterator[str]:
        if self.deeper_filter and self.topic.startswith("zigbee2mqtt/"):
            yield f"the '+' of {name} passes over each device with a '/' in its name; write {self.topic[:-1]}#"

    @property
    def grants(self) -> list[tuple[str, str]]:
        return [("read", name) for name in self.filters]

    @cached_property
    def named(self) -> tuple[str, ...]:
        return () if has_wildcard(self.topic) else (self.topic,)

    def spans(self, name: str) -> bool:
        return covers(self.topic, name)

    def reason_left_out(self, name: str) -> str | None:
        """Tries each exclusion as a filter and as a glob, on the whole name and on the wildcard's part."""
        part = self._wildcard_part(name)
        for pattern in self.exclude:
            if any(covers(pattern, each) or fnmatchcase(each, pattern) for each in (name, part)):
                return f"`exclude` has {pattern}"
        if self.is_wildcard and not is_device_topic(part) and is_device_topic(self.topic):
            return "it is a command topic, or a gateway's own"
        return None

    def is_queued(self, link: Link | None) -> bool:
        return True

    def label(self, member: str, known: Known) -> str:
        return self._wildcard_part(member)

    def sample(self, name: str, reading: Reading | None, known: Known, now: datetime) -> Sample:
        label = self._wildcard_part(name)
        if reading and reading.cleared:
            return Sample(heard=reading.received, problem=_("{name} sent an empty message", name=name), label=label)
        sample = self._sample_of(name, reading, now, label=label, keeps=self.absent != "missing")
        if reading and sample.heard and known.offline and (topic := self._offline_topic(name, reading, known)):
            problem = _("{name} is offline, says {topic}", name=name, topic=topic)
            return Sample(sample.value, sample.heard, problem, True, label, offline=True, unavailable=True)
        return sample

    def has_plain_samples(self, name: str, before: Reading, after: Reading, known: Known) -> bool:
        if known.offline and not known.offline.keys().isdisjoint(self._availability_topics(name)):
            return False
        return self.absent != "missing" or super().has_plain_samples(name, before, after, known)

    @cached_property
    def filters(self) -> tuple[str, ...]:
        """Those that it cannot do without."""
        is_given = self.availability and self.availability != NO_AVAILABILITY
        return (self.topic, str(self.availability)) if is_given else (self.topic,)

    @cached_property
    def default_availability_filter(self) -> str | None:
        if self.availability == NO_AVAILABILITY:
            return None
        return self.topic if self.topic.endswith("#") else f"{self.topic}/availability"

    @cached_property
    def deeper_filter(self) -> str | None:
        """For a filter that ends in `+`: the topics that it passes over, as those of devices with a `/` in the name."""
        if self.field and self.topic.endswith("/+") and not self.topic.startswith("+"):
            return f"{self.topic}/+/#"
        return None

    def passes_over(self, topic: str) -> bool:
        """Returns whether the topic would be a member, were the closing `+` a `#`."""
        if not self.deeper_filter or not covers(self.deeper_filter, topic) or topic.endswith("/availability"):
            return False
        return TopicWatch(topic=f"{self.topic[:-1]}#", exclude=self.exclude).reason_left_out(topic) is None

    def _wildcard_part(self, topic: str) -> str:
        """Returns `lock` of zigbee2mqtt/lock, for zigbee2mqtt/+."""
        return "/".join(wildcard_parts(self.topic, topic)) or topic

    def _offline_topic(self, name: str, reading: Reading, known: Known) -> str | None:
        """Finds one that says offline. A value that has changed since counts anyway: it may be the leak."""
        changed = reading.fields[self.selector].changed
        for topic in self._availability_topics(name):
            if (since := known.offline.get(topic)) and not (changed and changed > since):
                return topic
        return None

    def _availability_topics(self, member: str) -> tuple[str, ...]:
        """Returns where a topic's sender says that it is offline. Wildcards take the member's parts."""
        if self.availability == NO_AVAILABILITY:
            return ()
        default = f"{member}/availability"
        if not self.availability:
            return (default,)
        parts = iter(wildcard_parts(self.topic, member))
        levels = [next(parts, level) if level in ("+", "#") else level for level in self.availability.split("/")]
        return default, "/".join(levels)
