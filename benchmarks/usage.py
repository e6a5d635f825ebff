"""What a process has used, as Linux counts it. psutil's ticks of 10 ms are too coarse for the CPU time."""

import time
from pathlib import Path


class Usage:
    """Since it was made."""

    def __init__(self, pid):
        self._pid = pid
        self._cpu_seconds = self._total_cpu_seconds()
        self._written = self._total_written()

    def cpu_seconds(self):
        return self._total_cpu_seconds() - self._cpu_seconds

    def written_bytes(self):
        """To files, its log among them: what it passed to the kernel, or what that wrote for it if it is more."""
        return max(now - before for now, before in zip(self._total_written(), self._written, strict=True))

    def _total_cpu_seconds(self):
        threads = Path(f"/proc/{self._pid}/task").glob("*/schedstat")
        return sum(int(path.read_text().split()[0]) for path in threads) / 1e9

    def _total_written(self):
        return counter(self._pid, "io", "wchar"), counter(self._pid, "io", "write_bytes")


def wait_until_idle(pid, quiet_seconds=0.3):
    while True:
        usage = Usage(pid)
        time.sleep(quiet_seconds)
        if usage.cpu_seconds() < 0.002:
            return


def memory_mib(pid):
    return counter(pid, "status", "VmRSS") / 1024


def peak_memory_mib(pid):
    return counter(pid, "status", "VmHWM") / 1024


def counter(pid, file, name):
    lines = Path(f"/proc/{pid}/{file}").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"{name}:"))
