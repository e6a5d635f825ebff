"""One process at a time writes to a data folder."""

from pathlib import Path

from filelock import FileLock, Timeout

from bridge.store.database import StoreError
from bridge.util.files import inode


class InUse(StoreError):
    pass


class FolderLock:
    """The lock is the kernel's, so it ends with the process, however that ends."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._path = folder / "lock"
        self._lock = FileLock(self._path, thread_local=False)
        self._inode: int | None = None

    def acquire(self, timeout: float = 0) -> None:
        """Does nothing if it is held. If its file was deleted, it is taken anew."""
        if self._lock.is_locked and inode(self._path) == self._inode:
            return
        self.release()
        try:
            self._folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            self._lock.acquire(timeout=timeout)
        except Timeout:
            message = f"Another heartbeat2mqtt, a bridge or a command, is already running on {self._folder}."
            raise InUse(message) from None
        except OSError as error:
            raise StoreError(f"The data folder {self._folder} cannot be used: {error.strerror}.") from None
        self._inode = inode(self._path)

    def release(self) -> None:
        self._lock.release()
