"""Makes a Job of its keys: its defaults, its timing, and the mistakes and warnings that depend on the settings."""

import hashlib
import json
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields, replace
from datetime import timedelta
from typing import Any

import voluptuous as vol

from bridge.config.agent import DREAM_SCHEDULE
from bridge.config.checks import Heartbeat, expression, template
from bridge.config.document import locate
from bridge.config.job import (
    DEFAULT_TIMEOUT,
    DREAM,
    GIVEN_NAMES,
    HEARTBEAT,
    JOB,
    OPTIONS,
    RESERVED_IDS,
    Job,
    has_templates,
    templates_of,
)
from bridge.config.mistakes import Mistake
from bridge.config.permissions import Holder, Permissions, Refused
from bridge.config.rules import identifier
from bridge.config.sections import NotAllowed, flatten
from bridge.config.settings import GROUPS, Settings
from bridge.util.files import inside
from bridge.util.redaction import Secret
from cron.duration import format_duration
from cron.job import Timing, fixed_offset
from cron.schedule import EPOCH, AfterDone, Every, Once, Schedule, Shifted, Sun
from cron.syntax import MANUAL, parse_moment, parse_schedule
from cron.text import did_you_mean

MAX_CHAIN_LENGTH = 20

_DEVICE_CATCH_UP = timedelta(minutes=5)
_NOTIFY = {"message": "always", "publish": "never", "action": "never", "event": "never", "dream": "never"}
_BUILT_IN_TARGETS = ("default", "origin", "last", "local", "none", "homeassistant")


def define_job(
    job_id: str, document: Any, settings: Settings, *, trusted: bool, permissions: Permissions | None = None
) -> Job:
    """Raises vol.Invalid, with paths that start inside `document`. The default `permissions` are those of its file."""
    identifier(job_id)
    if job_id in RESERVED_IDS:
        raise vol.Invalid(f"the id '{job_id}' is reserved for the built-in job")
    try:
        values = JOB(document)
    except vol.MultipleInvalid as error:
        raise vol.MultipleInvalid([*error.errors, *_schedule_mistakes(document, settings)]) from None
    if values.pop("id", job_id) != job_id:
        raise vol.Invalid(f"differs from the job's id '{job_id}', which is its key or its file's name", ["id"])
    return _finish(job_id, values, document, settings, trusted=trusted, permissions=permissions)


def define_heartbeat(document: Any, settings: Settings) -> Job:
    values = {"kind": "heartbeat", "name": "Heartbeat", "heartbeat": HEARTBEAT(document)}
    try:
        return _finish("heartbeat", values, document or {}, settings, trusted=True)
    except vol.Invalid as error:
        for each in flatten(error):  # this section is the job and its action in one
            if each.path[:1] == ["heartbeat"]:
                del each.path[0]
        raise


def define_dream(document: Any, settings: Settings) -> Job:
    values = {"kind": "dream", "name": "Dream", "schedule": DREAM_SCHEDULE, "catch_up": timedelta.max}
    return _finish("dream", values | DREAM(document), document or {}, settings, trusted=True)


def adhoc_job(job_id: str, kind: str, settings: Settings, **options: Any) -> Job:
    """Makes a job for one run that has no schedule and no state, such as a chat turn."""
    return Job(id=job_id, kind=kind, **_defaults(job_id, kind, options, settings) | options)


def _finish(
    job_id: str,
    values: dict[str, Any],
    document: Any,
    settings: Settings,
    *,
    trusted: bool,
    permissions: Permissions | None = None,
) -> Job:
    kind = values.pop("kind")
    if kind == "heartbeat":
        values = _lift_options(values)
    if kind == "digest":
        values["digest_span"] = values.pop("digest")
    if skill := values.get("skill"):
        values["skills"] = tuple(dict.fromkeys([*values.get("skills", ()), skill]))
    values = _defaults(job_id, kind, values, settings) | values
    digest = hashlib.sha256(json.dumps(document, sort_keys=True).encode()).hexdigest()[:16]
    job = Job(id=job_id, kind=kind, trusted=trusted, definition=document, digest=digest, **values)
    mistakes = [*_reference_mistakes(job, settings), *_watch_mistakes(job)]
    try:
        job = replace(job, timing=_timing(job, settings))
    except vol.Invalid as error:
        mistakes.append(error)
    permissions = permissions or Permissions(settings)
    try:
        permissions.check_job(job)
    except Refused as refusal:
        mistakes.append(NotAllowed(str(refusal), [kind if kind in ("publish", "action", "heartbeat") else "watch"]))
    if mistakes:
        raise vol.MultipleInvalid(mistakes)
    granted = permissions.of(Holder("jobs", job_id))
    return job if trusted or not job.watch else replace(job, watch=granted.with_trust(job.watch))


