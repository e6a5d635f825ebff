"""The `checks` tool: the model's way to the requests about checks."""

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
from bridge.operations.table import Data
from bridge.util.text import one_line
from cron.decision import Note
from cron.language import _

_MAX_BY_CHARACTERS = 100
_RANKS = {"alert": 0, "unknown": 1}
_FOR_ALL = ("list", "explain")
_ACTIONS = (*_FOR_ALL, "ack", "snooze", "suggest")


def checks_tools(turn: Turn) -> list[Tool]:
    is_chat = turn.caller == "chat"
    properties: dict[str, Schema] = {
        "action": {**TEXT, "enum": list(_ACTIONS if is_chat else _FOR_ALL)},
        "id": TEXT,
        "key": {**TEXT, "description": "of one alert; leave out for all"},
    }
    if is_chat:
        properties["until"] = {**TEXT, "description": "for snooze: '4h' or 'tomorrow 9:00'"}
        properties["text"] = {**TEXT, "description": "for suggest: what to watch for, in the user's exact words"}
    description = "The checks that watch the home, and their alerts. explain says why one is as it is."
    # Each tool costs tokens in each request, and a job seldom needs this one.
    offered = is_chat or "checks" in (turn.job.tools or ())
    return [Tool("checks", description, _run, properties, ("action",), offered=offered, checks_arguments=True)]


async def _run(turn: Turn, arguments: Arguments) -> object:
    given = {key: value for key, value in arguments.items() if value not in ("", None)}
    action = pop_action(given, _ACTIONS)
    if action == "list":
        return await _list(turn, offset_in(given))
    if action == "explain":
        return await turn.request("check/explain", _only(given, "id", "key"))
    if turn.caller != "chat":
        raise ToolRefused(f"only a chat can {action}; this run can only list and explain")
    turn.active.will_change()
    if action == "suggest":
        return await _suggest(turn, given)
    body = _only(given, "id", "key", *(("for", "until") if action == "snooze" else ()))
    body["by"] = one_line(f"the model, in the chat {turn.job.origin or 'of the terminal'}", _MAX_BY_CHARACTERS)
    check = await turn.request(f"check/{action}", body)
    return f"Done. {_line(check)}"


async def _list(turn: Turn, offset: int) -> str:
    found = (await turn.request("check/list", {}))["checks"]
    checks = sorted(found, key=lambda check: _RANKS.get(check["status"], len(_RANKS)))
    lines = [_line(check) for check in checks[offset : offset + MAX_LISTED]]
    return listing(lines, offset, len(checks)) or "There are no checks."


async def _suggest(turn: Turn, arguments: Arguments) -> str:
    made = await turn.request("suggestion/add", _only(arguments, "text"))
    summary = f"{made['summary']} {made['reason']}".strip() + f" Backtest: {made['backtest']}."
    command = f"heartbeat2mqtt suggestion accept {made['id']}"
    if not turn.job.origin:
        return f"Suggested, and NOT in service yet: {summary} Tell the user that only they can start it: {command}"
    # The owner decides on the words that code has written, and not on the model's account of them.
    text = _("Suggestion: {summary}\nThe owner can start it with: {command}", summary=summary, command=command)
    turn.active.tell(Note("reply", text, suggestion=made["id"]))
    return f"Suggested, and NOT in service yet: {summary} The user has been shown that, and how to accept it."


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
