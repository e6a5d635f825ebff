"""The `checks` tool: the model's way to the requests about checks."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from functools import partial

from bridge.agent.tool import TEXT, Arguments, Schema, Tool, ToolError, ToolRefused, Turn
from bridge.config.rules import suggestion
from bridge.operations.table import Data, Operations, RequestError
from bridge.util.text import one_line
from cron.decision import Note
from cron.language import _

MAX_LISTED = 25
_MAX_BY_CHARACTERS = 100
_RANKS = {"alert": 0, "unknown": 1}


@dataclass(frozen=True, slots=True)
class CheckAction:
    run: Callable[[Turn, Arguments], Awaitable[object]]
    """Gets the arguments that are not blank, without `action`."""
    changes: bool = False
    """Only a chat may do that."""
    properties: Mapping[str, Schema] = field(default_factory=dict)


class ChecksTool:
    def __init__(self, operations: Operations) -> None:
        self._operations = operations
        of_one = {"id": TEXT, "key": {**TEXT, "description": "of one alert; leave out for all"}}
        until = {"until": {**TEXT, "description": "for snooze: '4h' or 'tomorrow 9:00'"}}
        text = {"text": {**TEXT, "description": "for suggest: what to watch for, in the user's exact words"}}
        self._actions = {
            "list": CheckAction(self._list),
            "explain": CheckAction(self._explain, properties=of_one),
            "ack": CheckAction(partial(self._command, "ack", ()), changes=True, properties=of_one),
            "snooze": CheckAction(
                partial(self._command, "snooze", ("for", "until")), changes=True, properties=of_one | until
            ),
            "suggest": CheckAction(self._suggest, changes=True, properties=text),
        }

    def tools(self, turn: Turn) -> list[Tool]:
        actions = {name: each for name, each in self._actions.items() if turn.caller == "chat" or not each.changes}
        properties: dict[str, Schema] = {"action": {**TEXT, "enum": list(actions)}}
        for action in actions.values():
            properties |= action.properties
        description = "The checks that watch the home, and their alerts. explain says why one is as it is."
        return [
            Tool("checks", description, self._run, properties, ("action",), offered=_is_offered, checks_arguments=True)
        ]

    async def _run(self, turn: Turn, arguments: Arguments) -> object:
        given = {key: value for key, value in arguments.items() if value not in ("", None)}
        name = str(given.pop("action", "list")).strip().lower()
        if (action := self._actions.get(name)) is None:
            raise ToolError(f"action must be one of {', '.join(self._actions)}{suggestion(name, self._actions)}")
        if action.changes and turn.caller != "chat":
            raise ToolRefused(f"only a chat can {name}; this run can only list and explain")
        if action.changes:
            turn.active.will_change()
        return await action.run(turn, given)

    async def _request(self, turn: Turn, name: str, body: Data) -> Data:
        try:
            return await self._operations.call(name, body, trigger="chat" if turn.caller == "chat" else "wake")
        except RequestError as error:
            raise (ToolRefused if error.code == "refused" else ToolError)(str(error)) from None

    async def _list(self, turn: Turn, arguments: Arguments) -> str:
        offset = int(str(arguments.get("offset"))) if str(arguments.get("offset")).isdecimal() else 0
        found = (await self._request(turn, "check/list", {}))["checks"]
        checks = sorted(found, key=lambda check: _RANKS.get(check["status"], len(_RANKS)))
        lines = [_line(check) for check in checks[offset : offset + MAX_LISTED]]
        if (left := len(checks) - offset - len(lines)) > 0:
            lines.append(f"[{left} more; go on with offset {offset + len(lines)}]")
        return "\n".join(lines) or "There are no checks."

    async def _explain(self, turn: Turn, arguments: Arguments) -> Data:
        return await self._request(turn, "check/explain", _only(arguments, "id", "key"))

    async def _suggest(self, turn: Turn, arguments: Arguments) -> str:
        made = await self._request(turn, "suggestion/add", _only(arguments, "text"))
        summary = f"{made['summary']} {made['reason']}".strip() + f" Backtest: {made['backtest']}."
        command = f"heartbeat2mqtt suggestion accept {made['id']}"
        if not turn.active.job.origin:
            return f"Suggested, and NOT in service yet: {summary} Tell the user that only they can start it: {command}"
        # The owner decides on the words that code has written, and not on the model's account of them.
        text = _("Suggestion: {summary}\nThe owner can start it with: {command}", summary=summary, command=command)
        turn.active.tell(Note("reply", text, suggestion=made["id"]))
        return f"Suggested, and NOT in service yet: {summary} The user has been shown that, and how to accept it."

    async def _command(self, verb: str, further: tuple[str, ...], turn: Turn, arguments: Arguments) -> str:
        by = one_line(f"the model, in the chat {turn.active.job.origin or 'of the terminal'}", _MAX_BY_CHARACTERS)
        check = await self._request(turn, f"check/{verb}", _only(arguments, "id", "key", *further) | {"by": by})
        return f"Done. {_line(check)}"


def _is_offered(turn: Turn) -> bool:
    """Each tool costs tokens in each request, and a job seldom needs this one."""
    return turn.caller == "chat" or "checks" in (turn.active.job.tools or ())


def _only(arguments: Arguments, *keys: str) -> Data:
    return {key: arguments[key] for key in keys if key in arguments}


def _line(check: Data) -> str:
    notes = [check["status"], *(flag for flag in ("paused", "muted") if check[flag])]
    if check["open_alerts"]:
        acknowledged = sum(alert["acknowledged"] for alert in check["alerts"])
        notes.append(f"{check['open_alerts']} open, {acknowledged} acknowledged")
    if check["snoozed_until"]:
        notes.append(f"snoozed until {check['snoozed_until']}")
    says = f"; {one_line(check['message'], 160)}" if check["message"] else ""
    return f"{check['id']} ({one_line(check['name'], 60)}): {', '.join(notes)}{says}"
