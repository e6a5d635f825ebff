"""The tools for files of the workspace."""

from bridge.agent.tool import TEXT, Arguments, Tool, ToolError, Turn, page_of
from bridge.agent.workspace import workspace_of


def file_tools(turn: Turn) -> list[Tool]:
    read = {"path": TEXT, "offset": {"type": "integer"}}
    write = {"path": TEXT, "content": TEXT}
    edit = {"path": TEXT, "old_text": TEXT, "new_text": TEXT}
    return [
        Tool("read_file", "Read a workspace file.", _read, read, ("path",)),
        Tool("write_file", "Write a workspace file.", _write, write, tuple(write)),
        Tool("edit_file", "Replace text in a workspace file.", _edit, edit, tuple(edit)),
        Tool("list_dir", "List a workspace folder.", _list, {"path": TEXT}),
    ]


async def _read(turn: Turn, arguments: Arguments) -> str:
    text = workspace_of(turn.config).read(arguments["path"])
    return page_of(turn.services.redact(text), arguments.get("offset", 0))


async def _list(turn: Turn, arguments: Arguments) -> str:
    return "\n".join(workspace_of(turn.config).entries(arguments.get("path", ".")))


async def _write(turn: Turn, arguments: Arguments) -> str:
    return _save(turn, arguments["path"], arguments["content"])


async def _edit(turn: Turn, arguments: Arguments) -> str:
    name, old = arguments["path"], arguments["old_text"]
    workspace = workspace_of(turn.config)
    workspace.check_writable(name, anywhere=_may_write_anywhere(turn))
    text = workspace.read(name)
    # Counted in what the model can see, so that guessing tells it nothing of a secret.
    found = turn.services.redact(text).count(old) if old else 0
    if found != 1 or text.count(old) != 1:
        raise ToolError(f"old_text must occur exactly once in {name}, and occurs {found} times")
    return _save(turn, name, text.replace(old, arguments["new_text"]))


def _save(turn: Turn, name: str, content: str) -> str:
    workspace, anywhere = workspace_of(turn.config), _may_write_anywhere(turn)
    workspace.check_writable(name, anywhere=anywhere)
    turn.active.will_change()
    workspace.write(name, content, anywhere=anywhere)
    return f"Saved {name}."


def _may_write_anywhere(turn: Turn) -> bool:
    return turn.caller == "chat" or turn.config.allow.self_edit
