"""One connection to the broker. Only this module knows aiomqtt and paho."""

import asyncio
import socket
import ssl
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any
from urllib.parse import unquote, urlsplit

import aiomqtt
from paho.mqtt.client import MQTTMessage
from paho.mqtt.enums import MQTTErrorCode
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from bridge.config.settings import Mqtt
from bridge.mqtt.message import Disconnected, Message

_REFUSED_LOGIN = ("Not authorized", "Bad user name or password")
_PATIENCE_SECONDS = 10
_GOODBYE_SECONDS = 0.5
_PACKETS_AT_ONCE = 20


Acknowledged = Callable[[str | None], object]
"""Called with None, or with the reason for which the broker refused the message."""


class Client(aiomqtt.Client):
    """Takes paho's callbacks directly. aiomqtt's own drop the reason of a refusal, and queue messages without limit."""

    def __init__(self, settings: Mqtt, receive: Callable[[Message], None], **options: Any) -> None:
        url = urlsplit(settings.url)
        self._v5 = settings.version == "5"
        self._receive = receive
        self._unacknowledged: dict[int, Acknowledged] = {}
        self.receive_maximum = 65535
        """How many unacknowledged messages the broker takes. Only MQTT 5 says."""
        super().__init__(
            *settings.address,
            username=settings.username or (url.username and unquote(url.username)),
            password=settings.password or (url.password and unquote(url.password)),
            protocol=aiomqtt.ProtocolVersion.V5 if self._v5 else aiomqtt.ProtocolVersion.V311,
            transport="websockets" if url.scheme in ("ws", "wss") else "tcp",
            websocket_path=url.path or None,
            keepalive=int(settings.keepalive.total_seconds()),
            timeout=_PATIENCE_SECONDS,
            socket_options=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
            max_inflight_messages=0,
            **options,
        )
        self._client.disable_logger()
        self._client.loop_read = self._read_some  # type: ignore[method-assign]  # aiomqtt makes the client itself

    def send(self, topic: str, payload: str, acknowledged: Acknowledged, *, retain: bool = False, qos: int = 1) -> None:
        """If the connection ends first, `acknowledged` is never called."""
        sent = self._client.publish(topic, payload.encode(), qos, retain)
        if sent.rc == MQTTErrorCode.MQTT_ERR_SUCCESS:
            self._unacknowledged[sent.mid] = acknowledged

    async def listen(self, filters: dict[str, int]) -> list[str]:
        """Subscribes, and returns the filters that the broker refused."""
        wanted: list[Any] = list(filters.items())
        if self._v5:  # commands have QoS 1, and one that is retained must be seen as such even when it is fresh
            wanted = [(name, SubscribeOptions(qos, retainAsPublished=qos > 0)) for name, qos in wanted]
        granted = await self.subscribe(wanted)
        return [name for name, code in zip(filters, granted, strict=False) if getattr(code, "is_failure", False)]

    @property
    def lost(self) -> asyncio.Future[None]:
        return self._disconnected

    def abandon(self) -> None:
        """aiomqtt leaves the socket open after a refused login or a goodbye that nobody answered."""
        self._client._sock_close()
        for outcome in (self._connected, self._disconnected):
            if outcome.done() and not outcome.cancelled():
                outcome.exception()

    def _read_some(self, max_packets: int = 1) -> MQTTErrorCode:
        """paho reads a packet for each message in flight. In a flood those are thousands, while slots wait."""
        for _ in range(_PACKETS_AT_ONCE):
            if self._client.socket() is None:
                return MQTTErrorCode.MQTT_ERR_NO_CONN
            outcome = self._client._packet_read()
            if outcome == MQTTErrorCode.MQTT_ERR_AGAIN:
                break
            if outcome != MQTTErrorCode.MQTT_ERR_SUCCESS:
                return self._client._loop_rc_handle(outcome)
        return MQTTErrorCode.MQTT_ERR_SUCCESS

    async def _misc_loop(self) -> None:
        """aiomqtt looks at the keepalive each second, which an idle bridge can do without."""
        while self._client.loop_misc() == MQTTErrorCode.MQTT_ERR_SUCCESS:
            await asyncio.sleep(self._keepalive / 6)

    def _on_socket_register_write(self, client: Any, userdata: object, sock: Any) -> None:
        """aiomqtt's own watches the socket a turn later, even if it has been closed by then."""

        def write() -> None:
            try:
                client.loop_write()
            except Exception as error:
                if not self._disconnected.done():
                    self._disconnected.set_exception(error)

        def watch() -> None:
            if client.socket() is sock:
                self._loop.add_writer(sock.fileno(), write)

        self._loop.call_soon_threadsafe(watch)

    def _on_connect(self, client: Any, userdata: Any, flags: Any, reason_code: Any, properties: Any = None) -> None:
        self.receive_maximum = getattr(properties, "ReceiveMaximum", self.receive_maximum)
        super()._on_connect(client, userdata, flags, reason_code, properties)

    def _on_message(self, client: object, userdata: object, message: MQTTMessage) -> None:
        self._receive(Message(message.topic, bytes(message.payload), bool(message.retain)))

    def _on_publish(self, client: object, userdata: object, mid: int, reason: ReasonCode, properties: object) -> None:
        if acknowledged := self._unacknowledged.pop(mid, None):
            acknowledged(str(reason) if reason.is_failure else None)


@asynccontextmanager
async def connect(
    settings: Mqtt, receive: Callable[[Message], None], *, client_id: str, will: tuple[str, str] | None = None
) -> AsyncIterator[Client]:
    """A new client each time, because a reused one reports success after a refused login."""
    try:
        tls = await asyncio.to_thread(_tls, settings) if urlsplit(settings.url).scheme in ("mqtts", "wss") else None
    except OSError as error:
        raise Disconnected(f"the files of mqtt.ca, mqtt.cert and mqtt.key cannot be used: {error}") from None
    last_will = aiomqtt.Will(*will, qos=1, retain=True) if will else None
    client = Client(settings, receive, identifier=client_id, will=last_will, tls_context=tls)
    try:
        await client.__aenter__()
        try:
            yield client
        finally:
            with suppress(aiomqtt.MqttError, TimeoutError):
                async with asyncio.timeout(_GOODBYE_SECONDS):
                    await client.__aexit__(None, None, None)
    except (aiomqtt.MqttError, OSError) as error:
        raise Disconnected(_explain(error)) from None
    finally:
        client.abandon()


def _tls(settings: Mqtt) -> ssl.SSLContext:
    context = ssl.create_default_context(cafile=settings.ca)
    if settings.cert:
        context.load_cert_chain(settings.cert, settings.key, password="")
    return context


def _explain(error: Exception) -> str:
    cause = str(getattr(error, "rc", error))
    if cause in _REFUSED_LOGIN:
        return f"it refused the login ({cause}); check mqtt.username and mqtt.password"
    if cause == "Unsupported protocol version":
        return "it refused this version of MQTT; try the other mqtt.version"
    if cause == "Operation timed out":
        return "it does not answer as an MQTT broker; check the scheme and the port of mqtt.url"
    return "it closed the connection" if cause == "Unspecified error" else cause
