"""The `exec` tool."""

import asyncio
import os
from datetime import timedelta

from bridge.agent.services import Services
from bridge.agent.tool import MAX_OUTPUT_CHARS, TEXT, Arguments, Tool, ToolError, Turn, escape_data_tags
from bridge.operations.table import RequestError
from bridge.runs.active import ActiveRun
from bridge.util.processes import run_process
from bridge.util.text import one_line, shorten
from cron.decision import Note
from cron.language import N_, _
from cron.run import RunError

MAX_IN_BACKGROUND = 4
BACKGROUND_TIMEOUT = timedelta(hours=1)
MAX_REPORT_CHARS = 3000

# The rest of the bridge's environment may hold what `!env_var` reads.
_INHERITED = ("PATH", "HOME", "USER", "LANG", "LC_ALL", "TZ", "TMPDIR")


class Shell:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._background: dict[asyncio.Task[None], ActiveRun] = {}
        self._outlives_turns = False

    def tools(self, turn: Turn) -> list[Tool]:
        description = "Run a shell command in the workspace. With background, its end is reported later."
        properties = {"command": TEXT, "background": {"type": "boolean"}}
        return [Tool("exec", description, self._exec, properties, ("command",), withheld=self._not_allowed)]

    def start(self) -> None:
        self._outlives_turns = True
        self._services.runner.ended.connect(self._end_with_failed_run)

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
        task = self._services.tasks.spawn(self._run_and_report(active, command))
        self._background[task] = active
        task.add_done_callback(self._background.pop)
        return "Started. Do not wait for it: its end will be reported."

    async def _run(self, command: str, timeout: timedelta) -> str:
        folder, redact = self._services.config.workspace, self._services.redact
        env = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        try:
            folder.mkdir(parents=True, exist_ok=True)
            exited = await run_process(
                ["/bin/sh", "-c", command], folder=folder, clock=self._services.clock, timeout=timeout, env=env
            )
        except (OSError, ValueError) as error:
            raise ToolError(f"the command cannot be started: {error}") from None
        except RunError as error:
            raise ToolError(f"the command {error}") from None
        stdout = shorten(redact(exited.stdout).strip(), MAX_OUTPUT_CHARS - 2200)
        stderr = redact(exited.stderr).strip()[-2000:]
        if exited.code:
            raise ToolError(f"the command exited with {exited.code}: {stderr}\n{stdout}".strip())
        return f"{stdout}\n[stderr] {stderr}" if stderr else stdout

    async def _run_and_report(self, active: ActiveRun, command: str) -> None:
        try:
            output = await self._run(command, BACKGROUND_TIMEOUT)
            ending, heading = "ended", N_("The background command `{command}` of {job} ended.")
        except ToolError as error:
            output = str(error)
            ending, heading = "failed", N_("The background command `{command}` of {job} failed.")
        await active.ended()
        shown = one_line(self._services.redact(command), 200)
        heading = _(heading, command=shown, job=active.job.name)
        output = shorten(output, MAX_REPORT_CHARS)
        try:
            data = "\n".join(map(escape_data_tags, (heading, output)))
            text = f"A background command {ending}.\n<data>\n{data}\n</data>"
            await self._services.operations.call("heartbeat/wake", {"text": text, "mode": "now"})
        except RequestError:  # There is no heartbeat to judge it, so the user gets it as it is.
            if active.job.notify != "never":
                note = Note("notice", f"{heading}\n{output}".strip(), by_model=True)
                self._services.notifier.send(note, active.job, active.run.id)

    def _end_with_failed_run(self, active: ActiveRun) -> None:
        if active.result and active.result.status != "ok":
            for task in (task for task, owner in self._background.items() if owner is active):
                task.cancel()

    def _not_allowed(self, turn: Turn) -> str | None:
        if self._services.config.allow.exec:
            return None
        return "exec is off; this line in config.yaml would grant it: allow: {exec: true}"
