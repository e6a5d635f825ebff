"""Gives a backup of the running app whole copies of its databases, and puts those in place after a restore.

The Supervisor copies the files one after another while they are being written, so the databases themselves may be torn.
"""

import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from bridge.config.data_dir import possible_data_dirs
from bridge.homeassistant.app.config_file import config_path
from bridge.util.files import write_atomically


def begin() -> None:
    for database, copy, mark in _files():
        mark.unlink(missing_ok=True)
        copy.unlink(missing_ok=True)
        copy.touch(0o600)
        with closing(sqlite3.connect(database)) as source, closing(sqlite3.connect(copy)) as target:
            source.backup(target)
        write_atomically(mark, str(copy.stat().st_ctime_ns))


def end() -> None:
    for _, copy, mark in _files():
        mark.unlink(missing_ok=True)
        copy.unlink(missing_ok=True)


def use_restored_copies() -> None:
    """Uses a copy only if a restore has made it anew. One that a power cut has left behind is out of date."""
    for database, copy, mark in _files():
        if mark.exists() and copy.exists() and mark.read_text() != str(copy.stat().st_ctime_ns):
            for suffix in ("-wal", "-shm"):
                Path(f"{database}{suffix}").unlink(missing_ok=True)
            copy.replace(database)
    end()


def _files() -> Iterator[tuple[Path, Path, Path]]:
    for folder in possible_data_dirs(config_path()):
        for database in folder.glob("*.db"):
            yield database, database.with_suffix(".copy"), database.with_suffix(".copied")


if __name__ == "__main__":
    {"begin": begin, "end": end}[sys.argv[1]]()