def _lift_options(values: dict[str, Any]) -> dict[str, Any]:
    """Separates the job options in a heartbeat's section from its own keys."""
    section = values["heartbeat"]
    own = {field.name for field in fields(Heartbeat)}
    if "schedule" in values and "every" in section:
        raise vol.Invalid("give either 'schedule' or 'every'", ["heartbeat", "every"])
    heartbeat = Heartbeat(**{key: value for key, value in section.items() if key in own})
    exact = heartbeat.every.total_seconds() < 3600 or heartbeat.every.total_seconds() % 3600 == 0
    every = format_duration(heartbeat.every) if exact else f"{heartbeat.every.total_seconds():.0f}s"
    options = {key: value for key, value in section.items() if key in OPTIONS and key not in own}
    return {"schedule": f"every {every}"} | values | options | {"heartbeat": heartbeat}


def _defaults(job_id: str, kind: str, values: dict[str, Any], settings: Settings) -> dict[str, Any]:
    defaults: dict[str, Any] = {
        "name": job_id,
        "timezone": settings.timezone,
        "deliver": ("origin",) if values.get("origin") else ("default",),
        "notify": _NOTIFY.get(kind, "auto"),
        "wrap": settings.notify.wrap,
        "failure_after": settings.notify.failure_after,
        "script_timeout": settings.script_timeout,
    }
    if values.get("schedule", "").strip().lower() == MANUAL:
        defaults["failure_after"] = 1  # there may be no second run, and the first may have been to shut a valve
    if "drill" in values:
        defaults["timeout"] = values["drill"] + DEFAULT_TIMEOUT
    if "script" in values:
        defaults["timeout"] = max(DEFAULT_TIMEOUT, values.get("script_timeout", settings.script_timeout) * 1.1)
    if kind in ("publish", "action"):
        defaults["catch_up"] = _DEVICE_CATCH_UP
    if values.get("schedule", "").lower().split()[-2:] == ["after", "done"]:
        defaults = {"catch_up": timedelta.max, "remind": (timedelta(days=1),)} | defaults
    return defaults


def _timing(job: Job, settings: Settings) -> Timing:
    with _at("schedule"):
        schedule: Schedule = parse_schedule(job.schedule, job.timezone, settings.location)
    if job.anchor:
        with _at("anchor"):
            if not isinstance(schedule, Every | AfterDone):
                raise ValueError("goes only with an 'every' or an 'after done' schedule")
            schedule = type(schedule)(schedule.period, parse_moment(job.anchor, job.timezone))
    elif isinstance(schedule, Every) and job.heartbeat and job.id != "heartbeat":
        schedule = Every(schedule.period, EPOCH + fixed_offset(job.id, schedule.period))
    offset = fixed_offset(job.id, job.stagger) if job.stagger else timedelta()
    window = job.heartbeat.active_hours if job.heartbeat else None
    if isinstance(schedule, Once):
        plan = f"once {schedule.at.timestamp()}"
    elif isinstance(schedule, AfterDone):
        plan = f"after done {schedule.period.total_seconds()} {schedule.done and schedule.done.timestamp()}"
    elif isinstance(schedule, Every):
        plan = f"every {schedule.period.total_seconds()} {schedule.anchor and schedule.anchor.timestamp()}"
    else:
        place = settings.location if isinstance(schedule, Sun | Shifted) else None
        plan = f"{' '.join(job.schedule.lower().split())} {job.timezone} {place and (place.latitude, place.longitude)}"
    plan += f" {offset.total_seconds()}" + (f" {window} {job.timezone}" if window else "")
    return Timing(schedule, job.timezone, job.enabled, job.repeat, offset, window, job.catch_up, plan)


def _reference_mistakes(job: Job, settings: Settings) -> Iterator[vol.Invalid]:
    if job.model and job.model not in settings.models:
        message = f"there is no model '{job.model}' under 'models'{did_you_mean(job.model, settings.models)}"
        yield vol.Invalid(message, ["model"])
    if "origin" in job.deliver and not job.origin:
        yield vol.Invalid("'origin' needs a chat that made the job; name a channel instead", ["deliver"])
    if job.script and not inside(settings.scripts_dir, job.script):
        yield vol.Invalid("is a link that leads out of scripts_dir", ["script"])


