"""Which value of which device a clause is about."""

from typing import cast

from heartbeat.suggestions.words.clauses import Clause
from heartbeat.suggestions.words.home import Home, Kind, Subject
from heartbeat.suggestions.words.refusal import NoRule
from heartbeat.values.types import SAFETY_TYPES, DeviceType

TYPES_BY_UNIT: dict[str, DeviceType] = {
    **dict.fromkeys(("degrees", "°C", "°F"), "temperature"),
    **dict.fromkeys(("W", "kW"), "power"),
    "ppm": "co2",
    "%": "humidity",
}
MEASURED: tuple[Kind, ...] = ("temperature", "humidity", "co2", "power", "number")
_MAX_MILD_CELSIUS = 35


def subject_of(clause: Clause, home: Home) -> Subject:
    kind, having = _type_of(clause, home)
    names = frozenset(token.detail for token in clause.only("name"))
    several = clause.has("any", "all") or (clause.has("none") and clause.mood == "wish")
    if several and not names and not clause.has("device") and kind in ("temperature", "humidity"):
        names = frozenset({"room"})  # "anywhere in the house" is not in the freezer
    return home.find(kind, names, having, several=several)


def _type_of(clause: Clause, home: Home) -> tuple[Kind, set[str]]:
    """With the further types that tell which device it is."""
    named = {token.detail for token in clause.only("type")}
    names = frozenset(token.detail for token in clause.only("name"))
    if clause.has("finished"):
        return "power", named - {"power"}
    if clause.has("silent") and clause.has("duration"):
        if not named and (not names or clause.has("any", "all")):
            raise NoRule("devices differ in how long they are silent; name one, or say 'if a device goes offline'")
        reported = [kind for kind in (*MEASURED, "open", "motion", *SAFETY_TYPES) if home.has(kind, names, named)]
        return (reported[0] if reported else "online"), named
    if "online" in named or clause.has("silent"):
        return "online", named - {"online"}
    if "battery" in named:
        return "battery" if clause.has("level") else "battery_low", named - {"battery"}
    by_unit = {TYPES_BY_UNIT[token.detail] for token in clause.only("level") if token.detail in TYPES_BY_UNIT}
    if home.own_types == ["number"] and named <= set(MEASURED):
        return "number", set()  # an entry's only watch is what it speaks of
    if home.own_types and not named and by_unit <= {"humidity"}:  # a percentage may be of anything
        possible = [kind for kind in home.own_types if not by_unit or kind in ("humidity", "battery", "number")]
        if len(fitting := {kind for kind in possible if home.has(kind, names)}) == 1:
            return fitting.pop(), set()
    named |= by_unit
    if "temperature" in named and clause.has("level"):
        named -= {"leak"}  # the water in the aquarium
    if len(named) > 1:
        raise NoRule(f"that is about both {' and '.join(sorted(named))}; give each a condition of its own")
    measured = [kind for kind in MEASURED if names and home.has(kind, names)]
    is_mild = home.temperature_unit == "°C" and all(each.number < _MAX_MILD_CELSIUS for each in clause.only("level"))
    likely: list[Kind] = ["temperature"] if is_mild and "temperature" in measured else measured
    kinds = [cast(Kind, kind) for kind in named] or likely
    if len(kinds) != 1:
        raise NoRule("which value of which device do you mean? Name the device, and give the number its unit")
    return kinds[0], set()
