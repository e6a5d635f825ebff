"""Words what the operations say for one who has no terminal, and knows no YAML."""

import re

from heartbeat.suggestions.subjects import STATES

_TYPE_WORDS = {
    "alarm": "alarm of an unknown kind",
    "battery_low": "low battery",
    "co2": "CO₂",
    "home": "presence",
    "mains": "mains power",
    "none": "ignored",
    "on": "on or off",
    "online": "availability",
    "open": "opening",
}
_STATES = STATES | {"up": ("up", "down"), "battery_low": ("low", "fine")}
_GROUPS = {"all": "Everybody", "home": "Whoever is at home", "away": "Whoever is away"}
_SPECIAL_TARGETS = {"none": "Nobody", "last": "The last chat", "origin": "The chat that asked for it"}
_COMMAND_ADVICE = re.compile(
    r"; (?:[\w ]+ )?[`']heartbeat2mqtt [^`']*[`'][^;.]*|; see `[^`]*`| The command can [^.]*\.(?!\S)"
)
_PROBE_DIGEST = re.compile(r" #[0-9a-f]{10}\b")


def without_code(text: str) -> str:
    """Leaves out the advice to run a command and a probe's digest, and puts quotes in the place of backticks."""
    return re.sub(r"`([^`]*)`", r"“\1”", _PROBE_DIGEST.sub("", _COMMAND_ADVICE.sub("", text)))


def type_words(kind: str) -> str:
    return _TYPE_WORDS.get(kind, kind.replace("_", " "))


def target_words(target: str) -> str:
    channel, _, to = target.partition(":")
    if channel == "people":
        return _GROUPS.get(to, to)
    return _SPECIAL_TARGETS.get(target, f"{to}, via {channel}" if to else channel)


def state_words(state: str, field: str | None) -> str:
    """Words `true` and `false` by what they mean for this field, such as `closed`."""
    if state not in ("true", "false"):
        return state
    words = _STATES.get(field or "", ("yes", "no"))[state == "false"]
    return re.sub(r"^(is|has|detects|raises|reports) (an? |its |the )?", "", words)
