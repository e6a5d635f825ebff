"""Finds the sensors that a sentence could mean. The model sees only those, however large the home is."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any, cast

from bridge.suggestions.words.quantities import Quantity
from bridge.suggestions.words.wish import Slip, Wish
from cron.language import N_
from heartbeat.devices.conversion import TemperatureUnit, convert, is_convertible
from heartbeat.suggestions.names import purposes_of
from heartbeat.values.types import ALARM_TYPES, DeviceType, TypedValue

MAX_OFFERED = 24
RANGES = {
    "temperature": (-100, 1000),
    "humidity": (0, 100),
    "battery": (0, 100),
    "supply": (0, 100),
    "co2": (300, 50_000),
    "power": (-1e6, 1e6),
    "number": (-1e12, 1e12),
}
"""The kinds of sensor that give a number, and the limits that make sense for each."""

# Farther from the present temperature than this, a limit without a unit is probably in the other scale.
_MAX_DEGREES_AWAY = 45
_MAX_LABEL_CHARACTERS = 60
_MAX_IN_GROUP = 100
_MAX_LISTED = 5
_THINGS = frozenset({"freezer", "fridge", "dishwasher", "washer", "dryer", "cellar"})
_NO_NAMES = frozenset({"the", "and", "sensor", "detector", "device"})
_WEAK_NAMES = frozenset({"door", "window", "room", "light"})
# Nearly every device has these, so its name alone does not bring them up.
_SIDE_TYPES = ("battery", "battery_low", "online", "update", "problem", "jammed")
# "The temperature" is that of some place, even if the home has only one thermometer.
_LOCAL_TYPES = ("temperature", "humidity", "open", "power", "on", "battery", "unlocked")
_HOME_WIDE_TYPES = (*ALARM_TYPES, "home", "rain", "doorbell", "mains", "armed", "triggered", "update", "motion")


@dataclass(frozen=True, slots=True)
class Sensor:
    """One value, or a group of values of one type."""

    label: str
    kind: str
    """A device's type. Without one it is `number`, `flag` or `text`."""
    watch: Mapping[str, Any]
    unit: str = ""
    now: Any = None
    typed: TypedValue | None = None
    is_group: bool = False
    doubt: Slip | None = None
    """The question for the owner, if the model picks it."""
    own_name: str = ""
    """That of a task's own watch."""
    is_inverted: bool = False
    """It is false while its type would be true."""

    def takes(self, quantity: Quantity) -> bool:
        """Says whether the number's unit is one for this sensor. A watch that states no unit takes any."""
        if not (quantity.unit and self.unit):
            return quantity.unit != "times"
        is_same = self.unit.casefold() == quantity.unit.casefold() or (quantity.unit == "°" and "°" in self.unit)
        return is_same or is_convertible(cast(DeviceType, self.kind), quantity.unit)

    def limit(self, quantity: Quantity, *, is_difference: bool) -> float:
        """Returns the number in this sensor's unit. Raises Slip if it is no likely limit."""
        limit, kind, unit = quantity.number, cast(DeviceType, self.kind), cast(TemperatureUnit, self.unit)
        now = self.now if isinstance(self.now, int | float) else limit
        if unit and is_convertible(kind, quantity.unit):
            limit = convert(kind, limit, quantity.unit, unit) - is_difference * convert(kind, 0, quantity.unit, unit)
        elif kind == "temperature" and not is_difference and abs(limit - now) > _MAX_DEGREES_AWAY:
            raise Slip(N_("is '{number}' in °C or in °F? Give its unit"), number=quantity.text)
        low, high = RANGES.get(kind, RANGES["number"])
        if not (self.takes(quantity) and (is_difference or low <= limit <= high)):
            raise Slip(N_("'{number}' is no likely limit for {device}"), number=quantity.text, device=self.label)
        return round(limit, 3)


