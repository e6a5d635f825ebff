"""What the bridge runs on: a disk that can fill up, a broker, a wall clock that can jump, and its process."""

import os
import resource
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from tests.faults.evidence import Exit, Rewind
from tests.support.brokers import PATIENCE, BrokerProcess
from tests.support.process import ROOT

FAKETIME = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)


class SmallDisk:
    """A tmpfs of its own."""

    name = "tmpfs"

    def __init__(self, folder, mib):
        command = ["mount", "-t", "tmpfs", "-o", f"size={mib}m", "tmpfs", folder]
        subprocess.run(command, check=True, capture_output=True)
        self._folder, self._mib = folder, mib
        self.full = False

    def fill(self):
        self.full = True
        with (self._folder / "filler").open("wb", buffering=0) as filler, suppress(OSError):
            for _ in range(self._mib + 1):
                filler.write(bytes(2**20))

    def free(self):
        (self._folder / "filler").unlink()
        self.full = False

    def apply_to(self, process):
        """It is full for every process."""

    def close(self):
        subprocess.run(["umount", "--lazy", self._folder], check=True)


class LimitedDisk:
    """Where nothing can be mounted: a file size limit of one page fails each commit. libfaketime needs that page."""

    name = "file size limit"
    full = False

    def fill(self):
        self.full = True

    def free(self):
        self.full = False

    def apply_to(self, process):
        hard = resource.getrlimit(resource.RLIMIT_FSIZE)[1]
        with suppress(ProcessLookupError):
            resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (4096 if self.full else hard, hard))

    def close(self):
        """It holds nothing."""


def make_disk(folder, *, mount=True, mib=48):
    folder.mkdir(parents=True)
    if mount:
        with suppress(subprocess.CalledProcessError, FileNotFoundError):
            return SmallDisk(folder, mib)
    return LimitedDisk()


def start_broker(folder, stack, *, persistent=True):
    broker = BrokerProcess(folder)
    stack.callback(broker.close)
    # Bound but never listening, so that nobody else is given the port while the broker is down.
    reservation = stack.enter_context(socket.socket())
    reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    reservation.bind(("127.0.0.1", 0))
    broker.port = reservation.getsockname()[1]
    broker.url = f"mqtt://127.0.0.1:{broker.port}"
    return broker.start(persistent=persistent)


class WallClock:
    """The bridge's alone, through libfaketime. Its monotonic clock stays real, as in a real step."""

    def __init__(self, path, acknowledged=()):
        self._path, self._acknowledged = path, acknowledged
        self.rewinds = []
        self._offset = 0
        self.jump(0)
        self.env = {
            "LD_PRELOAD": str(FAKETIME),
            "FAKETIME_TIMESTAMP_FILE": str(path),
            "FAKETIME_NO_CACHE": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "FAKETIME_FORCE_MONOTONIC_FIX": "0",
            "NO_FAKE_STAT": "1",
        }

    def now(self):
        return time.time() + self._offset

    def jump(self, seconds):
        to, heard = self.now() + seconds, len(self._acknowledged)
        draft = self._path.with_suffix(".new")
        draft.write_text(f"{self._offset + seconds:+d}\n")
        draft.replace(self._path)
        if seconds < 0:
            self.rewinds.append(Rewind(self.now(), to, heard))
        self._offset += seconds


class Process:
    """The bridge, through all its lives. Its log comes through a pipe, which no full disk stops."""

    def __init__(self, folder, clock, disk, evidence, arguments=(), *, code=ROOT):
        self._folder, self._disk, self._evidence = folder, disk, evidence
        self._command = [sys.executable, "-m", "tests.faults.launcher", *arguments]
        self._env = os.environ | clock.env | {"PYTHONPATH": str(code)}
        self._child = None
        self._met_full_disk = False
        self.lines = []

    @property
    def alive(self):
        return self._child is not None and self._child.poll() is None

    def revive(self):
        if self.alive:
            return
        if self._child:
            self._note_exit(None, 0)
        self._child = subprocess.Popen(
            self._command,
            cwd=self._folder,
            env=self._env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
        self.lines, self._met_full_disk = [], False
        self._reader = threading.Thread(target=self.lines.extend, args=(self._child.stdout,), daemon=True)
        self._reader.start()
        self.feel_disk()

    def feel_disk(self):
        if self.alive:
            self._met_full_disk |= self._disk.full
            self._disk.apply_to(self._child)

    def send(self, number):
        self._child.send_signal(number)

    def stop(self, number=signal.SIGKILL):
        if self._child:
            asked, cause = time.monotonic(), number.name if self.alive else None
            self._child.send_signal(number)
            self._child.wait(PATIENCE)
            self._note_exit(cause, time.monotonic() - asked)

    def _note_exit(self, cause, seconds):
        child, self._child = self._child, None
        self._reader.join()
        child.stdout.close()
        for name in "faketime_shm", "sem.faketime_sem":  # libfaketime removes these only at an orderly exit
            Path(f"/dev/shm/{name}_{child.pid}").unlink(missing_ok=True)
        if cause is None or (cause == "SIGKILL" and child.returncode != -signal.SIGKILL):
            cause = "full disk" if self._met_full_disk else "none"
        log = "".join(self.lines)
        self._evidence.exits.append(Exit(cause, child.returncode, seconds, log))
        with (self._folder / "bridge.log").open("a") as file:
            file.write(f"{log}--- ended with {child.returncode}, cause: {cause}\n")
