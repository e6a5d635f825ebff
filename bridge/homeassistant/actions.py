"""Calls a Home Assistant action, after making sure that it will do something.

Home Assistant reports success for a missing or unavailable entity, and for one of the wrong kind.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import timedelta
from typing import Any

import voluptuous as vol

from bridge.config.current import CurrentConfig
from bridge.config.homeassistant import ENTITY_ID, TARGET_KEYS, HomeAssistantAction, HomeAssistantSettings
from bridge.config.job import render_data
from bridge.config.permissions import Holder, Permissions, Refused
from bridge.homeassistant.connection import ApiConnection, Unreachable, connect
from bridge.runs.active import ActiveRun
from bridge.util.encoding import to_json
from bridge.util.text import shorten
from cron.clock import Clock
from cron.language import _
from cron.run import Result, RunError
from cron.text import did_you_mean
from cron.wording import worded_duration

MAX_MENTIONS = 200
MAX_RESPONSE_CHARS = 64_000
# Connecting takes a moment, which even `catch_up: 0` must allow.
ALWAYS_IN_TIME = timedelta(seconds=5)
_REVIVING_ACTIONS = ("homeassistant.update_entity", "homeassistant.reload_config_entry")


class _TooLate(Exception):
    pass


async def run_action(clock: Clock, current_config: CurrentConfig, active: ActiveRun) -> Result:
    job, call = active.job, active.job.action
    assert call is not None
    if watched := active.watched:
        try:
            call = replace(call, data=render_data(call.data, lambda source: _without_tags(watched.render(source))))
        except vol.Invalid as error:
            raise RunError(f"entity_id: {error.msg}") from None

    def about_to_call() -> None:
        waited = clock.now() - active.run.due
        if waited > max(job.catch_up, ALWAYS_IN_TIME):
            raise _TooLate
        active.run.late = active.run.late or waited > ALWAYS_IN_TIME
        active.will_change()

    async def attempt() -> Any:
        permissions = None if job.trusted else current_config.permissions.of(Holder("jobs", job.id))
        return await call_action(current_config.config.homeassistant, call, permissions, about_to_call)

    try:
        response = await active.retrying(attempt)
    except _TooLate:
        reason = _(
            "Home Assistant was not reached within {duration}, and nothing was called",
            duration=worded_duration(job.catch_up),
        )
        return Result("missed", reason=reason)
    if not response:
        return Result("ok", f"Called {call.action}" + (f" on {', '.join(call.entities)}" if call.entities else ""))
    return Result("ok", shorten(current_config.redact(to_json(response)), MAX_RESPONSE_CHARS))


def _without_tags(text: str) -> str:
    """Breaks up each tag, since some actions, such as `camera.snapshot`, take their text for a template."""
    return re.sub(r"\{(?=[{%#])", "{ ", text)


async def call_action(
    settings: HomeAssistantSettings,
    call: HomeAssistantAction,
    permissions: Permissions | None,
    will_change: Callable[[], object],
) -> Any:
    """Returns the response data, if the action has any. `permissions` is None for a job of config.yaml.

    A fault is retryable only while nothing has been sent, so a retry never acts twice.
    """
    if permissions:
        permissions.check_call(call)
    async with connect(settings) as connection:
        if permissions:
            await _check_mentions(connection, call, permissions)
        description = await _checked_description(connection, call)
        will_change()
        domain, _dot, service = call.action.partition(".")
        try:
            result = await connection.command(
                "call_service",
                domain=domain,
                service=service,
                target=call.target | ({"entity_id": "all"} if call.target.get("entity_id") == ("all",) else {}),
                service_data=call.data,
                return_response="response" in description,
            )
        except Unreachable as error:
            raise RunError(
                _("{error}; {action} may or may not have happened", error=error, action=call.action)
            ) from None
    return (result or {}).get("response")


async def check_action(settings: HomeAssistantSettings, call: HomeAssistantAction) -> None:
    """Raises RunError unless the action and its target are there. Nothing is called."""
    async with connect(settings) as connection:
        await _checked_description(connection, call)


async def _check_mentions(connection: ApiConnection, call: HomeAssistantAction, permissions: Permissions) -> None:
    """Holds the entities in the data to `allow` too, since `scene.apply` and others take some there."""
    words = {part.strip().lower() for text in _texts(call.data) for part in text.split(",")}
    if indirect := words.intersection(TARGET_KEYS[1:]):
        raise Refused(f"name each entity by its id: only config.yaml can use {min(indirect)}")
    mentioned = sorted(word for word in words if ENTITY_ID.fullmatch(word) and not word[0].isdigit())
    if len(mentioned) > MAX_MENTIONS:
        raise Refused(f"the data names more than {MAX_MENTIONS} entities")
    for entity in await connection.states(mentioned) if mentioned else ():
        permissions.check_control(entity)


def _texts(data: object) -> Iterator[str]:
    if isinstance(data, str):
        yield data
    elif isinstance(data, dict | list):
        for item in (*data, *data.values()) if isinstance(data, dict) else data:
            yield from _texts(item)


async def _checked_description(connection: ApiConnection, call: HomeAssistantAction) -> dict[str, Any]:
    starting = (await connection.command("get_config")).get("state") != "RUNNING"
    services = await connection.command("get_services")
    described = {f"{domain}.{name}": each for domain, named in services.items() for name, each in named.items()}
    if call.action not in described:
        problem: str | None = _("Home Assistant has no action {action}", action=call.action) + did_you_mean(
            call.action, described
        )
    else:
        problem = await _entity_problem(connection, call, described[call.action])
        problem = problem or await _place_problem(connection, call)
    if problem:
        raise RunError(problem + (_(" (it is starting or stopping)") if starting else ""), retryable=starting)
    description: dict[str, Any] = described[call.action]
    return description


async def _entity_problem(
    connection: ApiConnection, call: HomeAssistantAction, description: dict[str, Any]
) -> str | None:
    states = await connection.states(call.entities) if call.entities else {}
    kinds = [each.get("domain") for each in (description.get("target") or {}).get("entity") or [{}]]
    for entity in call.entities:
        if entity not in states:
            return _("Home Assistant has no entity {entity}", entity=entity)
        if states[entity]["s"] == "unavailable" and call.action not in _REVIVING_ACTIONS:
            return _("{name} is unavailable", name=entity)
        if all(domains and entity.partition(".")[0] not in domains for domains in kinds):
            return f"{call.action} does not act on {entity}, only on {', '.join(sorted(set().union(*kinds)))} entities"
    return None


async def _place_problem(connection: ApiConnection, call: HomeAssistantAction) -> str | None:
    places = {key: ids for key, ids in call.target.items() if key != "entity_id"}
    if not places:
        return None
    found = await connection.command("extract_from_target", target=places)
    for kind in ("device", "area", "floor", "label"):
        if missing := found[f"missing_{kind}s"]:
            return f"Home Assistant has no {kind} '{missing[0]}'"
    return None if found["referenced_entities"] or found["referenced_devices"] else _("the target holds no entities")
