"""One connection to the broker, from its CONNECT to its end. Only this module and its transport know paho."""

import asyncio
import socket
import ssl
from collections.abc import AsyncIterator, Callable, Collection, Mapping
from contextlib import asynccontextmanager
from functools import partial
from typing import Any, TypeVar
from urllib.parse import unquote, urlsplit

import paho.mqtt.client as paho
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from bridge.config.settings import Mqtt
from bridge.mqtt.message import ANSWER_SECONDS, MAX_MESSAGE_BYTES, Disconnected, Message
from bridge.mqtt.session import SessionRecord
from bridge.mqtt.transport import Transport
from cron.language import _

MAX_UNACKNOWLEDGED_MESSAGES = 10_000
# Under MQTT 5 the broker drops what is larger, without a word. So this guards only our memory, and is far above the
# limit on a payload, whose refusal can be told.
MAX_INCOMING_BYTES = 4 * MAX_MESSAGE_BYTES
SESSION_EXPIRY_SECONDS = 30 * 24 * 3600
_DISCONNECT_SECONDS = 0.5

# MQTT 5's reason codes, to which paho also maps those of 3.1.1.
_UNSPECIFIED = 0x80
_PROTOCOL_ERROR = 0x82
_UNSUPPORTED_VERSION = 0x84
_BAD_CLIENT_ID = 0x85
_BAD_LOGIN = 0x86
_NOT_AUTHORIZED = 0x87
_KEEPALIVE_TIMEOUT = 0x8D

T = TypeVar("T")
Acknowledged = Callable[[str | None], object]
"""Called with None, or with the reason for which the message was refused."""
REPEAT_AFTER_SECONDS = 1.0


class Pings:
    def __init__(self, send: Callable[[], int | None]) -> None:
        """`send` returns the packet id, or None if there is no connection."""
        self._send = send
        self._waiting: dict[int, asyncio.Future[None]] = {}
        self._repeat: asyncio.TimerHandle | None = None

    def send(self) -> asyncio.Future[None]:
        """It is done once this ping, or a later one, is answered."""
        loop = asyncio.get_running_loop()
        answer: asyncio.Future[None] = loop.create_future()
        self._cancel_repeat()
        if (packet_id := self._send()) is not None:
            self._waiting[packet_id] = answer
            self._repeat = loop.call_later(REPEAT_AFTER_SECONDS, self.send)
        return answer

    def note_answer(self, packet_id: int) -> None:
        while packet_id in self._waiting:
            self._waiting.pop(next(iter(self._waiting))).set_result(None)
        if not self._waiting:
            self._cancel_repeat()

    def _cancel_repeat(self) -> None:
        if self._repeat:
            self._repeat.cancel()


