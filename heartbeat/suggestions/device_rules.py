"""The checks that suit one device."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from heartbeat.check import slug
from heartbeat.devices.units import TemperatureUnit
from heartbeat.suggestions.appliance import MIN_CYCLES, Thresholds
from heartbeat.suggestions.names import purposes_of
from heartbeat.suggestions.suggestion import Draft
from heartbeat.values.types import Channel, TypedValue

Kind = Literal["freezer", "fridge", "finished", "open", "frost", "damp", "co2"]
KINDS: tuple[Kind, ...] = ("freezer", "fridge", "finished", "frost", "damp", "co2", "open")

_MAX_NAME_LENGTH = 120
_MAX_SLUG_LENGTH = 48
# The limit, and where the problem is over. Each is a round number in its own unit.
_TEMPERATURES = {
    "freezer": {"°C": (-12, -15), "°F": (10, 5)},
    "fridge": {"°C": (9, 7), "°F": (48, 45)},
    "frost": {"°C": (3, 6), "°F": (37, 43)},
}
_MELTING_POINT = {"°C": 0, "°F": 32}


@dataclass(frozen=True, slots=True)
class Match:
    """A value of a device, and the kind of check that suits it."""

    kind: Kind
    value: TypedValue

    @property
    def subject(self) -> str:
        return f"{self.kind}:{self.value.key}"

    @property
    def plain_id(self) -> str:
        name = slug(self.value.label).replace("_", "-")[:_MAX_SLUG_LENGTH].strip("-")
        return name if self.kind in name.split("-") else f"{name}-{self.kind}"


def matches_of(channel: Channel, temperature: object, unit: TemperatureUnit) -> Iterator[Match]:
    """`temperature` is the channel's present one, if it has any."""
    values = {kind: value for kind, value in channel.items() if not value.guessed}
    # What a plug or a door contact measures is its own warmth.
    if (value := values.get("temperature")) and not values.keys() & {"power", "open"}:
        purposes = purposes_of(value.label)
        is_thawed = isinstance(temperature, int | float) and temperature > _MELTING_POINT[unit]
        if "freezer" in purposes and not ("fridge" in purposes and is_thawed):
            yield Match("freezer", value)
        elif "fridge" in purposes:
            yield Match("fridge", value)
        elif "cold place" in purposes | purposes_of(value.area):
            yield Match("frost", value)
    if value := values.get("humidity"):
        purposes = purposes_of(value.label)
        if "damp place" in purposes | purposes_of(value.area) and not purposes & {"freezer", "fridge"}:
            yield Match("damp", value)
    if (value := values.get("power")) and purposes_of(value.label) & {"washer", "dryer", "dishwasher"}:
        yield Match("finished", value)
    if value := values.get("co2"):
        yield Match("co2", value)
    if value := values.get("open"):
        yield Match("open", value)


def ids_of(matches: Iterable[Match]) -> dict[str, str]:
    """By subject. Devices of the same name are told apart by their keys."""
    plain = {match.subject: match.plain_id for match in matches}
    uses = Counter(plain.values())
    return {
        subject: id_ if uses[id_] == 1 else f"{id_}-{hashlib.sha256(subject.encode()).hexdigest()[:6]}"
        for subject, id_ in plain.items()
    }


def draft_of(match: Match, draft_id: str, unit: TemperatureUnit, thresholds: Thresholds) -> Draft:
    label = " ".join(match.value.label.split())[:_MAX_NAME_LENGTH] or match.value.key
    title, watch_name, rule = _rule(match, as_text(label), unit, thresholds)
    watch = {watch_name: {"type": match.value.type, "device": match.value.key}}
    definition = {"name": f"{label} {title}", "watch": watch} | rule
    return Draft(draft_id, "devices", definition, _reason(match, thresholds), subject=match.subject)


def as_text(name: str) -> str:
    """Inside a template. Each of Jinja's delimiters begins with a brace."""
    return name.replace("{", "{{ '{' }}")


def _reason(match: Match, thresholds: Thresholds) -> str:
    if match.kind != "finished":
        return ""
    if thresholds.cycles:
        return f"The limits are fitted to {thresholds.cycles} of its recorded cycles."
    return (
        f"These are general limits. Wait until {MIN_CYCLES} of its cycles are recorded, and they are fitted to it. "
        f"If it draws {thresholds.idle_watts} W or more when it is done, you would never be told."
    )


def _rule(match: Match, name: str, unit: TemperatureUnit, thresholds: Thresholds) -> tuple[str, str, dict[str, Any]]:
    """The end of the check's name, the name of its watch, and its other keys."""
    match match.kind:
        case "freezer" | "fridge":
            limit, over = _TEMPERATURES[match.kind][unit]
            # The wait outlasts a defrosting cycle, or putting the shopping away.
            rule = {"when": f"temperature > {limit}", "clear_when": f"temperature < {over}", "for": "30m"}
            message = f"{name} is too warm: {{{{ temperature }}}} {unit}."
            urgency = {"priority": "urgent", "remind": "2h"} if match.kind == "freezer" else {"remind": "4h"}
            return "too warm", "temperature", rule | {"message": message} | urgency
        case "frost":
            limit, over = _TEMPERATURES["frost"][unit]
            rule = {"when": f"temperature < {limit}", "clear_when": f"temperature > {over}", "for": "15m"}
            message = f"Frost is near at {name}: {{{{ temperature }}}} {unit}."
            return "frost", "temperature", rule | {"message": message, "notify_resolved": False}
        case "damp":
            rule = {"when": "humidity > 70", "clear_when": "humidity < 65", "for": "6h", "clear_for": "1h"}
            message = f"It has been damp at {name} for hours: {{{{ humidity }}}} %."
            return "damp", "humidity", rule | {"message": message, "priority": "low"}
        case "co2":
            rule = {"when": "co2 > 1400", "clear_when": "co2 < 1000", "for": "15m"}
            message = f"The air at {name} is stale: {{{{ co2 }}}} ppm of CO2."
            return "stale air", "co2", rule | {"message": message, "notify_resolved": False}
        case "open":
            rule = {"when": "open", "for": _open_for(match.value), "clear_for": "0s"}
            return "left open", "open", rule | {"message": f"{name} has been left open."}
        case "finished":
            rule = {"arm_when": f"power > {thresholds.running_watts}", "when": f"power < {thresholds.idle_watts}"}
            timing = {"for": f"{thresholds.idle_minutes}m", "clear_for": "0s", "tell": "notice"}
            return "finished", "power", rule | timing | {"message": f"{name} has finished."}


def _open_for(value: TypedValue) -> str:
    purposes = purposes_of(value.label)
    if purposes & {"fridge", "freezer"}:
        return "3m"
    return "1h" if value.device_class == "window" or "window" in purposes else "15m"
