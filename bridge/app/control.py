"""The Unix socket on which the command line asks the running bridge. Only the bridge's own user can open it."""

import asyncio
import logging
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, chdir, suppress

from bridge.app.core import Core
from bridge.operations.commands import MAX_REQUEST_BYTES
from bridge.operations.table import Data, Response, failure
from bridge.util.encoding import from_json, to_json
from bridge.util.files import SOCKET_NAME

log = logging.getLogger(__name__)

# A watcher that reads more slowly than this much is dropped, so that it cannot fill the memory.
_MAX_BACKLOG_BYTES = 4 * 1024 * 1024
_HEALTH_SECONDS = 3


class Control:
    """Answers one line of JSON, `{"name": ..., "body": ...}`, with another. `watch` gets a line for each message."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self._path = core.config.data_dir / SOCKET_NAME
        self._watchers: set[asyncio.StreamWriter] = set()

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        self._core.outbox.told.connect(self._show)
        await self._listen()
        try:
            yield
        finally:
            self._server.close()
            with suppress(OSError):  # the disk may have turned read-only
                self._path.unlink()

    def listen_again(self) -> None:
        """Makes a new socket if the old one went with its folder."""
        if not self._path.exists():
            self._server.close()
            self._core.tasks.spawn(self._try_to_listen())

    async def _try_to_listen(self) -> None:
        try:
            await self._listen()
        except OSError as error:
            log.error("Commands cannot reach this bridge until it is restarted: %s", error)

    async def _listen(self) -> None:
        self._path.unlink(missing_ok=True)
        listener = socket.socket(socket.AF_UNIX)
        with chdir(self._path.parent):  # a socket's address holds only about 100 bytes
            listener.bind(SOCKET_NAME)
        self._path.chmod(0o600)
        self._server = await asyncio.start_unix_server(self._accept, sock=listener, limit=MAX_REQUEST_BYTES)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._core.tasks.spawn(self._serve(reader, writer))

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            with suppress(ConnectionError):
                try:
                    line = from_json(await reader.readline())
                    name, body = line["name"], line["body"]
                except (ValueError, KeyError, TypeError) as error:
                    writer.write(_line(failure("invalid", f"the request is too large or malformed: {error}")))
                    return
                if name == "watch":
                    self._watchers.add(writer)
                    writer.write(_line(Response()))
                    await reader.read(1)
                else:
                    response = await (self._health() if name == "health" else self.answer(name, body))
                    writer.write(_line(response, body))
                    await writer.drain()
        finally:
            self._watchers.discard(writer)
            writer.close()

    async def answer(self, name: str, body: Data) -> Response:
        """Answers a request, except that `job/run` with `wait` answers when the run has ended, and adds its `run`."""
        if name == "overview":  # as one, since a command with no bridge loads everything anew for each request
            checks, problems = await self.answer("check/list", {}), await self.answer("bridge/problems", {})
            return checks if checks.error else Response(checks.data | {"problems": problems.data["problems"]})
        wait = name == "job/run" and body.pop("wait", False)
        response = await self._core.operations.respond(name, body, by_owner=True)
        if not wait or response.error is not None:
            return response
        core, run_id = self._core, response.data["run_id"]
        for active in core.runner.active:
            if active.run.id == run_id:
                await active.ended()
        runs = (await core.operations.call("job/history", {"id": body["id"], "limit": 100}))["runs"]
        state = core.jobs.describe(body["id"]) if core.jobs.find(body["id"]) else {}
        return Response(response.data | state | {"run": next((run for run in runs if run["run_id"] == run_id), None)})

    async def _health(self) -> Response:
        scheduler = self._core.jobs.scheduler
        rounds = scheduler.rounds
        scheduler.poke()
        for _ in range(_HEALTH_SECONDS * 100):
            await asyncio.sleep(0.01)
            if scheduler.rounds != rounds:
                connected = self._core.broker.client is not None
                return Response(self._core.status.health() | {"broker_connected": connected})
        return failure("unavailable", "the scheduler loop does not answer")

    def _show(self, topic: str, payload: str) -> None:
        for writer in list(self._watchers):
            if writer.transport.get_write_buffer_size() > _MAX_BACKLOG_BYTES:
                self._watchers.discard(writer)
                writer.transport.abort()
            else:
                writer.write(f'{{"topic":{to_json(topic)},"payload":{payload}}}\n'.encode())


def _line(response: Response, body: object = None) -> bytes:
    return f"{to_json(response.to_json(body))}\n".encode()
