"""One process at a time writes to a data folder."""

from pathlib import Path

from filelock import FileLock, Timeout

from bridge.store.database import StoreError


class InUse(StoreError):
    pass


def lock_folder(folder: Path, timeout: float) -> FileLock:
    """The lock is the kernel's, so it ends with the process, however that ends."""
    lock = FileLock(folder / "lock", thread_local=False)
    try:
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        lock.acquire(timeout=timeout)
    except Timeout:
        raise InUse(f"Another heartbeat2mqtt, a bridge or a command, is already running on {folder}.") from None
    except OSError as error:
        raise StoreError(f"The data folder {folder} cannot be used: {error.strerror}.") from None
    return lock
