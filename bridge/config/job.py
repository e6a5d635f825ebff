"""A job: its one schema, for config.yaml, job files, requests and the model, and the templates among its texts."""

import hashlib
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, timedelta, tzinfo
from typing import Any

import voluptuous as vol

from bridge.config import rules
from bridge.config.agent import SESSION, SKILL, TOOLS
from bridge.config.channels import DELIVER, PRIORITY, TARGET
from bridge.config.checks import BUTTONS, IMAGE, REMIND, SCRIPT, Heartbeat
from bridge.config.homeassistant import HomeAssistantAction
from bridge.config.models import THINKING
from bridge.config.sections import keys, list_of, option, rules_of, section
from bridge.config.watches import WATCHES, Watches
from bridge.util.redaction import Secret
from bridge.util.text import first_words
from cron.decision import Button, Priority
from cron.job import Timing
from cron.language import _
from cron.schedule import EPOCH, Once

ACTIONS = ("message", "prompt", "script", "publish", "action", "event", "digest", "drill", "heartbeat")
RESERVED_IDS = ("heartbeat", "dream")
MAX_JOBS = 20_000
DEFAULT_TIMEOUT = timedelta(minutes=10)

_CATCH_UP = rules.text.then(lambda words: timedelta.max if words.lower() == "always" else rules.duration.convert(words))
GIVEN_NAMES: dict[str, Any] = {"alert": {}, "output": None, "since_done": {}}
"""What a run may have at hand beside the job's `watch`, and what each is in a run that lacks it."""

_TAG = re.compile(r"\{[{%]")
_NAMES_GIVEN = re.compile(rf"\{{[{{%][^}}]*\b({'|'.join(GIVEN_NAMES)})\b")

Render = Callable[[str], str]


def _payload(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(rules.data(value), ensure_ascii=False)


@dataclass(frozen=True, slots=True, kw_only=True)
class Publish:
    topic: str = option(rules.topic)
    payload: str = option(rules.Rule(_payload, {}), "")
    retain: bool = option(rules.boolean, False)
    qos: int = option(rules.integer(0, 2), 1)


@dataclass(frozen=True, slots=True, kw_only=True)
class JobOptions:
    """Options that the user leaves out get their default from the action or the settings; see `definition`."""

    name: str = option(rules.matching(r"(?s).{1,200}", "at most 200 characters long"), "")
    enabled: bool = option(rules.boolean, True)
    timezone: tzinfo = option(rules.zone, UTC)
    anchor: str | None = option(rules.text, None)
    deliver: tuple[str, ...] = option(DELIVER, ("default",))
    origin: str | None = option(TARGET, None)
    notify: str = option(rules.one_of("always", "auto", "gate", "never"), "auto")
    priority: Priority = option(PRIORITY, "normal")
    remind: tuple[timedelta, ...] = option(REMIND, ())
    repeat: int | None = option(rules.integer(1), None)
    keep: bool = option(rules.boolean, False)
    stagger: timedelta = option(rules.duration, timedelta())
    catch_up: timedelta = option(_CATCH_UP, timedelta(hours=1))
    timeout: timedelta = option(rules.interval, DEFAULT_TIMEOUT)
    retries: int = option(rules.integer(0, 20), 3)
    watch: Watches = option(WATCHES, {})
    when: str | None = option(rules.text, None)
    model: str | None = option(rules.text, None)
    thinking: str | None = option(THINKING, None)
    tools: tuple[str, ...] | None = option(TOOLS, None)
    skills: tuple[str, ...] = option(list_of(SKILL, max_items=50), ())
    skill: str | None = option(SKILL, None)
    light_context: bool = option(rules.boolean, False)
    max_steps: int = option(rules.integer(1, 200), 20)
    session: str = option(SESSION, "isolated")
    context_from: tuple[str, ...] = option(list_of(rules.identifier, max_items=20), ())
    ack_max_chars: int = option(rules.integer(), 0)
    wrap: bool = option(rules.boolean, False)
    failure_after: int = option(rules.integer(1), 2)
    script_timeout: timedelta = option(rules.interval, timedelta(seconds=120))


OPTIONS = rules_of(JobOptions)
HEARTBEAT = keys(OPTIONS | rules_of(Heartbeat))
DREAM = keys({"schedule": rules.text} | OPTIONS)


@dataclass(frozen=True, slots=True, kw_only=True)
class Job(JobOptions):
    schedule: str = option(rules.text, "")
    message: str | None = option(rules.text, None)
    prompt: str | None = option(rules.text, None)
    script: str | None = option(SCRIPT, None)
    publish: Publish | None = option(section(Publish), None)
    action: HomeAssistantAction | None = option(section(HomeAssistantAction), None)
    event: str | None = option(rules.text, None)
    drill: timedelta | None = option(rules.interval, None)
    wake: str = option(rules.one_of("now", "next-heartbeat"), "next-heartbeat")
    heartbeat: Heartbeat | None = option(HEARTBEAT, None)
    buttons: tuple[Button, ...] = option(BUTTONS, ())
    image: str | None = option(IMAGE, None)

    id: str
    kind: str
    """The name of its action: one of ACTIONS, or a built-in one such as `dream`."""
    digest_span: timedelta | None = None
    """The key `digest`."""
    trusted: bool = False
    """Whether config.yaml defines it."""
    timing: Timing = field(default=Timing(Once(EPOCH), UTC))
    definition: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)
    digest: str = ""
    """A hash of `definition`."""

    @property
    def title(self) -> str:
        """Returns the title of its notifications. An id that nobody chose means nothing on a phone."""
        if self.name != self.id or not is_derived(self.id):
            return self.name
        return _("Reminder") if self.kind == "message" else _("Scheduled job")


