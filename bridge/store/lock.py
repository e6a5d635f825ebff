"""One process at a time writes to a data folder."""

import fcntl
import time
from pathlib import Path
from typing import IO

from bridge.store.database import StoreError
from bridge.util.files import inode

_RETRY_SECONDS = 0.05


class InUse(StoreError):
    pass


class FolderLock:
    """The lock is the kernel's, so it ends with the process, however that ends."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._path = folder / "lock"
        self._file: IO[bytes] | None = None
        self._inode: int | None = None

    def acquire(self, timeout: float = 0) -> None:
        """Takes the lock, unless this process holds it already and its file is still there."""
        if self._file and inode(self._path) == self._inode:
            return
        self.release()
        try:
            self._folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            self._file = _open_locked(self._path, timeout)
        except BlockingIOError:
            message = f"Another heartbeat2mqtt, a bridge or a command, is already running on {self._folder}."
            raise InUse(message) from None
        except OSError as error:
            raise StoreError(f"The data folder {self._folder} cannot be used: {error.strerror}.") from None
        self._inode = inode(self._path)

    def release(self) -> None:
        if self._file:
            self._file.close()
            self._file = None


def _open_locked(path: Path, timeout: float) -> IO[bytes]:
    """Raises BlockingIOError if another process holds the lock for longer than `timeout`."""
    deadline = time.monotonic() + timeout
    while True:
        file = path.open("ab")
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            file.close()
            if not isinstance(error, BlockingIOError) or time.monotonic() >= deadline:
                raise
            time.sleep(_RETRY_SECONDS)
        else:
            return file
