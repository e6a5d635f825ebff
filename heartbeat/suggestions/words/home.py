"""Finds the devices that some words of a sentence stand for."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Literal

from heartbeat.devices.units import TemperatureUnit
from heartbeat.suggestions.appliance import Thresholds
from heartbeat.suggestions.names import purposes_of
from heartbeat.suggestions.words.languages.known import LANGUAGES
from heartbeat.suggestions.words.refusal import NoRule
from heartbeat.suggestions.words.tokens import Meaning, Phrases, phrase_of, read_tokens
from heartbeat.values.types import SAFETY_TYPES, DeviceType, TypedValue

MAX_EXCLUDED = 50
_MAX_NAMED = 5
_APPLIANCES = frozenset(
    {"fridge", "freezer", "washer", "dryer", "dishwasher", "oven", "boiler", "heater", "pump", "aquarium", "mailbox"}
)
_OUTDOORS = ("outdoor", "garden", "patio", "balcony", "greenhouse")
_CLASSES = {"door": ("door", "garage_door", "garage"), "window": ("window",)}
# "The kitchen" is not the fridge that stands in it. But a leak at the dishwasher is one in the kitchen.
_OF_THE_APPLIANCE = ("temperature", "humidity", "power", "open")


Kind = DeviceType | Literal["number"]
"""A `number` is of a watch that measures something else, such as a pressure."""


@dataclass(frozen=True, slots=True)
class OwnWatch:
    """A watch of a checklist's entry, which stands in for a device."""

    name: str
    type: Kind
    words: str
    """All that it may be called."""
    unit: str = ""
    is_wildcard: bool = False
    is_inverted: bool = False
    """Whether it is false while its type would be true."""


@dataclass(frozen=True, slots=True)
class Subject:
    """One value, or all that a wildcard takes."""

    type: Kind
    label: str
    device: str = ""
    area: str = ""
    device_classes: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    own_watch: OwnWatch | None = None

    @property
    def is_group(self) -> bool:
        return self.own_watch.is_wildcard if self.own_watch else not self.device


@dataclass(frozen=True, slots=True)
class _Sensor:
    subject: Subject
    types: Collection[str]
    """All of its device."""
    own: frozenset[str]
    """What its name says."""
    names: frozenset[str]
    """All that it may be called."""
    area: frozenset[str] = frozenset()
    value: TypedValue | None = None
    """Only if a wildcard takes it."""


