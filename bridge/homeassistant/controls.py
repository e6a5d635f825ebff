"""The bridge's own switch and button. An entity has one command topic, so its words are turned into requests here."""

import logging

from bridge.homeassistant.devices import BY, CONTROL_TOPIC
from bridge.homeassistant.discovery import CheckStates
from bridge.operations.commands import Commands
from bridge.operations.table import Data, Operations
from bridge.util.tasks import Tasks

log = logging.getLogger(__name__)


class Controls:
    def __init__(self, commands: Commands, operations: Operations, tasks: Tasks, checks: CheckStates) -> None:
        self._commands = commands
        self._operations = operations
        self._tasks = tasks
        self._checks = checks

    def start(self) -> None:
        self._commands.listen(CONTROL_TOPIC, self._receive)

    def _receive(self, topic: str, payload: bytes) -> None:
        if payload in (b"mute", b"unmute"):
            self._tasks.spawn(self._request(f"heartbeat/{payload.decode()}", {}))
        elif payload == b"ack":
            for check_id, state in self._checks.states().items():
                if state["open_alerts"]:
                    self._tasks.spawn(self._request("check/ack", {"id": check_id, "by": BY}))
        elif payload:
            log.warning("Ignored a message on %s, which takes one of mute, unmute, ack", topic)

    async def _request(self, name: str, body: Data) -> None:
        response = await self._operations.respond(name, body, self._commands.check_level)
        if response.error is not None:
            log.warning("Refused %s: %s", name, response.error)
