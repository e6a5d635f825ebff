"""A proxy between the bridge and the broker, which reads MQTT 3.1.1 and 5, and can go silent.

A subscriber would be the wrong witness: a broker that is killed loses messages that it has already acknowledged.
"""

import json
import socket
import threading
from contextlib import suppress
from typing import NamedTuple

from tests.faults.evidence import Packet

DEVICE = "device/set"
CONNECT, CONNACK, PUBLISH, PUBACK, SUBSCRIBE, SUBACK = 1, 2, 3, 4, 8, 9


class Frame(NamedTuple):
    header: bytes
    body: bytes

    @property
    def kind(self):
        return self.header[0] >> 4


class Publication(NamedTuple):
    topic: str
    packet_id: bytes
    """Empty at QoS 0."""
    payload: bytes


def read_frames(connection):
    with suppress(OSError), connection.makefile("rb") as stream:
        while len(header := stream.read(2)) == 2:
            while header[-1] & 0x80 and (more := stream.read(1)):
                header += more
            size = sum((byte & 0x7F) << 7 * place for place, byte in enumerate(header[1:]))
            if len(body := stream.read(size)) < size:
                return
            yield Frame(header, body)


class Witness:
    """Of one connection. It notes what the bridge published and the broker took."""

    def __init__(self, evidence):
        self.evidence = evidence
        self._has_properties = False
        self._unacknowledged = {}

    def from_bridge(self, frame, *, carried):
        if frame.kind == CONNECT:
            self._has_properties = frame.body[6] == 5
        elif frame.kind == PUBLISH and carried:
            topic, packet_id, payload = self.read_publication(frame)
            if topic == DEVICE:
                self.note_command(payload.decode())
            elif topic.endswith(("/result", "/decision")) or "/notify/" in topic:
                self._unacknowledged[packet_id] = Packet(topic.partition("/")[2], json.loads(payload))

    def from_broker(self, frame, *, carried):
        if frame.kind == PUBACK and (sent := self._unacknowledged.pop(frame.body[:2], None)):
            self.note_acknowledged(sent)

    def cut_off(self):
        """The bridge hears nothing more on this connection. It may be called again."""

    def note_command(self, payload):
        self.evidence.commands.append(payload)

    def note_acknowledged(self, packet):
        self.evidence.acknowledged.append(packet)

    def read_publication(self, frame):
        topic_end = 2 + int.from_bytes(frame.body[:2])
        id_end = topic_end + (2 if frame.header[0] & 0b110 else 0)
        start = id_end + (1 + frame.body[id_end] if self._has_properties else 0)  # none here has 128 bytes of them
        return Publication(frame.body[2:topic_end].decode(), frame.body[topic_end:id_end], frame.body[start:])


class _Link:
    def __init__(self, bridge, broker, witness):
        self._bridge, self._broker, self._witness = bridge, broker, witness
        self._carries_up = self._carries_down = True
        for end in (bridge, broker):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def serve(self):
        with self._bridge, self._broker:
            down = threading.Thread(target=self._down, daemon=True)
            down.start()
            self._up()
            down.join()

    def go_silent(self, *, up, down):
        self._carries_up &= not up
        self._carries_down &= not down
        if down:
            self._witness.cut_off()

    def _up(self):
        for frame in read_frames(self._bridge):
            carried = self._carries_up
            self._witness.from_bridge(frame, carried=carried)
            if carried:
                with suppress(OSError):
                    self._broker.sendall(frame.header + frame.body)
        self._witness.cut_off()
        with suppress(OSError):
            self._broker.shutdown(socket.SHUT_WR)

    def _down(self):
        for frame in read_frames(self._broker):
            carried = self._carries_down
            self._witness.from_broker(frame, carried=carried)
            if carried:
                with suppress(OSError):
                    self._bridge.sendall(frame.header + frame.body)
        self._witness.cut_off()
        if self._carries_down:
            with suppress(OSError):
                self._bridge.shutdown(socket.SHUT_RDWR)


class Wire:
    def __init__(self, broker_port, make_witness):
        self._broker_port, self._make_witness = broker_port, make_witness
        self._server = socket.create_server(("127.0.0.1", 0))
        self.port = self._server.getsockname()[1]
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.links = []
        self.refusing = False
        """Whether it hangs up on each new connection."""
        threading.Thread(target=self._accept, daemon=True).start()

    def go_silent(self, *, up=True, down=True):
        """For good, and with no reset, as after a router forgot the connection. New connections work."""
        for link in self.links:
            link.go_silent(up=up, down=down)

    def close(self):
        self._server.shutdown(socket.SHUT_RDWR)
        self._server.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                bridge, _ = self._server.accept()
                if self.refusing or not (broker := self._connect()):
                    bridge.close()
                    continue
                self.links.append(_Link(bridge, broker, self._make_witness()))
                threading.Thread(target=self.links[-1].serve, daemon=True).start()

    def _connect(self):
        with suppress(OSError):
            return socket.create_connection(("127.0.0.1", self._broker_port))
        return None