def sensors_meant(wish: Wish, sensors: Sequence[Sensor]) -> list[Sensor]:
    """Returns those that a clause names best, and a group for each type that it speaks of without a name."""
    by_kind = defaultdict[str, list[Sensor]](list)
    for sensor in sensors:
        if sensor.kind not in _SIDE_TYPES or wish.is_about(sensor.kind):
            by_kind[sensor.kind].append(sensor)
    clauses = re.split(r"\b(?:while|and|with|or)\b", wish.english)
    clauses += [wish.text] if not words_of(wish.text) <= words_of(wish.english) else []
    names = {id(each): _names_of(each) for of_kind in by_kind.values() for each in of_kind}
    # "For 10 minutes" does not name Room 10.
    in_names = Counter(re.findall(r"\d+", wish.english))
    in_names -= Counter(digits for each in wish.quantities for digits in re.findall(r"\d+", each.text))
    all_words = {word for own, further in names.values() for word in own | further}
    vocabulary = {word for word in all_words if word in in_names or not word.isdigit()}
    named: list[tuple[frozenset[str], Sensor]] = []
    for clause in clauses:
        said = _said_in(re.sub(r"\b(any|every|a) room", "", clause), vocabulary)
        found = [pair for of_kind in by_kind.values() for pair in _best_named(wish, of_kind, names, said)]
        named += [pair for pair in found if not any(_gives_way(wish, pair, other) for other in found)]
    named.sort(key=lambda pair: (bool(pair[1].doubt), -len(pair[0])))
    meant = [sensor for _, sensor in named[:MAX_OFFERED]]
    for kind, of_kind in by_kind.items():
        if of_kind[0].typed and wish.is_about(kind) and not any(each.kind == kind for each in meant):
            meant.append(_group(wish, of_kind, of_kind, frozenset()))
    return [each for number, each in enumerate(meant) if each.watch not in (other.watch for other in meant[:number])]


def short_label(label: str) -> str:
    return " ".join(label.split())[:_MAX_LABEL_CHARACTERS]


def _gives_way(wish: Wish, one: tuple[frozenset[str], Sensor], other: tuple[frozenset[str], Sensor]) -> bool:
    """Says whether the same words fit the other better, as "the hall" fits motion in a sentence about motion."""
    (words, sensor), (other_words, rival) = one, other
    if words <= _WEAK_NAMES and words < other_words:
        return True
    is_rival = words <= other_words and bool(rival.unit or not sensor.unit)  # a state does not displace a number
    return is_rival and bool(sensor.typed) and wish.is_about(rival.kind) and not wish.is_about(sensor.kind)


def _best_named(
    wish: Wish, sensors: list[Sensor], names: Mapping[int, tuple[frozenset[str], frozenset[str]]], said: set[str]
) -> Iterator[tuple[frozenset[str], Sensor]]:
    """Yields them with the words that name them. Several that the same words fit become a group."""
    fits = defaultdict[frozenset[str], list[Sensor]](list)
    for sensor in sensors:
        own, further = names[id(sensor)]
        if (words := (own | further) & said) and (sensor.typed or len(words) * 2 >= len(own)):
            fits[words].append(sensor)
    for words, fitting in fits.items():
        if any(words < others for others in fits):
            continue
        exact = [each for each in fitting if names[id(each)][0] and names[id(each)][0] <= words]
        if len(exact) == 1 and not _is_any(wish, words):
            yield words, exact[0]
        elif len(fitting) == 1:
            is_clear = exact or not words <= _WEAK_NAMES or _is_any(wish, words)
            yield words, fitting[0] if is_clear else replace(fitting[0], doubt=_which(fitting))
        elif fitting[0].typed:
            yield words, _group(wish, fitting, sensors, words)
        else:
            yield from ((words, replace(each, doubt=_which(fitting))) for each in fitting[:_MAX_LISTED])


