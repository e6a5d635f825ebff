"""The `cron` tool: the model's way to the job requests."""

from datetime import datetime, timedelta

from bridge.agent.tool import (
    MAX_LISTED,
    TEXT,
    Arguments,
    Schema,
    Tool,
    ToolRefused,
    Turn,
    listing,
    offset_in,
    pop_action,
)
from bridge.config.job import ACTIONS
from bridge.jobs.registry import Jobs
from bridge.operations.table import Data
from bridge.store.key_value import KeyValueStore
from bridge.util.text import one_line
from cron.duration import format_duration

MAX_HEARTBEAT_JOBS = 20
"""How many jobs that heartbeats made may exist at once."""

VERBS = ("add", "list", "update", "pause", "resume", "run", "done", "remove")
_OFFERED = ("id", "name", "schedule", "message", "prompt", "publish", "ha_action")
_SCHEDULE = (
    "'in 20m', '18:30', 'friday 9:00' or '2027-01-15T09:00' (once), 'every 2h', '0 9 * * 1-5' (cron), 'sunset', "
    "'90d after done' (chore)"
)


def cron_tools(turn: Turn) -> list[Tool]:
    if not _may_change_jobs(turn):
        only_list = {"action": {**TEXT, "enum": ["list"]}}
        return [Tool("cron", "List the scheduled jobs.", _cron, only_list, checks_arguments=True)]
    allow = turn.config.allow
    properties: dict[str, Schema] = {
        "action": {**TEXT, "enum": list(VERBS)},
        "id": TEXT,
        "name": TEXT,
        "schedule": {**TEXT, "description": _SCHEDULE},
        "message": {**TEXT, "description": "a reminder, sent as written"},
        "prompt": {**TEXT, "description": "a task for you, done when due"},
    }
    if allow.publish:
        properties["publish"] = {"type": "object", "properties": {"topic": TEXT, "payload": TEXT}}
    if allow.actions:
        target = {"type": "object", "properties": {"entity_id": TEXT}}
        properties["ha_action"] = {"type": "object", "properties": {"action": TEXT, "target": target}}
    description = (
        "Manage reminders and all that is to happen later. add takes a schedule and one thing to do. "
        "done stops the reminding when the user has done it."
    )
    return [Tool("cron", description, _cron, properties, ("action",), checks_arguments=True)]


async def _cron(turn: Turn, arguments: Arguments) -> str:
    keys = {key: value for key, value in arguments.items() if not _is_blank(key, value) and key != "transaction"}
    verb = pop_action(keys, VERBS)
    if verb == "list":
        return await _list(turn, offset_in(keys))
    if not _may_change_jobs(turn):
        raise ToolRefused(_why_only_list(turn))
    if verb in ("add", "update"):
        body = _definition(turn, verb, keys)
    else:
        body = {"id": keys.get("id")} | ({"until": keys["until"]} if verb == "pause" and "until" in keys else {})
    if verb == "done":
        body["by"] = "the model"
    made_by_heartbeats = KeyValueStore(turn.services.database, "heartbeat_jobs")
    if turn.caller == "heartbeat":
        _check_heartbeat(turn.services.jobs, made_by_heartbeats, verb, body)
    turn.active.will_change()
    state = await turn.request(f"job/{verb}", body)
    if turn.caller == "heartbeat" and verb == "add":
        made_by_heartbeats[state["id"]] = True
    return _confirmation(turn, verb, state)


def _check_heartbeat(jobs: Jobs, made: KeyValueStore, verb: str, body: Data) -> None:
    if verb == "run" and (job := jobs.job(str(body["id"]))) and job.heartbeat:
        raise ToolRefused("a heartbeat cannot run a heartbeat")
    if verb == "add":
        for gone in [job_id for job_id in made if jobs.find(job_id) is None]:
            del made[gone]
        if len(made) >= MAX_HEARTBEAT_JOBS:
            raise ToolRefused(f"heartbeats have made {MAX_HEARTBEAT_JOBS} jobs, which is the limit; remove one first")