def _watch_mistakes(job: Job) -> Iterator[vol.Invalid]:
    """Yields what is wrong with the job's `when` and templates, seen beside its `watch`."""
    texts = [(path, source, template) for path, source in templates_of(job)] if has_templates(job) else []
    for path, source, read in [(("when",), job.when, expression), *texts]:
        try:
            if source:
                read(source).check_names([*job.watch, *GIVEN_NAMES])
        except ValueError as error:
            yield vol.Invalid(str(error), list(path))


def _schedule_mistakes(document: Any, settings: Settings) -> Iterator[vol.Invalid]:
    """Parses the schedule, so that a bad one is listed together with the job's other mistakes."""
    if isinstance(document, dict) and isinstance(schedule := document.get("schedule"), str) and schedule.strip():
        try:
            parse_schedule(schedule, settings.timezone, settings.location)
        except ValueError as error:
            yield vol.Invalid(str(error), ["schedule"])


@contextmanager
def _at(*path: Hashable) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise vol.Invalid(str(error), list(path)) from None


def endless_chain(job: Job, find: Callable[[str], Job | None]) -> str | None:
    """Says why the job must not be started by the one before it: it is in a cycle, or its chain is too long."""
    chain = [job.id]
    leader = job.timing.leader
    while leader and leader not in chain:
        if len(chain) == MAX_CHAIN_LENGTH:
            return f"a chain has at most {MAX_CHAIN_LENGTH} jobs"
        chain.append(leader)
        leader = before.timing.leader if (before := find(leader)) else None
    if leader == job.id:
        return f"this is a cycle: {' after '.join([*chain, leader])}; give one of them another schedule"
    return None


def chain_mistakes(followers: list[Job], known: Mapping[str, Job | None]) -> Iterator[Mistake]:
    """Yields what keeps these jobs from ever running. In `known`, a job whose file has a mistake is None."""
    for job in followers:
        leader = job.timing.leader
        missing = f"there is no job '{leader}' to run after" if leader and leader not in known else None
        if message := endless_chain(job, known.get) or missing:
            yield locate(job.definition, ["schedule"], message)


def target_warnings(targets: Iterable[str], settings: Settings) -> Iterator[str]:
    """Warns of a channel or a person that config.yaml does not have."""
    for target in dict.fromkeys(targets):
        name, _, which = target.partition(":")
        if name == "people" and settings.people:
            if which not in (*settings.people, *GROUPS):
                yield f"'{target}' names nobody, so everybody is told{did_you_mean(which, [*settings.people, *GROUPS])}"
        elif name not in (*settings.channels, *_BUILT_IN_TARGETS):
            cure = (
                did_you_mean(name, settings.channels) or f"; if an adapter listens, put '{name}: {{}}' under channels"
            )
            yield f"there is no channel '{name}', so only MQTT gets it, and 'default' what is urgent{cure}"


def job_warnings(job: Job, settings: Settings) -> Iterator[str]:
    """Yields what is valid in a job, but cannot work as the user expects while things stand as they do."""
    if not job.heartbeat:  # each of its checks has this warning
        yield from target_warnings(job.deliver, settings)
    if job.script and not (settings.scripts_dir / job.script).is_file():
        yield f"there is no script {job.script} in {settings.scripts_dir}"
    if (job.prompt or job.notify == "gate") and not settings.models:
        yield "it needs a model, and config.yaml has none under 'models'"
    if job.action and not settings.homeassistant.url:
        yield "it needs 'url' and 'token' under 'homeassistant'"
    if job.event and job.session == "isolated" and "heartbeat" not in settings.jobs:
        yield "its event is for the heartbeat, and config.yaml has none"
    rule = expression(job.when) if job.when else None
    if rule and rule.history_needed and (shortfall := settings.history.shortfall(rule.history_required)):
        yield shortfall
    if (job.publish or job.action) and any(templates_of(job)) and not has_templates(job):
        yield "without a `watch` it has no template, so its braces are sent as they are, unless an alert runs it"
    if isinstance(job.message, Secret) or isinstance(job.name, Secret):
        yield "a !secret is never published, so its name or message will read [secret]"