def _group(wish: Wish, members: list[Sensor], of_kind: list[Sensor], words: frozenset[str]) -> Sensor:
    first, kind = members[0], members[0].kind
    is_elsewhere = not words and kind != "home" and wish.is_elsewhere(kind)
    # "It opens" is no plural, and "a leak in the pool" is not any leak.
    nouns = {"sensor", "device"} if is_elsewhere or kind == "open" else {"sensor", "device", kind[:6]}
    is_any = _is_any(wish, words or frozenset(nouns))
    is_clear = is_any or (kind in _HOME_WIDE_TYPES and not is_elsewhere)
    if len(members) == 1 and not is_clear:
        return replace(first, doubt=_which(members) if kind in _LOCAL_TYPES or is_elsewhere else None)
    watch = _narrowed(members, of_kind)
    is_clear = is_clear and len(watch.get("device", ())) <= _MAX_IN_GROUP
    label = "everyone" if kind == "home" else " ".join(["any", *(sorted(words) or ["device"])])
    return Sensor(label, kind, watch, first.unit, is_group=True, doubt=None if is_clear else _which(members))


def _narrowed(members: list[Sensor], of_kind: list[Sensor]) -> dict[str, Any]:
    """Goes by area or class where one of them says it, so that a device that is paired later counts too."""
    values, all_values = ([each.typed for each in group if each.typed] for group in (members, of_kind))
    watch: dict[str, Any] = {"type": values[0].type}
    if len(values) == len(all_values):
        return watch
    for key in ("area", "device_class"):
        if (shared := getattr(values[0], key)) and [
            each for each in all_values if getattr(each, key) == shared
        ] == values:
            return watch | {key: shared}
    return watch | {"device": [each.key for each in values]}


def _is_any(wish: Wish, words: frozenset[str]) -> bool:
    """Says whether the sentence speaks of any such device, as in "a window" or "the batteries"."""
    noun = "|".join(map(re.escape, words))
    some = rf"\b(any|all|every|each|no|one of)( \w+){{0,2}} ({noun})|\ban? ({noun})|\b({noun})(s|ies)\b"
    return wish.says(some) or (wish.says(r"\b(any|some)(thing|where)|any room") and "device" in words)


def _which(sensors: Sequence[Sensor]) -> Slip:
    labels = sorted(each.label for each in sensors)
    *others, last = labels if len(labels) <= _MAX_LISTED else [*labels[:_MAX_LISTED], "…"]
    if not others:
        return Slip(N_("do you mean {name}? Call it by its name"), name=last)
    question = N_("do you mean {names} or {last}? Call it by its name, or say 'any'")
    return Slip(question, names=", ".join(others), last=last)


def _names_of(sensor: Sensor) -> tuple[frozenset[str], frozenset[str]]:
    """Returns the words of its own name, and the further ones that it may be called by."""
    things = purposes_of(sensor.label) & _THINGS
    own = words_of(sensor.label) - words_of(sensor.kind)
    further = f"{sensor.typed.area} {sensor.typed.device_class * (sensor.kind == 'open')}" if sensor.typed else ""
    entity = {sensor.watch["entity"]} if "entity" in sensor.watch else set()
    return frozenset(own), frozenset(words_of(further) | things | entity)


def _said_in(clause: str, vocabulary: set[str]) -> set[str]:
    """Allows for an ending, a compound, a typo, and another word for an appliance."""
    words = words_of(clause)
    said = {name for name in vocabulary if "." in name and name in clause} | (purposes_of(clause) & _THINGS)
    for word in words:
        said |= {name for name in vocabulary if name == word or (len(name) > 3 and word.startswith(name))}
        said |= {name for name in vocabulary if len(name) > 4 and word.endswith(name)}
        said.update(get_close_matches(word, vocabulary, 1, 0.85) if len(word) > 5 else ())
    return said


def words_of(text: str) -> set[str]:
    """Chinese and Japanese have no spaces, so there each pair of characters is a word."""
    letters = unicodedata.normalize("NFKD", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold())
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    pairs = re.findall(r"(?=([\u3040-\u9fff]{2}))", plain)
    words = re.findall(r"[^\W_\u3040-\u9fff]+", plain)
    return {*pairs, *(word for word in words if len(word) > 2 or not word.isalpha())} - _NO_NAMES
