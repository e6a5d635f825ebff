"""One connection to the broker, from its CONNECT to its end. Only this module and its transport know paho."""

import asyncio
import socket
import ssl
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Self, TypeVar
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
# With too much waiting for a client, Mosquitto drops its answers too.
REPEAT_PING_SECONDS = 1.0


@dataclass(eq=False, repr=False)  # The settings have the password.
class Client:
    """Connects for as long as its `async with` lasts. What a session has queued may come before that is entered."""

    settings: Mqtt
    receive: Callable[[Message], None]
    client_id: str
    will: tuple[str, str] | None = None
    persistent: bool = False
    session: SessionRecord | None = None
    accepts: Callable[[Message], bool] = lambda message: True
    """A message that it refuses is neither received nor acknowledged."""
    handled: Callable[[], object] = lambda: None
    """Is called after each batch of messages, before they are acknowledged."""

    def __post_init__(self) -> None:
        self._v5 = self.settings.version == "5"
        self._loop = asyncio.get_running_loop()
        self._paho = self._paho_client()
        self._transport = Transport(self._paho, self.end, self.handled)
        self._accepted: asyncio.Future[None] = self._loop.create_future()
        self._unacknowledged: dict[int, Acknowledged] = {}
        self._requests: dict[int, asyncio.Future[list[ReasonCode]]] = {}
        self.lost: asyncio.Future[Disconnected] = self._loop.create_future()
        self.session_resumed = False
        self.receive_maximum = 65535
        """How many unacknowledged messages the broker takes. Only MQTT 5 says."""
        self.max_packet_bytes: int | None = None
        """Only MQTT 5 says."""

    async def __aenter__(self) -> Self:
        try:
            await self._open()
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def _open(self) -> None:
        if self.session:
            self.session.note_connect()
        try:
            await self._transport.open(self._connect_blocking)
        except Disconnected:
            if self.session:
                self.session.note_refusal()
            raise
        defer = self._transport.defer
        self._paho.on_connect = lambda _, __, *answer: defer(self._on_connect, *answer)
        self._paho.on_disconnect = lambda _, __, flags, reason, ___: defer(self._on_disconnect, reason)
        self._paho.on_message = lambda _, __, message: defer(self._on_message, message)
        self._paho.on_publish = lambda _, __, mid, reason, ___: defer(self._on_publish, mid, reason)
        self._paho.on_subscribe = lambda _, __, mid, reasons, ___: defer(self._on_answer, mid, reasons)
        self._paho.on_unsubscribe = lambda _, __, mid, reasons, ___: defer(self._on_answer, mid, reasons)
        await self._wait_for(self._accepted, ANSWER_SECONDS)

    async def __aexit__(self, *_error: object) -> None:
        try:
            if self._accepted.done() and not self.lost.done():
                self._paho.disconnect()
                await asyncio.wait([self.lost], timeout=_DISCONNECT_SECONDS)
        finally:
            self._transport.close()
            self.end(Disconnected("the connection was closed"))

    def end(self, why: Disconnected) -> None:
        """Marks the connection as lost. Whoever opened it then closes it."""
        if not self.lost.done():
            self.lost.set_result(why)

    def send(self, topic: str, payload: str, acknowledged: Acknowledged, *, retain: bool = False, qos: int = 1) -> None:
        """Queues a message. If the connection ends first, `acknowledged` is never called."""
        if self.lost.done():
            return
        sent = self._paho.publish(topic, payload.encode(), qos, retain)
        if sent.rc == MQTTErrorCode.MQTT_ERR_SUCCESS:
            self._unacknowledged[sent.mid] = acknowledged
        elif sent.rc == MQTTErrorCode.MQTT_ERR_QUEUE_SIZE:
            self._loop.call_soon(acknowledged, "too many messages wait for its acknowledgement")

    async def publish(
        self, topic: str, payload: str, *, retain: bool = False, qos: int = 1, timeout: float | None = None
    ) -> str | None:
        """Sends a message, and returns the reason if the broker refuses it. Raises Disconnected."""
        answer: asyncio.Future[str | None] = self._loop.create_future()
        self.send(topic, payload, answer.set_result, retain=retain, qos=qos)
        return await self._wait_for(answer, timeout)

    def write_now(self) -> None:
        """Writes what was sent so far, which is otherwise written in the next turn of the loop."""
        self._transport.write_now()

    async def subscribe(self, filters: Mapping[str, int], *, keep_retain_flag: Collection[str] = ()) -> list[str]:
        """Returns the filters that the broker refused. Only MQTT 5 can keep the retain flag of a live message."""
        wanted: list[Any] = list(filters.items())
        if self._v5:
            wanted = [(name, SubscribeOptions(qos, retainAsPublished=name in keep_retain_flag)) for name, qos in wanted]
        reasons = await self._wait_for(self._ask(partial(self._paho.subscribe, wanted)), ANSWER_SECONDS)
        return [name for name, reason in zip(filters, reasons, strict=False) if reason.is_failure]

    async def unsubscribe(self, filters: list[str]) -> None:
        await self._wait_for(self._ask(partial(self._paho.unsubscribe, filters)), ANSWER_SECONDS)

    async def ping(self, timeout: float | None = ANSWER_SECONDS) -> None:
        """Returns once the broker has dealt with all that was sent before, and what it sent meanwhile is handled.

        paho has no public PINGREQ. An UNSUBSCRIBE is answered too, whatever the access rules say.
        """
        answer = self._ask(partial(self._paho.unsubscribe, [f"{self.settings.base_topic}/bridge/ping"]), repeat=True)
        await self._wait_for(answer, timeout)

    async def _wait_for(self, answer: asyncio.Future[T], timeout: float | None) -> T:
        """Raises Disconnected if the connection ends first."""
        either: list[asyncio.Future[Any]] = [answer, self.lost]
        await asyncio.wait(either, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
        if answer.done():
            return answer.result()
        if not self.lost.done():
            text = _("it does not answer as an MQTT broker; check the scheme and the port of mqtt.url")
            self.end(Disconnected(_("it stopped answering") if self._accepted.done() else text, timed_out=True))
        raise self.lost.result()

    def _ask(
        self, send: Callable[[], tuple[MQTTErrorCode, int | None]], *, repeat: bool = False
    ) -> asyncio.Future[list[ReasonCode]]:
        """Sends a request, and returns its answer to come. With `repeat`, it is sent again until there is one."""
        answer: asyncio.Future[list[ReasonCode]] = self._loop.create_future()

        def attempt() -> None:
            if not (answer.done() or self.lost.done()) and (mid := send()[1]) is not None:
                self._requests[mid] = answer
                if repeat:
                    timer = self._loop.call_later(REPEAT_PING_SECONDS, attempt)
                    answer.add_done_callback(lambda _answer: timer.cancel())

        attempt()
        return answer

    def _connect_blocking(self) -> None:
        if urlsplit(self.settings.url).scheme in ("mqtts", "wss"):
            self._paho.tls_set_context(_tls_context(self.settings))
        options: dict[str, Any] = {}
        if self._v5:
            properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
            properties.MaximumPacketSize = MAX_INCOMING_BYTES
            properties.SessionExpiryInterval = SESSION_EXPIRY_SECONDS if self.persistent else 0
            options = {"clean_start": not self.persistent, "properties": properties}
        self._paho.connect(*self.settings.address, int(self.settings.keepalive.total_seconds()), **options)
        if sock := self._paho.socket():
            # Through a duplicate, because paho's websocket has no `setsockopt`.
            with socket.socket(fileno=socket.dup(sock.fileno())) as duplicate:
                duplicate.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def _on_connect(self, flags: paho.ConnectFlags, reason: ReasonCode, properties: Properties) -> None:
        if reason.is_failure:
            if self.session:
                self.session.note_refusal()
            self.end(_refusal(reason))
        elif not self._accepted.done():
            self.session_resumed = flags.session_present
            if self.session:
                self.session.note_answer(resumed=flags.session_present)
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

    def _on_message(self, raw: paho.MQTTMessage) -> None:
        is_accepted = True
        try:
            size = len(raw.payload)
            payload = bytes(size) if size > MAX_MESSAGE_BYTES else bytes(raw.payload)
            message = Message(raw.topic, payload, bool(raw.retain), raw.qos, raw.mid, bool(raw.dup))
            is_accepted = self.accepts(message)
            if is_accepted and not (message.qos and self.session and self.session.is_repeat(message)):
                self.receive(message)
        finally:  # a broker sends nothing more once a few messages are unacknowledged
            if is_accepted and raw.qos:
                self._paho.ack(raw.mid, raw.qos)

    def _on_publish(self, mid: int, reason: ReasonCode) -> None:
        if acknowledged := self._unacknowledged.pop(mid, None):
            acknowledged(str(reason) if reason.is_failure else None)

    def _on_answer(self, mid: int, reasons: list[ReasonCode]) -> None:
        if (answer := self._requests.pop(mid, None)) and not answer.done():
            answer.set_result(reasons)

    def _paho_client(self) -> paho.Client:
        settings, url = self.settings, urlsplit(self.settings.url)
        client = paho.Client(
            CallbackAPIVersion.VERSION2,
            self.client_id,
            clean_session=None if self._v5 else not self.persistent,
            protocol=paho.MQTTv5 if self._v5 else paho.MQTTv311,
            transport="websockets" if url.scheme in ("ws", "wss") else "tcp",
            reconnect_on_failure=False,  # paho would do that on the loop, and block it
            manual_ack=True,
        )
        if username := settings.username or unquote(url.username or ""):
            client.username_pw_set(username, settings.password or (url.password and unquote(url.password)))
        if url.path:
            client.ws_set_options(url.path)
        if self.will:
            client.will_set(*self.will, qos=1, retain=True)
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
