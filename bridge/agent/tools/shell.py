"""The `exec` tool."""

import asyncio
import os
from datetime import timedelta

from bridge.agent.text import LONGEST_OUTPUT, defuse
from bridge.agent.tools.tool import TEXT, Arguments, Tool, ToolError, Turn
from bridge.app.core import Core
from bridge.operations.table import RequestError
from bridge.runs.active import ActiveRun
from bridge.util.processes import run_process
from bridge.util.text import one_line, shorten
from cron.decision import Note
from cron.run import RunError

MAX_IN_BACKGROUND = 4
BACKGROUND_TIMEOUT = timedelta(hours=1)
LONGEST_REPORT = 3000

# The rest of the bridge's environment may hold what `!env_var` reads.
_INHERITED = ("PATH", "HOME", "USER", "LANG", "LC_ALL", "TZ", "TMPDIR")


class Shell:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._background: dict[asyncio.Task[None], ActiveRun] = {}
        self._outlives_turns = False

    @property
    def tool(self) -> Tool:
        description = "Run a shell command in the workspace. With background, its end is reported later."
        properties = {"command": TEXT, "background": {"type": "boolean"}}
        return Tool("exec", description, self._exec, properties, ("command",), withheld=_not_allowed)

    def start(self) -> None:
        self._outlives_turns = True
        self._core.runner.ended.connect(self._end_with_failed_run)

    async def _exec(self, turn: Turn, arguments: Arguments) -> str:
        active, command = turn.active, arguments["command"]
        if not arguments.get("background"):
            active.will_change()
            return await self._run(command, active.job.script_timeout)
        if turn.caller == "ask":
            raise ToolError("agent/ask notifies nobody, so nothing could report its end; run it without background")
        if not self._outlives_turns:
            raise ToolError("no bridge is running, so nothing can go on in the background")
        if len(self._background) >= MAX_IN_BACKGROUND:
            raise ToolError(f"{MAX_IN_BACKGROUND} commands are running in the background already")
        active.will_change()
        task = self._core.tasks.spawn(self._run_and_report(active, command))
        self._background[task] = active
        task.add_done_callback(self._background.pop)
        return "Started. Do not wait for it: its end will be reported."

    async def _run(self, command: str, timeout: timedelta) -> str:
        core, folder = self._core, self._core.config.workspace
        env = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        try:
            folder.mkdir(parents=True, exist_ok=True)
            exited = await run_process(
                ["/bin/sh", "-c", command], folder=folder, clock=core.clock, timeout=timeout, env=env
            )
        except (OSError, ValueError) as error:
            raise ToolError(f"the command cannot be started: {error}") from None
        except RunError as error:
            raise ToolError(f"the command {error}") from None
        stdout = shorten(core.redact(exited.stdout).strip(), LONGEST_OUTPUT - 2200)
        stderr = core.redact(exited.stderr).strip()[-2000:]
        if exited.code:
            raise ToolError(f"the command exited with {exited.code}: {stderr}\n{stdout}".strip())
        return f"{stdout}\n[stderr] {stderr}" if stderr else stdout

    async def _run_and_report(self, active: ActiveRun, command: str) -> None:
        core = self._core
        try:
            ending, output = "ended", await self._run(command, BACKGROUND_TIMEOUT)
        except ToolError as error:
            ending, output = "failed", str(error)
        await active.ended()
        heading = f"The background command `{one_line(core.redact(command), 200)}` of {active.job.name} {ending}."
        output = shorten(output, LONGEST_REPORT)
        try:
            text = f"A background command {ending}.\n<data>\n{defuse(heading)}\n{defuse(output)}\n</data>"
            await core.operations.call("heartbeat/wake", {"text": text, "mode": "now"})
        except RequestError:  # There is no heartbeat to judge it, so the user gets it as it is.
            if active.job.notify != "never":
                note = Note("notice", f"{heading}\n{output}".strip(), by_model=True)
                core.notifier.send(note, active.job, active.run.id)

    def _end_with_failed_run(self, active: ActiveRun) -> None:
        if active.result and active.result.status != "ok":
            for task in (task for task, owner in self._background.items() if owner is active):
                task.cancel()


def _not_allowed(turn: Turn) -> str | None:
    if turn.core.config.allow.exec:
        return None
    return "exec is off; this line in config.yaml would grant it: allow: {exec: true}"
