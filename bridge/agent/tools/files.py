"""The tools for files of the workspace."""

from bridge.agent.text import page_of
from bridge.agent.tool import TEXT, Arguments, Tool, ToolError, Turn
from bridge.agent.workspace import workspace_of
from bridge.config.current import CurrentConfig


class FileTools:
    def __init__(self, current_config: CurrentConfig) -> None:
        self._current_config = current_config

    def all(self) -> list[Tool]:
        read = {"path": TEXT, "offset": {"type": "integer"}}
        write = {"path": TEXT, "content": TEXT}
        edit = {"path": TEXT, "old_text": TEXT, "new_text": TEXT}
        return [
            Tool("read_file", "Read a workspace file.", self._read, read, ("path",)),
            Tool("write_file", "Write a workspace file.", self._write, write, tuple(write)),
            Tool("edit_file", "Replace text in a workspace file.", self._edit, edit, tuple(edit)),
            Tool("list_dir", "List a workspace folder.", self._list, {"path": TEXT}),
        ]

    async def _read(self, turn: Turn, arguments: Arguments) -> str:
        text = workspace_of(self._current_config.config).read(arguments["path"])
        return page_of(self._current_config.redact(text), arguments.get("offset", 0))

    async def _list(self, turn: Turn, arguments: Arguments) -> str:
        return "\n".join(workspace_of(self._current_config.config).entries(arguments.get("path", ".")))

    async def _write(self, turn: Turn, arguments: Arguments) -> str:
        return self._save(turn, arguments["path"], arguments["content"])

    async def _edit(self, turn: Turn, arguments: Arguments) -> str:
        name, old = arguments["path"], arguments["old_text"]
        workspace = workspace_of(self._current_config.config)
        workspace.check_writable(name, anywhere=self._may_write_anywhere(turn))
        text = workspace.read(name)
        # Counted in what the model can see, so that guessing tells it nothing of a secret.
        found = self._current_config.redact(text).count(old) if old else 0
        if found != 1 or text.count(old) != 1:
            raise ToolError(f"old_text must occur exactly once in {name}, and occurs {found} times")
        return self._save(turn, name, text.replace(old, arguments["new_text"]))

    def _save(self, turn: Turn, name: str, content: str) -> str:
        workspace, anywhere = workspace_of(self._current_config.config), self._may_write_anywhere(turn)
        workspace.check_writable(name, anywhere=anywhere)
        turn.active.will_change()
        workspace.write(name, content, anywhere=anywhere)
        return f"Saved {name}."

    def _may_write_anywhere(self, turn: Turn) -> bool:
        return turn.caller == "chat" or self._current_config.config.allow.self_edit