_KEYS = keys(rules_of(Job) | {"id": rules.identifier, "digest": rules.interval})


def _job_keys(document: object) -> dict[str, Any]:
    errors: list[vol.Invalid] = []
    given = [key for key, value in document.items() if value is not None] if isinstance(document, dict) else []
    actions = [key for key in ACTIONS if key in given and not (key == "script" and "prompt" in given)]
    try:
        values: dict[str, Any] = _KEYS(document)
    except vol.MultipleInvalid as error:
        errors += error.errors
    if "schedule" not in given and "heartbeat" not in given:
        errors.append(vol.Invalid("is required", ["schedule"]))
    if not actions:
        errors.append(vol.Invalid(f"needs an action: one of {', '.join(ACTIONS)}"))
    elif len(actions) > 1:
        errors.append(vol.Invalid(f"a job has one action, and this one also has '{actions[0]}'", [actions[1]]))
    if errors:
        raise vol.MultipleInvalid(errors)
    return values | {"kind": actions[0]}


JOB = rules.Rule(_job_keys, _KEYS.json_schema)
"""A job's keys, each by itself. `definition.define_job` makes the Job."""


# Two hyphens, because an id that a user chose may well end in a date, a timestamp or a hash.
_DERIVED = re.compile(r".+--[0-9a-f]{8}")


def derive_id(words: str, seed: str) -> str:
    """Makes the id of a job that was added without one, such as `take-the-bins-out--3fa9c1d2`."""
    return f"{first_words(words) or 'job'}--{hashlib.sha256(seed.encode()).hexdigest()[:8]}"


def is_derived(job_id: str) -> bool:
    return _DERIVED.fullmatch(job_id) is not None


def reads_given(job: Job) -> bool:
    """Tells whether a run depends on what started it. A script and a model are always given that."""
    in_texts = any(_NAMES_GIVEN.search(source) for _, source in templates_of(job))
    return in_texts or job.kind in ("script", "prompt")


def has_templates(job: Job) -> bool:
    """Tells whether the job's texts are templates however it is started."""
    return bool(job.watch or job.timing.leader) or (reads_given(job) and any(templates_of(job)))


def templates_of(job: Job) -> Iterator[tuple[tuple[str, ...], str]]:
    """Yields the path of the key and the source of each text that holds a tag."""
    data = {
        ("message",): job.message,
        ("publish", "payload"): job.publish and _structure(job.publish.payload),
        ("action", "data"): job.action and job.action.data,
    }
    for path, value in data.items():
        sources: list[str] = []
        render_data(value, sources.append)
        yield from ((path, source) for source in sources)


def render_data(data: Any, render: Callable[[str], object]) -> Any:
    """Renders the texts of any JSON. Keys and secrets are never templates."""
    if isinstance(data, dict):
        return {key: render_data(item, render) for key, item in data.items()}
    if isinstance(data, list):
        return [render_data(item, render) for item in data]
    return render(data) if _is_template(data) else data


def render_payload(payload: str, render: Render) -> str:
    """Renders a payload. In one that is JSON, no value can end its string and add a key."""
    rendered = render_data(_structure(payload), render)
    return rendered if isinstance(rendered, str) else json.dumps(rendered, ensure_ascii=False)


def _structure(payload: str) -> Any:
    with suppress(ValueError, RecursionError):
        if _is_template(payload) and isinstance(parsed := json.loads(payload), dict | list):
            return parsed
    return payload


def _is_template(text: object) -> bool:
    return isinstance(text, str) and not isinstance(text, Secret) and bool(_TAG.search(text))
