"""What a rule's names stand for, in plain words."""

from collections.abc import Mapping
from dataclasses import dataclass

from heartbeat.check import Check
from heartbeat.kinds.device import DeviceWatch
from heartbeat.kinds.health import HealthWatch
from heartbeat.suggestions.wording import list_words
from heartbeat.values.watch import Watch

_MAX_NAMED = 12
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
    "home": ("is at home", "is away"),
    "unlocked": ("is unlocked", "is locked"),
    "jammed": ("is jammed", "is not jammed"),
    "armed": ("is armed", "is disarmed"),
    "triggered": ("is triggered", "is not triggered"),
    "problem": ("reports a fault", "reports no fault"),
    "update": ("has an update waiting", "has no update waiting"),
    "doorbell": ("rings", "does not ring"),
    "on": ("is on", "is off"),
    "mains": ("has mains power", "has no mains power"),
    "online": ("is online", "is offline"),
}
_QUANTITIES = {
    "supply": "level",
    "battery": "battery level",
    "co2": "CO2 level",
    "battery_low": "battery state",
    "open": "open state",
}
_UNITS = {"battery": "%", "humidity": "%", "co2": "ppm", "power": "W", "supply": "%"}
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
    "home": "person",
    "unlocked": "lock",
    "jammed": "lock",
    "armed": "alarm panel",
    "triggered": "alarm panel",
    "problem": "device",
    "update": "device or program",
    "doorbell": "doorbell",
    "on": "light, switch or fan",
    "mains": "mains sensor",
    "supply": "supply",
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

    def any_is(self, truth: bool) -> str:
        """Says whether some member of a wildcard is true."""
        some, none = ("one", "none") if self.owner.startswith("of ") else ("some", "no")
        return f"{some if truth else none} {self.owner} {self.states[0] if self.states else 'is true'}"


def subjects_of(check: Check, names: Mapping[str, str], temperature_unit: str) -> dict[str, SubjectWords]:
    """Returns them by name. Those of a wildcard as a whole are under `<name>.values`."""
    subjects = {
        f"{name}.values" if watch.is_wildcard else name: _subject(watch, source_words(watch, names), temperature_unit)
        for name, watch in check.watch.items()
    }
    if check.member_watch:
        subjects["value"] = _subject(check.member_watch, None, temperature_unit)
    return subjects


def source_words(watch: Watch, names: Mapping[str, str]) -> str:
    """For a wildcard it follows "each"."""
    if not watch.is_wildcard:
        source = watch.given_names[0]
        return f"{names.get(source, source)}{_narrowing(watch)}"
    if isinstance(watch, DeviceWatch) and watch.device:
        labels = [names.get(key, key) for key in watch.given_names]
        if len(labels) > _MAX_NAMED:
            labels[_MAX_NAMED - 2 :] = [f"{len(labels) - _MAX_NAMED + 2} others"]
        members = f"of {list_words(labels)}{_narrowing(watch)}"
    elif isinstance(watch, DeviceWatch):
        members = _MEMBERS.get(watch.type, f"{watch.type} sensor") + _narrowing(watch)
    elif isinstance(watch, HealthWatch):
        members = f"of {watch.description}"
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
