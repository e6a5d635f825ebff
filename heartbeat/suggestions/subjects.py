"""Says in plain words what a rule's names stand for."""

from collections.abc import Mapping
from dataclasses import dataclass

from cron.language import N_, _, translate
from cron.wording import worded_choice, worded_list
from heartbeat.check import Check
from heartbeat.kinds.device import DeviceWatch
from heartbeat.kinds.feeds import HealthWatch
from heartbeat.values.watch import Watch

_MAX_NAMED = 12
STATES = {
    "leak": (N_("detects a leak"), N_("detects no leak")),
    "smoke": (N_("detects smoke"), N_("detects no smoke")),
    "gas": (N_("detects gas"), N_("detects no gas")),
    "carbon_monoxide": (N_("detects carbon monoxide"), N_("detects no carbon monoxide")),
    "heat": (N_("detects the heat of a fire"), N_("detects no heat of a fire")),
    "alarm": (N_("raises its alarm"), N_("raises no alarm")),
    "rain": (N_("detects rain"), N_("detects no rain")),
    "motion": (N_("detects motion"), N_("detects no motion")),
    "open": (N_("is open"), N_("is closed")),
    "heating": (N_("is heating"), N_("is not heating")),
    "battery_low": (N_("has a low battery"), N_("has no low battery")),
    "home": (N_("is at home"), N_("is away")),
    "unlocked": (N_("is unlocked"), N_("is locked")),
    "jammed": (N_("is jammed"), N_("is not jammed")),
    "armed": (N_("is armed"), N_("is disarmed")),
    "triggered": (N_("is triggered"), N_("is not triggered")),
    "problem": (N_("reports a fault"), N_("reports no fault")),
    "update": (N_("has an update waiting"), N_("has no update waiting")),
    "doorbell": (N_("rings"), N_("does not ring")),
    "on": (N_("is on"), N_("is off")),
    "mains": (N_("has mains power"), N_("has no mains power")),
    "online": (N_("is online"), N_("is offline")),
}
_TRUTH = (N_("is true"), N_("is false"))
_QUANTITIES = {
    "temperature": N_("temperature"),
    "humidity": N_("humidity"),
    "power": N_("power"),
    "supply": N_("level"),
    "battery": N_("battery level"),
    "co2": N_("CO2 level"),
}
_UNITS = {"battery": "%", "humidity": "%", "co2": "ppm", "power": "W", "supply": "%"}
_MEMBERS = {
    "leak": N_("leak sensor"),
    "smoke": N_("smoke sensor"),
    "gas": N_("gas sensor"),
    "carbon_monoxide": N_("carbon monoxide sensor"),
    "heat": N_("heat alarm"),
    "alarm": N_("alarm of an unknown kind"),
    "rain": N_("rain sensor"),
    "motion": N_("motion sensor"),
    "temperature": N_("temperature sensor"),
    "humidity": N_("humidity sensor"),
    "co2": N_("CO2 sensor"),
    "open": N_("door or window"),
    "battery": N_("device with a battery"),
    "battery_low": N_("device with a battery"),
    "heating": N_("thermostat"),
    "power": N_("power meter"),
    "home": N_("person"),
    "unlocked": N_("lock"),
    "jammed": N_("lock"),
    "armed": N_("alarm panel"),
    "triggered": N_("alarm panel"),
    "update": N_("device or program"),
    "doorbell": N_("doorbell"),
    "on": N_("light, switch or fan"),
    "mains": N_("mains sensor"),
    "supply": N_("supply"),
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
    is_listed: bool = False
    """Whether the owner is a list of names, and not a kind."""

    def is_(self, truth: bool) -> str:
        return f"{self.owner if self.states else self.noun} {_((self.states or _TRUTH)[not truth])}"

    def any_is(self, truth: bool) -> str:
        """Says whether some member of a wildcard is true."""
        if self.is_listed:
            phrase = N_("one {members} {state}") if truth else N_("none {members} {state}")
        else:
            phrase = N_("some {members} {state}") if truth else N_("no {members} {state}")
        return _(phrase, members=self.owner, state=_((self.states or _TRUTH)[0]))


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
    """Names what a watch reads. The words for a wildcard follow "each"."""
    if not watch.is_wildcard:
        source = watch.given_names[0]
        return _narrowed(names.get(source, source), watch)
    if listed := [names.get(each, each) for each in _listed(watch)]:
        if len(listed) > _MAX_NAMED:
            listed[_MAX_NAMED - 2 :] = [_("{count} others", count=len(listed) - _MAX_NAMED + 2)]
        members = _("of {names}", names=worded_list(listed))
    elif isinstance(watch, DeviceWatch):
        members = _(_MEMBERS.get(watch.type, N_("device")))
    else:
        members = _("{kind} that matches {patterns}", kind=watch.kind, patterns=worded_choice(watch.patterns))
    members, excluded = _narrowed(members, watch), [names.get(pattern, pattern) for pattern in watch.exclude]
    return _("{members} except {names}", members=members, names=worded_list(excluded)) if excluded else members


def _listed(watch: Watch) -> list[str]:
    """Returns the members of a wildcard that names them all."""
    if isinstance(watch, DeviceWatch):
        return list(watch.given_names) if watch.device else []
    if isinstance(watch, HealthWatch):
        return [watch.description]
    return list(watch.patterns) if len(watch.named) == len(watch.patterns) else []


def _narrowed(words: str, watch: Watch) -> str:
    if not isinstance(watch, DeviceWatch):
        return words
    facts = {
        N_("{members} in {names}"): watch.area,
        N_("{members} with the label {names}"): watch.label_,
        N_("{members} of the class {names}"): watch.device_class,
    }
    for phrase, given in facts.items():
        words = _(phrase, members=words, names=worded_choice(given)) if given else words
    return _("{members} in the same area", members=words) if watch.same_area else words


def _subject(watch: Watch, owner: str | None, temperature_unit: str) -> SubjectWords:
    """Words a watch, or without an owner a member of `for_each`."""
    kind = watch.type if isinstance(watch, DeviceWatch) else ""
    quantity = translate(_QUANTITIES[kind]) if kind in _QUANTITIES else watch.field
    if owner is None:
        noun = _("its {quantity}", quantity=quantity) if quantity else _("its value")
    else:
        noun = _("the {quantity} of {owner}", quantity=quantity, owner=owner) if quantity else owner
    unit = temperature_unit if kind == "temperature" else _UNITS.get(kind, "")
    return SubjectWords(noun, owner or _("it"), unit, STATES.get(kind), watch.is_wildcard and bool(_listed(watch)))
