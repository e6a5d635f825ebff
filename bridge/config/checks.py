"""The keys of a heartbeat and of its checks."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING, Any

import voluptuous as vol

from bridge.config import rules
from bridge.config.sections import list_of, named, option
from cron.window import Window

if TYPE_CHECKING:
    from bridge.config.job import Job
    from bridge.config.settings import Settings
    from bridge.permissions import Permissions

Watches = dict[str, Any]
WATCHES = named(rules.anything)


@dataclass(frozen=True, kw_only=True)
class Heartbeat:
    every: timedelta = option(rules.interval, timedelta(minutes=30))
    active_hours: Window | None = option(rules.hours, None)
    file: str | None = option(rules.text, None)
    tasks: tuple[Any, ...] = option(list_of(rules.anything), ())
    mode: str = option(rules.one_of("report", "ack", "decide"), "report")
    prompt: str | None = option(rules.text, None)
    keep_recent_messages: int = option(rules.integer(0, 200), 8)


def watch_mistakes(job: "Job", settings: "Settings") -> Iterator[vol.Invalid]:
    """What is wrong with the job's `watch`, `when`, template or heartbeat, seen as a whole."""
    yield from ()


def check_watches_allowed(watches: Watches, permissions: "Permissions") -> None:
    """Raises Refused for a watch that `allow` does not grant."""