class Client:
    def __init__(
        self,
        settings: Mqtt,
        receive: Callable[[Message], None],
        handled: Callable[[], object],
        client_id: str,
        *,
        persistent: bool,
        session: SessionRecord | None,
        accepts: Callable[[Message], bool],
    ) -> None:
        self._settings = settings
        self._receive = receive
        self._persistent = persistent
        self._session = session
        self._accepts = accepts
        self._v5 = settings.version == "5"
        self._loop = asyncio.get_running_loop()
        self._paho = _paho_client(settings, client_id, persistent=persistent)
        self._transport = Transport(self._paho, self._on_error, handled)
        self._accepted: asyncio.Future[None] = self._loop.create_future()
        self._unacknowledged: dict[int, Acknowledged] = {}
        self._requests: dict[int, asyncio.Future[list[ReasonCode]]] = {}
        self._pings = Pings(self._send_ping)
        self.lost: asyncio.Future[Disconnected] = self._loop.create_future()
        self.session_resumed = False
        self.receive_maximum = 65535
        """How many unacknowledged messages the broker takes. Only MQTT 5 says."""
        self.max_packet_bytes: int | None = None
        """Only MQTT 5 says."""

    async def open(self, will: tuple[str, str] | None) -> None:
        if will:
            self._paho.will_set(*will, qos=1, retain=True)
        if self._session:
            self._session.note_connect()
        try:
            await self._transport.open(self._connect_blocking)
        except Disconnected:
            if self._session:
                self._session.note_refusal()
            raise
        defer = self._transport.defer
        self._paho.on_connect = lambda _, __, *answer: defer(self._on_connect, *answer)
        self._paho.on_disconnect = lambda _, __, flags, reason, ___: defer(self._on_disconnect, reason)
        self._paho.on_message = lambda _, __, message: defer(self._on_message, message)
        self._paho.on_publish = lambda _, __, mid, reason, ___: defer(self._on_publish, mid, reason)
        self._paho.on_subscribe = lambda _, __, mid, reasons, ___: defer(self._on_answer, mid, reasons)
        self._paho.on_unsubscribe = lambda _, __, mid, reasons, ___: defer(self._on_answer, mid, reasons)
        await self.wait_for(self._accepted, ANSWER_SECONDS)

    async def close(self) -> None:
        try:
            if self._accepted.done() and not self.lost.done():
                self._paho.disconnect()
                await asyncio.wait([self.lost], timeout=_DISCONNECT_SECONDS)
        finally:
            self._transport.close()
            self.end(Disconnected("the connection was closed"))

    def end(self, why: Disconnected) -> None:
        """Whoever opened the connection then closes it."""
        if not self.lost.done():
            self.lost.set_result(why)

    def send(self, topic: str, payload: str, acknowledged: Acknowledged, *, retain: bool = False, qos: int = 1) -> None:
        """If the connection ends first, `acknowledged` is never called."""
        if self.lost.done():
            return
        sent = self._paho.publish(topic, payload.encode(), qos, retain)
        if sent.rc == MQTTErrorCode.MQTT_ERR_SUCCESS:
            self._unacknowledged[sent.mid] = acknowledged
        elif sent.rc == MQTTErrorCode.MQTT_ERR_QUEUE_SIZE:
            self._loop.call_soon(acknowledged, "too many messages wait for its acknowledgement")

    def write_now(self) -> None:
        """What was sent so far, which is otherwise written in the next turn of the loop."""
        self._transport.write_now()

    async def subscribe(self, filters: Mapping[str, int], *, keep_retain_flag: Collection[str] = ()) -> list[str]:
        """Returns the filters that the broker refused. Only MQTT 5 can keep the retain flag of a live message."""
        wanted: list[Any] = list(filters.items())
        if self._v5:
            wanted = [(name, SubscribeOptions(qos, retainAsPublished=name in keep_retain_flag)) for name, qos in wanted]
        reasons = await self._request(partial(self._paho.subscribe, wanted))
        return [name for name, reason in zip(filters, reasons, strict=False) if reason.is_failure]

    async def unsubscribe(self, filters: list[str]) -> None:
        await self._request(partial(self._paho.unsubscribe, filters))

    async def ping(self, timeout: float | None = ANSWER_SECONDS) -> None:
        """Returns once the broker has dealt with all that was sent before, and what it sent meanwhile is handled.

        paho has no public PINGREQ. An UNSUBSCRIBE is answered too, whatever the access rules say.
        """
        await self.wait_for(self._pings.send(), timeout)

    async def wait_for(self, answer: asyncio.Future[T], timeout: float | None = None) -> T:
        """Raises Disconnected if the connection ends first."""
        either: list[asyncio.Future[Any]] = [answer, self.lost]
        await asyncio.wait(either, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
        if answer.done():
            return answer.result()
        if not self.lost.done():
            text = _("it does not answer as an MQTT broker; check the scheme and the port of mqtt.url")
            self.end(Disconnected(_("it stopped answering") if self._accepted.done() else text, timed_out=True))
        raise self.lost.result()

    def _send_ping(self) -> int | None:
        """Returns its packet id."""
        return None if self.lost.done() else self._paho.unsubscribe([f"{self._settings.base_topic}/bridge/ping"])[1]

    async def _request(self, send: Callable[[], tuple[MQTTErrorCode, int | None]]) -> list[ReasonCode]:
        answer: asyncio.Future[list[ReasonCode]] = self._loop.create_future()
        if not self.lost.done():
            _, mid = send()
            if mid is not None:
                self._requests[mid] = answer
        return await self.wait_for(answer, ANSWER_SECONDS)

    def _connect_blocking(self) -> None:
        if urlsplit(self._settings.url).scheme in ("mqtts", "wss"):
            self._paho.tls_set_context(_tls_context(self._settings))
        options: dict[str, Any] = {}
        if self._v5:
            properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
            properties.MaximumPacketSize = MAX_INCOMING_BYTES
            properties.SessionExpiryInterval = SESSION_EXPIRY_SECONDS if self._persistent else 0
            options = {"clean_start": not self._persistent, "properties": properties}
        self._paho.connect(*self._settings.address, int(self._settings.keepalive.total_seconds()), **options)
        if sock := self._paho.socket():
            # Through a duplicate, because paho's websocket has no `setsockopt`.
            with socket.socket(fileno=socket.dup(sock.fileno())) as duplicate:
                duplicate.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def _on_connect(self, flags: paho.ConnectFlags, reason: ReasonCode, properties: Properties) -> None:
        if reason.is_failure:
            if self._session:
                self._session.note_refusal()
            self.end(_refusal(reason))
        elif not self._accepted.done():
            self.session_resumed = flags.session_present
            if self._session:
                self._session.note_answer(resumed=flags.session_present)
            self.receive_maximum = getattr(properties, "ReceiveMaximum", self.receive_maximum)
            self.max_packet_bytes = getattr(properties, "MaximumPacketSize", None)
            self._transport.check_keepalive()  # the broker may have shortened it
            self._accepted.set_result(None)

    def _on_disconnect(self, reason: ReasonCode) -> None:
        if reason.value == _KEEPALIVE_TIMEOUT:
            self.end(Disconnected(_("it stopped answering"), timed_out=True))
        elif reason.value == _PROTOCOL_ERROR and not self._accepted.done():
            self.end(Disconnected("it does not speak this version of MQTT; check mqtt.url and mqtt.version"))
        elif reason.is_failure and reason.value != _UNSPECIFIED:
            self.end(Disconnected(_("it closed the connection ({reason})", reason=reason)))
        else:
            self.end(Disconnected(_("it closed the connection")))

    def _on_error(self, error: Exception) -> None:
        self.end(Disconnected(f"its answer could not be read ({error!r})"))

    def _on_message(self, raw: paho.MQTTMessage) -> None:
        is_accepted = True
        try:
            size = len(raw.payload)
            payload = bytes(size) if size > MAX_MESSAGE_BYTES else bytes(raw.payload)
            message = Message(raw.topic, payload, bool(raw.retain), raw.qos, raw.mid, bool(raw.dup))
            is_accepted = self._accepts(message)
            if is_accepted and not (message.qos and self._session and self._session.is_repeat(message)):
                self._receive(message)
        finally:  # a broker sends nothing more once a few messages are unacknowledged
            if is_accepted and raw.qos:
                self._paho.ack(raw.mid, raw.qos)

    def _on_publish(self, mid: int, reason: ReasonCode) -> None:
        if acknowledged := self._unacknowledged.pop(mid, None):
            acknowledged(str(reason) if reason.is_failure else None)

    def _on_answer(self, mid: int, reasons: list[ReasonCode]) -> None:
        if answer := self._requests.pop(mid, None):
            answer.set_result(reasons)
        else:
            self._pings.note_answer(mid)


@asynccontextmanager
async def connect(
    settings: Mqtt,
    receive: Callable[[Message], None],
    *,
    client_id: str,
    will: tuple[str, str] | None = None,
    persistent: bool = False,
    session: SessionRecord | None = None,
    accepts: Callable[[Message], bool] = lambda message: True,
    handled: Callable[[], object] = lambda: None,
) -> AsyncIterator[Client]:
    """A message is acknowledged after `receive`, and then `handled`, have returned, unless `accepts` refuses it.

    What a session has queued may come before this yields.
    """
    client = Client(settings, receive, handled, client_id, persistent=persistent, session=session, accepts=accepts)
    try:
        await client.open(will)
        yield client
    finally:
        await client.close()


def _paho_client(settings: Mqtt, client_id: str, *, persistent: bool) -> paho.Client:
    url = urlsplit(settings.url)
    v5 = settings.version == "5"
    client = paho.Client(
        CallbackAPIVersion.VERSION2,
        client_id,
        clean_session=None if v5 else not persistent,
        protocol=paho.MQTTv5 if v5 else paho.MQTTv311,
        transport="websockets" if url.scheme in ("ws", "wss") else "tcp",
        reconnect_on_failure=False,  # paho would do that on the loop, and block it
        manual_ack=True,
    )
    if username := settings.username or unquote(url.username or ""):
        client.username_pw_set(username, settings.password or (url.password and unquote(url.password)))
    if url.path:
        client.ws_set_options(url.path)
    client.max_inflight_messages_set(0)
    client.max_queued_messages_set(MAX_UNACKNOWLEDGED_MESSAGES)
    return client


def _tls_context(settings: Mqtt) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.ca)
        if settings.cert:
            context.load_cert_chain(settings.cert, settings.key, password="")
    except OSError as error:
        raise Disconnected(f"the files of mqtt.ca, mqtt.cert and mqtt.key cannot be used: {error}") from None
    return context


def _refusal(reason: ReasonCode) -> Disconnected:
    if reason.value in (_BAD_LOGIN, _NOT_AUTHORIZED):
        return Disconnected(_("it refused the login ({reason}); check mqtt.username and mqtt.password", reason=reason))
    if reason.value == _BAD_CLIENT_ID:
        return Disconnected("it refused the client id; check mqtt.client_id")
    if reason.value == _UNSUPPORTED_VERSION:
        return Disconnected("it refused this version of MQTT; try the other mqtt.version")
    return Disconnected(_("it refused the connection ({reason})", reason=reason))
