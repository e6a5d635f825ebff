"""A watch of all devices of a type, or of some."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime
from fnmatch import fnmatchcase
from functools import cached_property

from cron.language import N_, _
from cron.wording import worded_list
from heartbeat.kinds.entity import one_or_many
from heartbeat.values.reading import FieldValue, Link, Reading, Selector, Source
from heartbeat.values.types import (
    HOME_ASSISTANT,
    INCIDENTAL_TYPES,
    ONLINE,
    SAFETY_TYPES,
    TYPES,
    DeviceChannel,
    DeviceType,
    TypedValue,
)
from heartbeat.values.watch import Gap, Known, Mistake, Sample, Watch, key

_ONLINE = Selector(ONLINE)
_MAX_NAMED = 5


def channel_source(channel_key: str) -> Source:
    return Source(DeviceWatch.kind, channel_key)


def gateway_link(gateway: str) -> Link:
    return Link(DeviceWatch.kind, gateway)


def device_value(known: Known, channel_key: str, kind: DeviceType) -> FieldValue | None:
    reading = known.readings.get(channel_source(channel_key))
    return reading.fields.get(Selector(kind)) if reading else None


@dataclass(frozen=True, eq=False, kw_only=True)
class DeviceWatch(Watch):
    kind = "device"
    main_key = "type"
    needs = (
        "devices.enabled",
        "watches by type, but config.yaml has no 'devices'; add devices: {zigbee2mqtt: zigbee2mqtt}",
    )

    field: str | None = None
    absent: None = None
    time_field: str = Watch.time_field
    type: DeviceType = key(TYPES)
    device: str | tuple[str, ...] | None = key("texts", convert=one_or_many)
    area: tuple[str, ...] = key("texts", ())
    label_: tuple[str, ...] = key("texts", ())
    device_class: tuple[str, ...] = key("texts", ())
    same_area: bool = key("boolean", False)
    guesses: bool = False
    """Whether it also takes the types that are only guessed."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "field", self.type)

    def mistakes(self) -> Iterator[Mistake]:
        if self.same_area and self.device:
            yield "same_area", "goes only with 'type', and not with 'device'"
        yield from super().mistakes()

    @property
    def _source_keys(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in ("device", "area", "label_", "device_class", "same_area")}

    @property
    def description(self) -> str:
        either = _(" or ").join
        narrowed = {
            N_("the area {names}"): self.area,
            N_("the label {names}"): self.label_,
            N_("the device class {names}"): self.device_class,
        }
        facts = [
            _("the type {type}", type=self.type),
            *(_(what, names=either(names)) for what, names in narrowed.items() if names),
        ]
        if not self.given_names:
            return _("device with {facts}", facts=worded_list(facts))
        names = either(f"'{name}'" for name in self.given_names[:_MAX_NAMED])
        return _("device {names} with {facts}", names=names, facts=worded_list(facts))

    @property
    def given_names(self) -> tuple[str, ...]:
        return (self.device,) if isinstance(self.device, str) else self.device or ()

    @cached_property
    def patterns(self) -> tuple[str, ...]:
        return ()

    @cached_property
    def is_wildcard(self) -> bool:
        return not isinstance(self.device, str)

    @cached_property
    def selectors(self) -> tuple[Selector, ...]:
        return (self.selector, _ONLINE)

    def takes(self, channel: DeviceChannel) -> bool:
        """Tests a channel, by names in any letter case. A guessed type counts only for a device that is named."""
        value = channel.get(self.type)
        if value is None or (value.guessed and not (self.guesses or self.device)):
            return False
        if not (self.device or self.area or self.label_ or self.device_class or self.exclude):  # the usual case
            return True
        names = (value.key, value.label, *value.device_names)
        if self.device and self._folded_names.isdisjoint(_folded(names)):
            return False
        wanted = (
            (self.area, (value.area,)),
            (self.label_, value.labels),
            (self.device_class, (value.device_class,)),
        )
        if any(given and _folded(given).isdisjoint(_folded(own)) for given, own in wanted):
            return False
        return not any(
            name == glob or fnmatchcase(name, glob) for glob in _folded(self.exclude) for name in _folded(names)
        )

    def matches(self, name: str, known: Known) -> bool:
        return self.takes(known.channels.get(name, {}))

    @property
    def expects_declared(self) -> bool:
        """A leak sensor that never speaks must not pass for dry."""
        return bool(self.device) or self.type in (*SAFETY_TYPES, ONLINE)

    def only_member(self, named: Collection[str], known: Known) -> str:
        fits = self._best_fits(named, known)
        return fits[0].key if len(fits) == 1 else ""

    def is_gone(self, name: str, known: Known) -> bool:
        return not self.matches(name, known)

    def link_of(self, name: str, known: Known) -> Link | None:
        value = self._typed_value(name, known)
        return gateway_link(value.gateway) if value else None

    def is_queued(self, link: Link | None) -> bool:
        return link is None or link.name != HOME_ASSISTANT

    def own_name(self, member: str, known: Known) -> str | None:
        value = self._typed_value(member, known)
        return value.label if value else member

    def sender(self, member: str, known: Known) -> str:
        value = self._typed_value(member, known)
        return super().sender(value.device_id if value else member, known)

    @property
    def is_of_presence(self) -> bool:
        return self.type == ONLINE

    def gap_when_empty(self, known: Known) -> Gap:
        """Counts as blind while devices have yet to report. One that never does is told of as offline."""
        is_waiting = any(map(self.takes, known.channels.values()))
        return Gap(_("no {device} has been heard", device=self.description), blind=is_waiting)

    def sample(self, name: str, reading: Reading | None, known: Known, now: datetime) -> Sample:
        value = self._typed_value(name, known)
        if value is None:
            return Sample(problem=_("{name} is gone", name=name) if name else self._why_not_one(known), label=name)
        label, area = value.label, value.area
        last = reading.fields.get(self.selector) if reading else None
        is_incidental = self.type in INCIDENTAL_TYPES and not self.device
        if reading and self._is_offline(reading):
            heard = last.heard if last and last.value is not None else None
            sample = Sample(
                last and last.value, heard, _("{name} is offline", name=label), bool(heard), label, value.unit
            )
            return sample._replace(area=area, offline=True, unavailable=True, needs_no_notice=is_incidental)
        if last is None or last.value is None:
            lack = (
                N_("{name} has no value for '{field}'") if last else N_("{name} has not been heard to report '{field}'")
            )
            # All such safety sensors are named in one notice, whichever checks watch them.
            is_awaited = last is None and isinstance(self.device, tuple)  # a window may stay shut for days
            needs_no_notice = is_incidental or is_awaited or self.type in SAFETY_TYPES
            return Sample(
                problem=_(lack, name=label, field=self.type), label=label, area=area, needs_no_notice=needs_no_notice
            )
        sample = self._sample_by_age(label, last, now, label=label, unit=value.unit, area=area)
        return sample._replace(battery_type=value.battery_type) if value.battery_type else sample

    def has_plain_samples(self, name: str, before: Reading, after: Reading, known: Known) -> bool:
        was_online, online = before.fields.get(_ONLINE), after.fields.get(_ONLINE)
        return (was_online is None or was_online.value is not False) and (online is None or online.value is not False)

    @cached_property
    def _folded_names(self) -> set[str]:
        return _folded(self.given_names)

    def _is_offline(self, reading: Reading) -> bool:
        """Returns False once it has sent another value: then it is there, and what it says may be the leak."""
        online, last = reading.fields.get(_ONLINE), reading.fields.get(self.selector)
        if self.type == ONLINE or online is None or online.value is not False:
            return False
        since = online.changed or online.heard
        if last is None or last.value is None:
            return True
        if last.changed is None:  # it is the first value, which is no change
            return not (last.value is True and self.type in SAFETY_TYPES and last.heard >= since)
        return last.changed <= since

    def _typed_value(self, channel_key: str, known: Known) -> TypedValue | None:
        channel = known.channels.get(channel_key)
        return channel.get(self.type) if channel else None

    def _best_fits(self, named: Collection[str], known: Known) -> list[TypedValue]:
        """Returns the channels that `device` can mean. A device's name stands for its main one, if it has one."""
        values = [value for each in named if (value := self._typed_value(each, known))]
        name = str(self.device).casefold()
        return [value for value in values if name in (value.label.casefold(), value.key.casefold())] or values

    def _why_not_one(self, known: Known) -> str:
        named = [name for name, channel in known.channels.items() if self.takes(channel)]
        if not (fits := self._best_fits(named, known)):
            return _("there is no {device}; `heartbeat2mqtt device list` shows the devices", device=self.description)
        names = ", ".join(sorted(f"{value.label} ({value.key})" for value in fits)[:_MAX_NAMED])
        return _("there is more than one {device}; name one of {names}", device=self.description, names=names)


def _folded(names: tuple[str, ...]) -> set[str]:
    return {name.casefold() for name in names}
