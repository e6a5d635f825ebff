"""Finds the templates among the texts of a job's action, and renders each by itself."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from bridge.config.job import Job
from bridge.util.redaction import Secret

GIVEN_NAMES: dict[str, Any] = {"alert": {}, "output": None, "since_done": {}}
"""What a run may have at hand beside the job's `watch`, and what each is in a run that lacks it."""

_TAG = re.compile(r"\{[{%]")
_NAMES_GIVEN = re.compile(rf"\{{[{{%][^}}]*\b({'|'.join(GIVEN_NAMES)})\b")

Render = Callable[[str], str]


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
