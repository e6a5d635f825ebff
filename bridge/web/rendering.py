"""Fills the templates, in words for one who has no terminal. What they print is escaped, and holds no secret."""

import asyncio
import json
import re
from datetime import datetime, timedelta

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from bridge.config.current import CurrentConfig
from bridge.util.text import counted, percent, shorten
from bridge.web import schedules
from bridge.web.client import Page
from cron.clock import Clock
from cron.everyday import WEEKDAYS
from cron.text import encodable
from heartbeat.suggestions.subjects import STATES
from heartbeat.suggestions.wording import duration_words

MAX_VALUE_CHARACTERS = 200
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(?:\.\d+)?[+-]\d\d:\d\d")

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


class Renderer:
    def __init__(self, clock: Clock, current_config: CurrentConfig, *, has_password: bool) -> None:
        self._clock = clock
        self._current_config = current_config
        self._has_password = has_password
        self._turn = asyncio.Lock()
        self._environment = Environment(
            loader=PackageLoader("bridge.web"),
            autoescape=True,
            undefined=StrictUndefined,
            finalize=self._printed,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        self._environment.filters |= {
            "time": self._time,
            "plain": self._plain,
            "type_words": _type_words,
            "target_words": _target_words,
            "amount": schedules.amount_of,
            "when": lambda schedule: schedules.when_of(schedule, current_config.config.timezone),
            "with_secrets": escape,
            "value": self._value,
            "duration": _duration,
            "count": counted,
            "sentence": self.sentence,
            "share": percent,
        }
        self._environment.globals |= {"units": schedules.UNITS, "weekdays": WEEKDAYS}

    async def render(self, page: Page) -> str:
        """Off the event loop and one at a time, so that no alert waits for a long page."""
        async with self._turn:
            return await asyncio.to_thread(self._render, page)

    def sentence(self, words: str) -> str:
        """Secrets go first, since one with a capital letter would no longer be found."""
        text = encodable(self._plain(words))
        return text[:1].upper() + text[1:] + ("" if text.endswith((".", "?", "!")) else ".")

    def _render(self, page: Page) -> str:
        template = self._environment.get_template(f"{page.template}.html")
        return template.render(page.context, has_password=self._has_password, zone=self._current_config.config.timezone)

    def _plain(self, text: str) -> str:
        return _MOMENT.sub(self._quoted_time, _without_code(self._current_config.redact(text)))

    def _quoted_time(self, found: re.Match[str]) -> str:
        try:
            return self._time(found[0])
        except (ValueError, OverflowError):  # a sensor's text may merely look like one
            return found[0]

    def _printed(self, value: object) -> object:
        if isinstance(value, Markup):  # a macro's output, which has been through here
            return value
        return "" if value is None else encodable(self._current_config.redact(str(value)))

    def _time(self, text: str) -> str:
        zone = self._current_config.config.timezone
        moment, today = datetime.fromisoformat(text).astimezone(zone), self._clock.now().astimezone(zone).date()
        near = {-1: "yesterday ", 0: "", 1: "tomorrow "}.get((moment.date() - today).days)
        year = "" if moment.year == today.year else f" {moment.year}"
        day = f"{moment:%a} {moment.day} {moment:%b}{year}, " if near is None else near
        return f"{day}{moment:%H:%M}"

    def _value(self, value: object, field: str | None = None) -> str:
        text = value if isinstance(value, str) else state_words(json.dumps(value, ensure_ascii=False), field)
        return shorten(_MOMENT.sub(self._quoted_time, self._current_config.redact(text)), MAX_VALUE_CHARACTERS)


def _duration(seconds: float) -> str:
    """Words it in its largest unit, rounded down."""
    return " ".join(duration_words(timedelta(seconds=max(int(seconds), 1))).split()[:2])


def _without_code(text: str) -> str:
    """Leaves out the advice to run a command and a probe's digest, and puts quotes in the place of backticks."""
    return re.sub(r"`([^`]*)`", r"“\1”", _PROBE_DIGEST.sub("", _COMMAND_ADVICE.sub("", text)))


def _type_words(kind: str) -> str:
    return _TYPE_WORDS.get(kind, kind.replace("_", " "))


def _target_words(target: str) -> str:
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
