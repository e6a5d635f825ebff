"""Runs a program in a process group of its own, which ends with it, and also with the bridge."""

import asyncio
import os
import signal
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from pathlib import Path
from subprocess import DEVNULL, PIPE

from cron.clock import Clock
from cron.language import _
from cron.run import RunError
from cron.wording import worded_duration

MAX_OUTPUT_BYTES = 64 * 1024
# The group's first member waits on a pipe from the bridge, so even `kill -9` of the bridge leaves no orphan.
_GUARD = ("/bin/sh", "-c", "trap '' INT TERM HUP; read _; kill -9 0")
# A daemon that left the group may keep the pipes open for ever.
_DRAIN_SECONDS = 0.5
# Enough for a `trap` to remove its lock file.
_TERM_SECONDS = 0.3
# A longer line is left out: cutting it could leave half a secret, which nothing would recognise.
_MAX_LAST_LINE_CHARACTERS = 500


@dataclass(frozen=True, slots=True)
class Exited:
    code: int
    stdout: str
    stderr: str


class _Capture(asyncio.SubprocessProtocol):
    def __init__(self) -> None:
        self.exited = asyncio.Event()
        self.drained = asyncio.Event()
        self._stdout = bytearray()
        self._stdout_size = 0
        self._stderr = b""

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 1:
            self._stdout += data[: MAX_OUTPUT_BYTES - len(self._stdout)]
            self._stdout_size += len(data)
        else:  # the cause of a failure comes last
            self._stderr = (self._stderr + data)[-MAX_OUTPUT_BYTES:]

    def process_exited(self) -> None:
        self.exited.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.drained.set()

    def outcome(self, code: int) -> Exited:
        cut = self._stdout_size - len(self._stdout)
        stdout = self._stdout.decode(errors="replace") + (f"\n[cut: {cut:,} more bytes]" if cut else "")
        return Exited(code, stdout, self._stderr.decode(errors="replace"))


class _Group:
    def __init__(self) -> None:
        self.members: list[tuple[asyncio.SubprocessTransport, _Capture]] = []

    async def start(self, command: Sequence[str], folder: Path, env: Mapping[str, str] | None) -> None:
        spawn = partial(asyncio.get_running_loop().subprocess_exec, _Capture)
        self.members.append(await spawn(*_GUARD, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, process_group=0))
        self.members.append(await spawn(*command, stdin=DEVNULL, cwd=folder, env=env, process_group=self._id))

    async def end(self) -> None:
        try:
            if len(self.members) > 1 and not (exited := self.members[1][1].exited).is_set():
                self._signal(signal.SIGTERM)
                with suppress(TimeoutError):
                    async with asyncio.timeout(_TERM_SECONDS):
                        await exited.wait()
        finally:
            self._signal(signal.SIGKILL)
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(_DRAIN_SECONDS):
                    for _transport, capture in self.members:
                        await capture.drained.wait()
        finally:
            for transport, _capture in self.members:
                transport.close()

    def _signal(self, number: int) -> None:
        if self.members:
            with suppress(ProcessLookupError, PermissionError):  # macOS gives the latter for a group of zombies
                os.killpg(self._id, number)

    @property
    def _id(self) -> int:
        return self.members[0][0].get_pid()


async def run_process(
    command: Sequence[str], *, folder: Path, clock: Clock, timeout: timedelta, env: Mapping[str, str] | None = None
) -> Exited:
    """Raises OSError if it cannot start, and RunError at the timeout."""
    group = _Group()
    # Cancelled in mid-start, asyncio would wait for as long as any grandchild holds the pipes.
    starting = asyncio.create_task(group.start(command, folder, env))
    try:
        await asyncio.shield(starting)
        process, capture = group.members[-1]
        async with clock.timeout(timeout):
            await capture.exited.wait()
    except TimeoutError:
        last_line = group.members[-1][1].outcome(0).stderr.strip().rpartition("\n")[2]
        fault = _("timed out after {duration}, its script_timeout, and was ended", duration=worded_duration(timeout))
        if 0 < len(last_line) <= _MAX_LAST_LINE_CHARACTERS:
            fault = _("{fault}. Its last words: {line}", fault=fault, line=last_line)
        raise RunError(fault) from None
    finally:
        if not starting.done():
            await asyncio.wait([starting])
        await group.end()
    return capture.outcome(process.get_returncode() or 0)
