"""The keys of a heartbeat, of its checks, and of `watch`."""

import re
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import voluptuous as vol

from bridge.config import rules
from bridge.config.channels import DELIVER, PRIORITY
from bridge.config.sections import keys, list_of, option, section
from bridge.config.watches import WATCHES
from cron.decision import Button
from cron.window import Window
from heartbeat.check import IMAGE_ENTITY, PROSE_ID, Check, Escalation, slug, with_absent_defaults

if TYPE_CHECKING:
    from heartbeat.expressions.expression import Expression
    from heartbeat.expressions.template import Template
    from heartbeat.judging.modes import Mode

MAX_CHECKS = 200
MAX_ESCALATIONS = 20
MAX_REMINDER_INTERVALS = 20
MAX_BUTTONS = 3

SCRIPT = rules.matching(r"(?!/|(.*/)?\.\.(/|$))[^\x00\n]{1,255}", "the name of a file inside scripts_dir")
_NO_ORIGIN = "'origin' needs a chat that made the job; name a channel instead"


@lru_cache(maxsize=1024)
def expression(source: str) -> "Expression":
    from heartbeat.expressions.expression import Expression  # Jinja is loaded only for those who use it

    return Expression(source)


@lru_cache(maxsize=1024)
def template(source: str) -> "Template":
    from heartbeat.expressions.template import Template

    return Template(source)


def _interval(words: str) -> timedelta:
    """Reads a duration, or a bare number of minutes as checklists give it."""
    length: timedelta = rules.duration.convert(f"{words.strip()}m" if words.strip().isdecimal() else words)
    return length


def _check(values: dict[str, Any]) -> Check:
    if "name" not in values and "id" not in values:
        raise ValueError("needs a 'name'")
    name = values.pop("name", None) or values["id"]
    given = values.pop("id", name)
    identifier = given if re.fullmatch(r"[a-z0-9_-]{1,64}", given) else slug(given)
    check = Check(identifier, name, for_=values.pop("for", timedelta()), **values)
    if mistakes := [vol.Invalid(message, [key]) for key, message in check.mistakes()]:
        raise vol.MultipleInvalid(mistakes)
    if check.id == PROSE_ID:
        raise vol.Invalid(f"'{PROSE_ID}' is the id of the file's prose; give this check another", ["name"])
    if "origin" in (check.deliver or ()):
        raise vol.Invalid(_NO_ORIGIN, ["deliver"])
    return replace(check, watch=with_absent_defaults(check.watch, check.sources, check.for_each))


def _intervals(intervals: tuple[timedelta | None, ...]) -> tuple[timedelta, ...]:
    if None in intervals and len(intervals) > 1:
        raise ValueError("'never' cannot stand in a list, whose last interval repeats")
    return tuple(filter(None, intervals))


def _escalation(step: Escalation) -> Escalation:
    if not step.deliver and not step.run:
        raise ValueError("needs 'deliver' or 'run', as in {after: 5m, deliver: partner}")
    if "origin" in step.deliver:
        raise vol.Invalid(_NO_ORIGIN, ["deliver"])
    return step


def _in_order(steps: tuple[Escalation, ...]) -> tuple[Escalation, ...]:
    return tuple(sorted(steps, key=lambda step: step.after))


REMIND = list_of(rules.interval_or_never, max_items=MAX_REMINDER_INTERVALS).then(_intervals)
_ESCALATION = section(Escalation, after=rules.duration, deliver=DELIVER, run=rules.identifier).then(_escalation)
_BUTTON = section(Button, title=rules.matching(r".{1,40}", "one line of at most 40 characters"), run=rules.identifier)
BUTTONS = list_of(_BUTTON, max_items=MAX_BUTTONS)
IMAGE = rules.matching(IMAGE_ENTITY.pattern, "a camera or an image entity, such as camera.front_door")
_NAME = rules.matching(r".{1,200}", "one line of at most 200 characters")
_EXPRESSION = rules.text.then(expression)
CHECK = keys(
    {
        "name": _NAME,
        "id": _NAME,
        "enabled": rules.boolean,
        "interval": rules.text.then(_interval),
        "prompt": rules.text,
        "watch": WATCHES,
        "script": SCRIPT,
        "when": _EXPRESSION,
        "for": rules.duration,
        "arm_when": _EXPRESSION,
        "clear_when": _EXPRESSION,
        "for_each": rules.text,
        "message": rules.text.then(template),
        "recheck": rules.interval_or_never,
        "remind": REMIND,
        "clear_for": rules.duration,
        "tell": rules.one_of("alert", "notice", "each"),
        "key": rules.text.then(template),
        "once": rules.boolean,
        "group": rules.interval,
        "unless": list_of(rules.identifier, max_items=MAX_CHECKS),
        "escalate": list_of(_ESCALATION, max_items=MAX_ESCALATIONS).then(_in_order),
        "buttons": BUTTONS,
        "image": rules.text.then(lambda text: template(text if "{" in text else IMAGE.convert(text))),
        "history": rules.interval,
        "replaces": rules.text,
        "notify_resolved": rules.boolean,
        "deliver": DELIVER,
        "priority": PRIORITY,
        "active_hours": rules.hours,
    }
).then(_check)


def _distinct(checks: tuple[Check, ...]) -> tuple[Check, ...]:
    ids = [check.id for check in checks]
    for index, check in enumerate(checks):
        if check.id in ids[:index]:
            raise vol.Invalid(f"another check has the id '{check.id}'; give this one an 'id'", [index])
    return checks


@dataclass(frozen=True, kw_only=True)
class Heartbeat:
    every: timedelta = option(rules.interval, timedelta(minutes=30))
    active_hours: Window | None = option(rules.hours, None)
    file: str | None = option(rules.path, None)
    tasks: tuple[Check, ...] = option(list_of(CHECK, max_items=MAX_CHECKS).then(_distinct), ())
    mode: "Mode" = option(rules.one_of("report", "ack", "decide"), "report")
    prompt: str | None = option(rules.text, None)
    decide_prompt: str | None = option(rules.text, None)
    gate_prompt: str | None = option(rules.text, None)
    keep_recent_messages: int = option(rules.integer(0, 200), 8)
