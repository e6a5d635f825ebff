"""Finds the devices that some words of a sentence stand for."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cache

from heartbeat.devices.units import TemperatureUnit
from heartbeat.suggestions.words.languages.known import LANGUAGES
from heartbeat.suggestions.words.refusal import NoRule
from heartbeat.suggestions.words.tokens import Meaning, Phrases, phrase_of, read_tokens
from heartbeat.values.types import SAFETY_TYPES, DeviceType, TypedValue

MAX_EXCLUDED = 20
_MAX_NAMED = 5
_APPLIANCES = frozenset(
    {"fridge", "freezer", "washer", "dryer", "dishwasher", "oven", "boiler", "heater", "pump", "aquarium", "mailbox"}
)
_CLASSES = {"door": ("door", "garage_door", "garage"), "window": ("window",)}
# "The kitchen" is not the fridge that stands in it. But a leak at the dishwasher is one in the kitchen.
_OF_THE_APPLIANCE = ("temperature", "humidity", "power", "open")


@dataclass(frozen=True, slots=True)
class Subject:
    """One value, or all that a wildcard takes."""

    type: DeviceType
    label: str
    device: str = ""
    area: str = ""
    device_classes: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()

    @property
    def is_group(self) -> bool:
        return not self.device


@dataclass(frozen=True, slots=True)
class _Sensor:
    value: TypedValue
    own: frozenset[str]
    """What its name says."""
    area: frozenset[str]
    names: frozenset[str]
    """All that it may be called."""


class Home:
    def __init__(self, values: Iterable[TypedValue], temperature_unit: TemperatureUnit) -> None:
        self.temperature_unit = temperature_unit
        self.phrases: dict[tuple[str, ...], tuple[Meaning, ...]] = {}
        """The names of devices and areas, and each word of them."""
        self._sensors: dict[DeviceType, list[_Sensor]] = defaultdict(list)
        self._types: dict[str, set[str]] = defaultdict(set)
        self._learnt: dict[tuple[str, frozenset[str]], frozenset[str]] = {}
        values = list(values)
        for value in values:
            self._types[value.device_id].add(value.type)
        for value in values:
            own, area = self._learn(value.label, self._types[value.device_id]), self._learn(value.area, ())
            self._sensors[value.type].append(_Sensor(value, own, area, own | area | _implied(value, own | area)))

    def has(self, kind: DeviceType, names: frozenset[str], having: Collection[str] = ()) -> bool:
        return bool(self._fitting(kind, names, having))

    def find(self, kind: DeviceType, names: frozenset[str], having: Collection[str], *, several: bool) -> Subject:
        """`having` are further types of the device, as in "the battery of the smoke detector"."""
        fits = self._fitting(kind, names, having)
        if not fits:
            known = _listed(self._sensors[kind])
            others = f"those that do are {known}" if known else "`heartbeat2mqtt device list` shows the devices"
            raise NoRule(f"no device {'of that name ' * bool(names or having)}reports '{kind}'; {others}")
        is_alarm = kind in (*SAFETY_TYPES, "motion") or (not names and kind in ("battery", "battery_low", "online"))
        may_be_many = len(fits) > 1 or not (names or having) or (several and names <= {*_CLASSES})
        sure = [each for each in fits if not each.value.guessed]
        if (several or is_alarm) and may_be_many and sure:
            return self._group(kind, names, sure)
        closest = [each for each in fits if each.own and each.own <= names] or fits
        closest = [each for each in closest if each.own == names] or closest
        if len(closest) > 1:
            raise NoRule(f"which do you mean: {_listed(closest)}? Name one, or say 'any'")
        return Subject(kind, closest[0].value.label, closest[0].value.key)

    def _fitting(self, kind: DeviceType, names: frozenset[str], having: Collection[str]) -> list[_Sensor]:
        return [
            each
            for each in self._sensors[kind]
            if names <= each.names
            and self._types[each.value.device_id].issuperset(having)
            and not (names and kind in _OF_THE_APPLIANCE and (each.own & _APPLIANCES) - names)
        ]

    def _group(self, kind: DeviceType, names: frozenset[str], fits: list[_Sensor]) -> Subject:
        """By area and class where those say it, so that a device that is paired later counts too."""
        first = fits[0]
        in_one_area = first.area and first.area <= names and all(each.value.area == first.value.area for each in fits)
        area = first.value.area if in_one_area else ""
        classes = next((_CLASSES[name] for name in sorted(names) if name in _CLASSES), ())
        classes = classes if all(each.value.device_class in classes for each in fits) else ()
        keys = {each.value.key for each in fits}
        others = [
            value.key
            for value in (each.value for each in self._sensors[kind])
            if not value.guessed and value.key not in keys
            if area in ("", value.area) and (not classes or value.device_class in classes)
        ]
        if len(others) > MAX_EXCLUDED:
            raise NoRule(f"no area or class sets {_listed(fits)} apart from the other devices; name one of them")
        return Subject(kind, " ".join(["any", *sorted(names)]), "", area, classes, tuple(sorted(others)))

    def _learn(self, name: str, types: Collection[str]) -> frozenset[str]:
        key = (name, frozenset(types))
        if key not in self._learnt:
            meanings = []
            for token in read_tokens(name, _nouns()):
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
def _nouns() -> Phrases:
    """Of all languages, since a device may be named in another one than the sentence."""
    return {
        phrase: tuple(meaning for meaning in meanings if meaning.tag != "any")
        for language in reversed(LANGUAGES)
        for phrase, meanings in language.phrases.items()
        if all(tag in ("name", "device", "type", "any") for tag, _ in meanings) and meanings[0].tag != "any"
    }


def _implied(value: TypedValue, names: frozenset[str]) -> set[str]:
    if value.type != "open":
        return set() if names & {*_APPLIANCES, "outdoor", "garden"} else {"room"}
    named = {name for name, classes in _CLASSES.items() if name in names or value.device_class in classes}
    return named or ({"door"} if names & {*_APPLIANCES, "garage", "gate"} else set(_CLASSES))


def _listed(sensors: list[_Sensor]) -> str:
    labels = sorted(each.value.label for each in sensors)
    more = f" and {len(labels) - _MAX_NAMED} more" if len(labels) > _MAX_NAMED else ""
    return ", ".join(labels[:_MAX_NAMED]) + more
