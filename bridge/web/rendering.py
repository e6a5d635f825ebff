"""Fills the templates. Whatever they print is escaped, and has its secrets taken out."""

import asyncio
import json
import re
from datetime import datetime, timedelta

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from bridge.config.current import CurrentConfig
from bridge.util.text import counted, percent, shorten
from bridge.web import plain, schedules
from bridge.web.client import Page
from cron.clock import Clock
from cron.everyday import WEEKDAYS
from cron.text import encodable
from heartbeat.suggestions.wording import duration_words

MAX_VALUE_CHARACTERS = 200
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(?:\.\d+)?[+-]\d\d:\d\d")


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
            "type_words": plain.type_words,
            "target_words": plain.target_words,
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
        return _MOMENT.sub(self._quoted_time, plain.without_code(self._current_config.redact(text)))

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
        text = value if isinstance(value, str) else plain.state_words(json.dumps(value, ensure_ascii=False), field)
        return shorten(_MOMENT.sub(self._quoted_time, self._current_config.redact(text)), MAX_VALUE_CHARACTERS)


def _duration(seconds: float) -> str:
    """Words it in its largest unit, rounded down."""
    return " ".join(duration_words(timedelta(seconds=max(int(seconds), 1))).split()[:2])
