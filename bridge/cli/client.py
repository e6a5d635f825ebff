"""Has an operation done: by the running bridge, or else in this process."""

import json
import socket
import time
from collections.abc import Iterator
from contextlib import chdir, suppress
from pathlib import Path
from typing import Any

import click

from bridge.cli.output import exit_if_json
from bridge.config.data_dir import possible_data_dirs
from bridge.util.files import SOCKET_NAME

# A bridge that is starting with many jobs has the lock for this long before it listens.
_START_TIMEOUT_SECONDS = 30

Data = dict[str, Any]


def answer(name: str, body: Data | None = None) -> Data:
    """Returns the data for a command to put into words. With --json, it prints them and ends the command."""
    data = ask(click.get_current_context().obj, name, body)
    exit_if_json(data)
    return data


def ask(path: Path, name: str, body: Data | None = None, *, with_broker: bool = False) -> Data:
    """Returns the response's `data`, or ends the command. `with_broker` is for what may publish or read a topic."""
    body = {key: value for key, value in (body or {}).items() if value is not None or name.endswith("/update")}
    deadline = time.monotonic() + _START_TIMEOUT_SECONDS
    while (response := next(ask_bridge(path, name, body), None)) is None:
        from bridge.cli.offline import answer_offline  # most of the bridge, which a running one makes needless

        if offline := answer_offline(path, name, body, with_broker=with_broker):
            response = offline.to_json()
            break
        if time.monotonic() > deadline:
            raise click.ClickException("Another heartbeat2mqtt has the data folder, and does not answer.")
        time.sleep(0.1)
    if response["status"] != "ok":
        raise click.ClickException(response["error"])
    data: Data = response["data"]
    return data


def ask_bridge(path: Path, name: str, body: Data, timeout: float | None = None) -> Iterator[Data]:
    """Yields each line of the answer, or none at all if no bridge runs."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(timeout)
        if not _connect(connection, path):
            return
        answered = False
        with suppress(ConnectionError):
            connection.sendall(json.dumps({"name": name, "body": body}).encode() + b"\n")
            for line in connection.makefile("rb"):
                answered = True
                yield json.loads(line)
        if not answered:
            raise click.ClickException("The bridge closed the connection before it answered.")


def _connect(connection: socket.socket, path: Path) -> bool:
    for folder in possible_data_dirs(path):
        try:
            with chdir(folder):  # a socket's address holds only about 100 bytes
                connection.connect(SOCKET_NAME)
        except (FileNotFoundError, NotADirectoryError, ConnectionRefusedError):
            continue
        except PermissionError:
            raise click.ClickException("Only the user that the bridge runs as can use its data folder.") from None
        return True
    return False
