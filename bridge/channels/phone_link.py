"""The connection over which phones are pushed to, and their taps come back."""

import asyncio
import logging
from collections.abc import Callable, MutableMapping
from typing import Any

from bridge.channels.message import NotSent
from bridge.channels.pushes import Push
from bridge.config.homeassistant import HomeAssistantSettings
from bridge.homeassistant.connection import ApiConnection, CommandFailed, TokenRefused, connect
from bridge.homeassistant.link import stay_connected
from bridge.homeassistant.phones import SERVICE_PREFIX, Person, Phone, find_phones
from cron.language import _
from cron.run import RunError

log = logging.getLogger(__name__)

TAP = "mobile_app_notification_action"
NO_ADMIN = "the token is not an administrator's, so pushes have no buttons, and a failure of the push relay is not seen"
_RELAY_LOG = "homeassistant.components.mobile_app.notify"
_ULID_DIGITS = str.maketrans("0123456789ABCDEFGHJKMNPQRSTVWXYZ", "0123456789abcdefghijklmnopqrstuv")


class PhoneLink:
    def __init__(self, settings: HomeAssistantSettings, memory: MutableMapping[str, Any]) -> None:
        self._settings = settings
        self._memory = memory
        self._connection: ApiConnection | None = None
        self._error = NotSent("")
        self._tried = asyncio.Event()
        self._phones_changed = asyncio.Event()
        self.phones: list[Phone] = []
        self.people: list[Person] = []
        self.is_admin = False
        self.is_starting = False
        self.on_tap: Callable[[dict[str, Any]], object] = lambda event: None
        self.on_change: Callable[[NotSent | None], object] = lambda error: None

    @property
    def is_connected(self) -> bool:
        return self._connection is not None

    async def run(self) -> None:
        await stay_connected(self._settings, self._load, self._follow, self._lost)

    async def connected(self) -> ApiConnection:
        """Waits only for the first try to connect. Raises NotSent."""
        await self._tried.wait()
        if self._connection is None:
            raise NotSent.of(self._error)
        return self._connection

    async def push(self, phone: Phone, push: Push) -> None:
        connection = await self.connected()
        try:
            call = {"domain": "notify", "service": SERVICE_PREFIX + phone.name, "service_data": push}
            result = await connection.command("call_service", **call)
        except CommandFailed as error:
            # Its own text holds the phone's webhook id, which is a secret.
            if error.code == "home_assistant_error":
                raise NotSent(_("{phone} is not connected to Home Assistant", phone=phone.title)) from None
            raise NotSent(
                _("Home Assistant cannot push to {phone} ({code})", phone=phone.title, code=error.code)
            ) from None
        except RunError as error:
            raise NotSent(str(error)) from None
        if self.is_admin and await _relay_failed(connection, phone, result["context"]["id"]):
            raise NotSent(_("the push relay did not take the message for {phone}", phone=phone.title))

    async def _load(self, connection: ApiConnection) -> None:
        self.is_admin = bool((await connection.ask("auth/current_user"))["is_admin"])
        if not self.is_admin and not self._tried.is_set():
            log.warning("For the phones, %s", NO_ADMIN)
        for event in ("service_registered", "service_removed"):
            await connection.subscribe("subscribe_events", self._action_changed, event_type=event)
        if self.is_admin:
            await connection.subscribe("subscribe_events", lambda event: self.on_tap(event), event_type=TAP)
        await self._list_phones(connection)

    async def _list_phones(self, connection: ApiConnection) -> None:
        """Keeps the phones that it knew while Home Assistant starts or stops, when it has only some of them."""
        self.is_starting = (await connection.ask("get_config")).get("state") != "RUNNING"
        phones, self.people = await find_phones(connection)
        known = self._memory.get("phones", {}) if self.is_starting else {}
        absent = known.keys() - {phone.name for phone in phones}
        self.phones = [*phones, *(Phone(name, known[name]) for name in sorted(absent))]
        self._memory["phones"] = {phone.name: phone.title for phone in self.phones}

    async def _follow(self, connection: ApiConnection) -> None:
        self._connection = connection
        self._tried.set()
        self.on_change(None)
        listing = asyncio.create_task(self._follow_phones())
        try:
            await connection.listen()
        finally:
            self._connection = None
            listing.cancel()

    async def _follow_phones(self) -> None:
        """Lists them on a connection of its own, since the long answers would hold up a push."""
        while True:
            await (asyncio.sleep(2) if self.is_starting else self._phones_changed.wait())
            self._phones_changed.clear()
            try:
                async with connect(self._settings) as connection:
                    await self._list_phones(connection)
            except RunError:
                self.is_starting = True

    def _action_changed(self, event: dict[str, Any]) -> None:
        if event["data"].get("domain") == "notify":
            self._phones_changed.set()

    def _lost(self, error: RunError) -> None:
        self._error = NotSent(str(error), "refused" if isinstance(error, TokenRefused) else "retryable")
        self._tried.set()
        self.on_change(self._error)


async def _relay_failed(connection: ApiConnection, phone: Phone, context_id: str) -> bool:
    """Looks into Home Assistant's log, since it reports success whatever the relay has said.

    The call's context id begins with the time of the call, by the same clock as the log.
    """
    began = int(context_id[:10].translate(_ULID_DIGITS), 32) / 1000
    try:
        entries = await connection.command("system_log/list")
    except RunError:
        return False
    recent = (entry for entry in entries if entry["name"] == _RELAY_LOG and entry["timestamp"] >= began)
    return any(line.endswith(f" {phone.title}") for entry in recent for line in entry["message"])
