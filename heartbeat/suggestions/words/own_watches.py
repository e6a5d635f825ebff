"""What the watches of a checklist's entry measure, as far as their names say it."""

import re
from collections.abc import Iterator, Mapping

from heartbeat.check import Check
from heartbeat.devices.units import TemperatureUnit, unit_of
from heartbeat.kinds.device import DeviceWatch
from heartbeat.suggestions.words.home import Kind, OwnWatch
from heartbeat.values.types import DeviceType
from heartbeat.values.watch import Watch

# Zigbee2MQTT's. Any other field may hold a text such as "closed", which would count as true.
_FLAGS: dict[str, DeviceType] = {
    **{kind: kind for kind in ("leak", "smoke", "gas", "carbon_monoxide", "battery_low")},
    "contact": "open",
    "water_leak": "leak",
    "occupancy": "motion",
}
_BINARY_SIGNS: dict[Kind, str] = {"leak": "leak|flood", "smoke": "smoke", "motion": "motion", "open": "door|window"}
_NUMBER_SIGNS: dict[Kind, str] = {
    "temperature": r"\btemp\b|temperatur",
    "humidity": "humid|moisture|feucht",
    "co2": "co2",
    "power": "power|watt",
    "battery": "batter",
}


def own_watches(check: Check, units: Mapping[str, str], temperature_unit: TemperatureUnit) -> Iterator[OwnWatch]:
    """`units` has those that the sources state, by the name of the watch."""
    for name, watch in check.watch.items():
        kind = _kind(name, watch)
        parts = (pattern.split("/", 1)[-1].split(".")[-1] for pattern in watch.named)
        source = " ".join(parts if watch.patterns else watch.given_names)
        unit = units.get(name) or ("" if kind == "number" else unit_of(kind, temperature_unit))
        # The entry's name would fit each of several watches alike.
        words = [name, source, watch.field or "", check.name if len(check.watch) == 1 else ""]
        is_inverted = kind == "open" and watch.field == "contact"
        yield OwnWatch(name, kind, " ".join(words), unit, watch.is_wildcard, is_inverted)


def _kind(name: str, watch: Watch) -> Kind:
    if isinstance(watch, DeviceWatch):
        return watch.type
    if watch.field in _FLAGS:
        return _FLAGS[watch.field]
    is_binary = all(each.startswith("binary_sensor.") for each in watch.patterns)
    signs = _BINARY_SIGNS if is_binary and not watch.field else _NUMBER_SIGNS
    for words in (watch.field or "", name, " ".join(watch.patterns)):
        kinds = [kind for kind, sign in signs.items() if re.search(sign, words.casefold().replace("_", " "))]
        if len(kinds) == 1:
            return kinds[0]
    return "number"
