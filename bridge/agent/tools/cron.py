"""The `cron` tool: the model's way to the job requests."""

from datetime import datetime, timedelta

from bridge.agent.tool import TEXT, Arguments, Schema, Tool, ToolError, ToolRefused, Turn
from bridge.config.current import CurrentConfig
from bridge.config.job import ACTIONS
from bridge.config.rules import suggestion
from bridge.jobs.registry import Jobs
from bridge.operations.table import Data, Operations, RequestError
from bridge.store.key_value import KeyValueStore
from bridge.util.text import one_line
from cron.clock import Clock
from cron.duration import format_duration

MAX_HEARTBEAT_JOBS = 20
"""How many jobs that heartbeats made may exist at once."""
MAX_LISTED = 25

VERBS = ("add", "list", "update", "pause", "resume", "run", "done", "remove")
_OFFERED = ("id", "name", "schedule", "message", "prompt", "publish", "ha_action")
_SCHEDULE = (
    "'in 20m', '18:30', 'friday 9:00' or '2027-01-15T09:00' (once), 'every 2h', '0 9 * * 1-5' (cron), 'sunset', "
    "'90d after done' (chore)"
)


class CronTool:
    def __init__(
        self,
        clock: Clock,
        current_config: CurrentConfig,
        jobs: Jobs,
        operations: Operations,
        made_by_heartbeats: KeyValueStore,
    ) -> None:
        self._clock = clock
        self._current_config = current_config
        self._jobs = jobs
        self._operations = operations
        self._made_by_heartbeats = made_by_heartbeats

    def tools(self, turn: Turn) -> list[Tool]:
        if not _may_change_jobs(turn):
            only_list = {"action": {**TEXT, "enum": ["list"]}}
            return [Tool("cron", "List the scheduled jobs.", self._cron, only_list, checks_arguments=True)]
        allow = self._current_config.config.allow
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
        return [Tool("cron", description, self._cron, properties, ("action",), checks_arguments=True)]

    async def _cron(self, turn: Turn, arguments: Arguments) -> str:
        keys = {key: value for key, value in arguments.items() if not _is_blank(key, value) and key != "transaction"}
        verb = str(keys.pop("action", None) or "list").strip().lower()
        if verb not in VERBS:
            raise ToolError(f"action must be one of {', '.join(VERBS)}{suggestion(verb, VERBS)}")
        if verb == "list":
            return await self._list(turn, keys)
        if not _may_change_jobs(turn):
            raise ToolRefused(_why_only_list(turn))
        if verb in ("add", "update"):
            body = _definition(turn, verb, keys)
        else:
            body = {"id": keys.get("id")} | ({"until": keys["until"]} if verb == "pause" and "until" in keys else {})
        if verb == "done":
            body["by"] = "the model"
        if turn.caller == "heartbeat":
            self._check_heartbeat(verb, body)
        turn.active.will_change()
        state = await self._request(turn, verb, body)
        if turn.caller == "heartbeat" and verb == "add":
            self._made_by_heartbeats[state["id"]] = True
        return self._confirmation(verb, state)

    def _check_heartbeat(self, verb: str, body: Data) -> None:
        jobs, made = self._jobs, self._made_by_heartbeats
        if verb == "run" and (job := jobs.job(str(body["id"]))) and job.heartbeat:
            raise ToolRefused("a heartbeat cannot run a heartbeat")
        if verb == "add":
            for gone in [job_id for job_id in made if jobs.find(job_id) is None]:
                del made[gone]
            if len(made) >= MAX_HEARTBEAT_JOBS:
                raise ToolRefused(
                    f"heartbeats have made {MAX_HEARTBEAT_JOBS} jobs, which is the limit; remove one first"
                )

    async def _request(self, turn: Turn, verb: str, body: Data) -> Data:
        try:
            return await self._operations.call(f"job/{verb}", body, trigger="chat" if turn.caller == "chat" else "wake")
        except RequestError as error:
            raise (ToolRefused if error.code == "refused" else ToolError)(str(error)) from None

    async def _list(self, turn: Turn, keys: Arguments) -> str:
        offset = int(str(keys.get("offset"))) if str(keys.get("offset")).isdecimal() else 0
        page = await self._request(turn, "list", {"offset": offset, "limit": MAX_LISTED})
        lines = [self._line(state) for state in page["jobs"]]
        if (left := page["total"] - offset - len(lines)) > 0:
            lines.append(f"[{left} more; go on with offset {offset + len(lines)}]")
        return "\n".join(lines) or "There are no jobs."

    def _line(self, state: Data) -> str:
        if (job := self._jobs.job(state["id"])) is None:
            return f"{state['id']}: {state['state']}; {one_line(state['last_error'] or '', 200)}"
        text = job.message or job.prompt or job.event or job.script or (job.publish and job.publish.topic)
        name = f" ({one_line(state['name'], 60)})" if state["name"] != state["id"] else ""
        does = f"{state['action']}: {one_line(self._current_config.redact(text), 80)}" if text else state["action"]
        due = f", next {self._time(state['next_run'])}" if state["next_run"] else ""
        due += ", reminding until done" if state["reminding"] else ""
        return f"{state['id']}{name}: {state['state']}, schedule {state['schedule']}{due}; {does}"

    def _confirmation(self, verb: str, state: Data) -> str:
        done = {"add": "Added", "update": "Updated", "pause": "Paused", "resume": "Resumed", "remove": "Removed"}
        if verb == "run":
            return f"Started the job {state['id']}. It delivers its own result."
        text = f"Noted that {state['id']} is done." if verb == "done" else f"{done[verb]} the job {state['id']}."
        text += "".join(f" Warning: {warning}." for warning in state.get("warnings", ()))
        if not state["next_run"]:
            return (
                text if verb in ("pause", "done", "remove") else f"{text} It is {state['state']}, and has no next run."
            )
        wait = datetime.fromisoformat(state["next_run"]) - self._clock.now()
        wait -= wait % timedelta(seconds=1)
        zone = self._current_config.config.timezone
        text += f" It is due {self._time(state['next_run'])} {zone}, in {format_duration(wait)}."
        if later := [slot for slot in state.get("slots", ()) if slot != state["next_run"]]:
            text += f" Then: {'; '.join(self._time(slot) for slot in later)}."
        return text

    def _time(self, moment: str) -> str:
        local = datetime.fromisoformat(moment).astimezone(self._current_config.config.timezone)
        return f"{local:%A} {local.isoformat(timespec='seconds')}"


def _may_change_jobs(turn: Turn) -> bool:
    return turn.caller == "chat" or (turn.caller == "heartbeat" and "cron" in (turn.active.job.tools or ()))


def _is_blank(key: str, value: object) -> bool:
    """Models fill in each key that they are offered, with nothing where they mean to leave it out.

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
    job = turn.active.job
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
