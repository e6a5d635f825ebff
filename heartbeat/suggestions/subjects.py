"""What a rule's names stand for, in plain words."""

from collections.abc import Mapping
from dataclasses import dataclass

from heartbeat.check import Check
from heartbeat.kinds.device import DeviceWatch
from heartbeat.suggestions.wording import list_words
from heartbeat.values.watch import Watch

STATES = {
    "leak": ("detects a leak", "detects no leak"),
    "smoke": ("detects smoke", "detects no smoke"),
    "gas": ("detects gas", "detects no gas"),
    "carbon_monoxide": ("detects carbon monoxide", "detects no carbon monoxide"),
    "heat": ("detects the heat of a fire", "detects no heat of a fire"),
    "alarm": ("raises its alarm", "raises no alarm"),
    "rain": ("detects rain", "detects no rain"),
    "motion": ("detects motion", "detects no motion"),
    "open": ("is open", "is closed"),
    "heating": ("is heating", "is not heating"),
    "battery_low": ("has a low battery", "has no low battery"),
    "online": ("is online", "is offline"),
}
_QUANTITIES = {"battery": "battery level", "co2": "CO2 level", "battery_low": "battery state", "open": "open state"}
_UNITS = {"battery": "%", "humidity": "%", "co2": "ppm", "power": "W"}
_MEMBERS = {
    "carbon_monoxide": "carbon monoxide sensor",
    "heat": "heat alarm",
    "alarm": "alarm of an unknown kind",
    "co2": "CO2 sensor",
    "open": "door or window",
    "battery": "device with a battery",
    "battery_low": "device with a battery",
    "heating": "thermostat",
    "power": "power meter",
    "online": "device",
}


@dataclass(frozen=True, slots=True)
class SubjectWords:
    noun: str
    """Such as "the temperature of Freezer"."""
    owner: str
    """Such as "Freezer"."""
    unit: str = ""
    states: tuple[str, str] | None = None
    """What is said of the owner when the value is true, and when it is false."""

    def is_(self, truth: bool) -> str:
        if self.states:
            return f"{self.owner} {self.states[not truth]}"
        return f"{self.noun} is {'true' if truth else 'false'}"


def subjects_of(check: Check, names: Mapping[str, str], temperature_unit: str) -> dict[str, SubjectWords]:
    """Of each name that stands for one value."""
    subjects = {
        name: _subject(watch, source_words(watch, names), temperature_unit)
        for name, watch in check.watch.items()
        if not watch.is_wildcard
    }
    if check.member_watch:
        subjects["value"] = _subject(check.member_watch, None, temperature_unit)
    return subjects


def source_words(watch: Watch, names: Mapping[str, str]) -> str:
    """For a wildcard it follows "each"."""
    if not watch.is_wildcard:
        source = watch.given_names[0]
        return f"{names.get(source, source)}{_narrowing(watch)}"
    if isinstance(watch, DeviceWatch):
        members = _MEMBERS.get(watch.type, f"{watch.type} sensor") + _narrowing(watch)
    elif len(watch.named) == len(watch.patterns):
        members = f"of {list_words(names.get(entity, entity) for entity in watch.patterns)}"
    else:
        members = f"{watch.kind} that matches {list_words(watch.patterns, 'or')}"
    excluded = [names.get(pattern, pattern) for pattern in watch.exclude]
    return f"{members} except {list_words(excluded)}" if excluded else members


def _narrowing(watch: Watch) -> str:
    if not isinstance(watch, DeviceWatch):
        return ""
    facts = {"in": watch.area, "with the label": watch.label_, "of the class": watch.device_class}
    narrowing = "".join(f" {words} {list_words(given, 'or')}" for words, given in facts.items() if given)
    return f"{narrowing} in the same area" if watch.same_area else narrowing


def _subject(watch: Watch, owner: str | None, temperature_unit: str) -> SubjectWords:
    """Without an owner it is a member of `for_each`."""
    kind = watch.type if isinstance(watch, DeviceWatch) else ""
    quantity = _QUANTITIES.get(kind, watch.field)
    member_noun = f"its {quantity or 'value'}"
    own_noun = f"the {quantity} of {owner}" if quantity else owner
    unit = temperature_unit if kind == "temperature" else _UNITS.get(kind, "")
    return SubjectWords(own_noun if owner and own_noun else member_noun, owner or "it", unit, STATES.get(kind))