async def _list(turn: Turn, offset: int) -> str:
    page = await turn.request("job/list", {"offset": offset, "limit": MAX_LISTED})
    return listing([_line(turn, state) for state in page["jobs"]], offset, page["total"]) or "There are no jobs."


def _line(turn: Turn, state: Data) -> str:
    if (job := turn.services.jobs.job(state["id"])) is None:
        return f"{state['id']}: {state['state']}; {one_line(state['last_error'] or '', 200)}"
    text = job.message or job.prompt or job.event or job.script or (job.publish and job.publish.topic)
    name = f" ({one_line(state['name'], 60)})" if state["name"] != state["id"] else ""
    does = f"{state['action']}: {one_line(turn.services.redact(text), 80)}" if text else state["action"]
    due = f", next {_time(turn, state['next_run'])}" if state["next_run"] else ""
    due += ", reminding until done" if state["reminding"] else ""
    return f"{state['id']}{name}: {state['state']}, schedule {state['schedule']}{due}; {does}"


def _confirmation(turn: Turn, verb: str, state: Data) -> str:
    done = {"add": "Added", "update": "Updated", "pause": "Paused", "resume": "Resumed", "remove": "Removed"}
    if verb == "run":
        return f"Started the job {state['id']}. It delivers its own result."
    text = f"Noted that {state['id']} is done." if verb == "done" else f"{done[verb]} the job {state['id']}."
    text += "".join(f" Warning: {warning}." for warning in state.get("warnings", ()))
    if not state["next_run"]:
        return text if verb in ("pause", "done", "remove") else f"{text} It is {state['state']}, and has no next run."
    wait = datetime.fromisoformat(state["next_run"]) - turn.services.clock.now()
    wait -= wait % timedelta(seconds=1)
    zone = turn.config.timezone
    text += f" It is due {_time(turn, state['next_run'])} {zone}, in {format_duration(wait)}."
    if later := [slot for slot in state.get("slots", ()) if slot != state["next_run"]]:
        text += f" Then: {'; '.join(_time(turn, slot) for slot in later)}."
    return text


def _time(turn: Turn, moment: str) -> str:
    local = datetime.fromisoformat(moment).astimezone(turn.config.timezone)
    return f"{local:%A} {local.isoformat(timespec='seconds')}"


def _may_change_jobs(turn: Turn) -> bool:
    return turn.caller == "chat" or (turn.caller == "heartbeat" and "cron" in (turn.job.tools or ()))


def _is_blank(key: str, value: object) -> bool:
    """Says whether the model meant to leave a key out, since it fills in each one that it is offered.

    For any other key, null removes it, as in `job/update`.
    """
    if isinstance(value, dict):
        return all(_is_blank(key, item) for item in value.values())
    return value == "" or (value is None and key in _OFFERED)


def _why_only_list(turn: Turn) -> str:
    if turn.caller == "heartbeat":
        return "this heartbeat can only list jobs; this line in its section would grant more: tools: [cron]"
    return "only a chat can make, change or trigger jobs; this run can only list them. Do its task now instead"


def _definition(turn: Turn, verb: str, keys: Arguments) -> Data:
    job = turn.job
    body = {"action" if key == "ha_action" else key: value for key, value in keys.items() if key != "origin"}
    if verb == "add":
        body["origin"] = job.origin
        if turn.caller == "heartbeat":
            body["deliver"] = body.get("deliver") or list(job.deliver)
    elif given := {key for key in ACTIONS if body.get(key) is not None}:
        together = {"prompt", "script"} if given <= {"prompt", "script"} else set()
        body = dict.fromkeys(key for key in ACTIONS if key not in together) | body
    if body.get("session") == "current" and not job.origin:
        body["session"] = job.session
    if job.tools is not None:
        body["tools"] = list(job.tools)  # Or a job would be a way around the narrowing.
    return body