class Home:
    def __init__(
        self,
        values: Iterable[TypedValue | OwnWatch],
        temperature_unit: TemperatureUnit,
        thresholds: Mapping[str, Thresholds] | None = None,
    ) -> None:
        self.thresholds = thresholds or {}
        """Those that are fitted to an appliance, by its key."""
        self.temperature_unit = temperature_unit
        self.phrases: dict[tuple[str, ...], tuple[Meaning, ...]] = {}
        """The names of devices and areas, and each word of them."""
        self.own_types: list[Kind] = []
        """Of the watches, if it is the home of one entry."""
        self._sensors: dict[Kind, list[_Sensor]] = defaultdict(list)
        self._learnt: dict[tuple[str, frozenset[str]], frozenset[str]] = {}
        values, types = list(values), defaultdict(set)
        for typed in (value for value in values if isinstance(value, TypedValue)):
            types[typed.device_id].add(typed.type)
        for value in values:
            if isinstance(value, OwnWatch):
                self._add_watch(value)
            else:
                self._add_device(value, types[value.device_id])
        self.is_empty = not values

    def has(self, kind: Kind, names: frozenset[str], having: Collection[str] = ()) -> bool:
        return bool(self._fitting(kind, names, having))

    def find(self, kind: Kind, names: frozenset[str], having: Collection[str], *, several: bool) -> Subject:
        """`having` are further types of the device, as in "the battery of the smoke detector"."""
        fits = self._fitting(kind, names, having)
        if not fits:
            raise NoRule(self._why_none(kind, is_named=bool(names or having)))
        is_alarm = kind in (*SAFETY_TYPES, "motion") or (not names and kind in ("battery", "battery_low", "online"))
        may_be_many = len(fits) > 1 or not (names or having) or (several and names <= {*_CLASSES})
        if (several or is_alarm) and may_be_many and any(each.value for each in fits):
            return self._group(kind, names, [each for each in fits if each.value])
        closest = fits if several else [each for each in fits if each.own and each.own <= names] or fits
        closest = [each for each in closest if each.own == names] or closest
        if len(closest) > 1:
            raise NoRule(f"which do you mean: {_listed(closest)}? Name one" + ", or say 'any'" * (not several))
        return closest[0].subject

    def _add_device(self, value: TypedValue, types: Collection[str]) -> None:
        own, area = self._learn(value.label, types), self._learn(value.area, ())
        said = own | area | _purposes(value.label)
        names = said | _implied(value.type, value.device_class, said)
        subject = Subject(value.type, value.label, value.key)
        self._sensors[value.type].append(_Sensor(subject, types, own, names, area, None if value.guessed else value))

    def _add_watch(self, watch: OwnWatch) -> None:
        self.own_types.append(watch.type)
        names = self._learn(watch.words, [watch.type])
        subject = Subject(watch.type, watch.name, own_watch=watch)
        own = self._learn(watch.name, [watch.type]) - _APPLIANCES
        self._sensors[watch.type].append(_Sensor(subject, [watch.type], own, names | _implied(watch.type, "", names)))

    def _why_none(self, kind: Kind, *, is_named: bool) -> str:
        if self.own_types:
            return f"none of its watches {'has that name and ' * is_named}is known to give '{kind}'"
        known = _listed(self._sensors[kind])
        others = f"those that do are {known}" if known else "`heartbeat2mqtt device list` shows the devices"
        return f"no device {'of that name ' * is_named}reports '{kind}'; {others}"

    def _fitting(self, kind: Kind, names: frozenset[str], having: Collection[str]) -> list[_Sensor]:
        return [
            each
            for each in self._sensors[kind]
            if names <= each.names
            and all(other in each.types for other in having)
            and not (names and kind in _OF_THE_APPLIANCE and (each.own & _APPLIANCES) - names)
        ]

    def _group(self, kind: Kind, names: frozenset[str], fits: list[_Sensor]) -> Subject:
        """By area and class where those say it, so that a device that is paired later counts too."""
        values = [each.value for each in fits if each.value]
        in_one_area = fits[0].area and fits[0].area <= names and len({value.area for value in values}) == 1
        area = values[0].area if in_one_area else ""
        classes = next((_CLASSES[name] for name in sorted(names) if name in _CLASSES), ())
        classes = classes if all(value.device_class in classes for value in values) else ()
        keys = {value.key for value in values}
        others = [
            value.key
            for value in (each.value for each in self._sensors[kind])
            if value and value.key not in keys
            if area in ("", value.area) and (not classes or value.device_class in classes)
        ]
        if len(others) > MAX_EXCLUDED:
            raise NoRule(f"no area or class sets {_listed(fits)} apart from the other devices; name one of them")
        return Subject(kind, " ".join(["any", *sorted(names)]), "", area, classes, tuple(sorted(others)))

    def _learn(self, name: str, types: Collection[str]) -> frozenset[str]:
        key = (name, frozenset(types))
        if key not in self._learnt:
            meanings = []
            for token in read_tokens(name, nouns()):
                if token.tag == "device" or (token.tag == "type" and token.detail in types):
                    meanings.append(Meaning(token.tag, token.detail))
                elif any(map(str.isalnum, token.text)):
                    meanings.append(Meaning("name", token.detail))
                    if token.tag != "digits":
                        self._add_word(token.text, meanings[-1])
            if len(phrase := phrase_of(name)) > 1:
                self.phrases[phrase] = tuple(meanings)
            self._learnt[key] = frozenset(detail for tag, detail in meanings if tag == "name")
        return self._learnt[key]

    def _add_word(self, word: str, meaning: Meaning) -> None:
        known = self.phrases.get(phrase_of(word), ())
        self.phrases[phrase_of(word)] = known if meaning in known else (*known, meaning)


@cache
def nouns() -> Phrases:
    """Of all languages, since a device may be named in another one than the sentence."""
    return {
        phrase: tuple(meaning for meaning in meanings if meaning.tag != "any")
        for language in reversed(LANGUAGES)
        for phrase, meanings in language.phrases.items()
        if all(tag in ("name", "device", "type", "any") for tag, _ in meanings) and meanings[0].tag != "any"
    }


def _purposes(label: str) -> set[str]:
    """For a device that is named in a language without a word list."""
    return {purpose for purpose in purposes_of(label) if purpose in _APPLIANCES}


def _implied(kind: Kind, device_class: str, names: frozenset[str]) -> set[str]:
    if kind != "open":
        return set() if names & {*_APPLIANCES, *_OUTDOORS} else {"room"}
    named = {name for name, classes in _CLASSES.items() if name in names or device_class in classes}
    return named or ({"door"} if names & {*_APPLIANCES, "garage", "gate"} else set(_CLASSES))


def _listed(sensors: list[_Sensor]) -> str:
    labels = sorted(each.subject.label for each in sensors)
    more = f" and {len(labels) - _MAX_NAMED} more" if len(labels) > _MAX_NAMED else ""
    return ", ".join(labels[:_MAX_NAMED]) + more
