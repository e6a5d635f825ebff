"""A proxy between the bridge and the broker, which reads MQTT 3.1.1 and can go silent.

A subscriber would be the wrong witness: a broker that is killed loses messages that it has already acknowledged.
"""

import json
import socket
import threading
from contextlib import suppress

from tests.faults.evidence import Packet

DEVICE = "device/set"
_PUBLISH, _PUBACK = 3, 4


def read_packets(connection):
    """Yields each packet's bytes, and where its body starts."""
    with suppress(OSError), connection.makefile("rb") as stream:
        while len(header := stream.read(2)) == 2:
            while header[-1] & 0x80 and (more := stream.read(1)):
                header += more
            size = sum((byte & 0x7F) << 7 * place for place, byte in enumerate(header[1:]))
            if len(body := stream.read(size)) < size:
                return
            yield header + body, len(header)


class _Link:
    def __init__(self, bridge, broker, evidence):
        self._bridge, self._broker, self._evidence = bridge, broker, evidence
        self._unacknowledged = {}
        self.carries_up = self.carries_down = True
        for end in (bridge, broker):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def serve(self):
        with self._bridge, self._broker:
            down = threading.Thread(target=self._down, daemon=True)
            down.start()
            self._up()
            down.join()

    def _up(self):
        for packet, start in read_packets(self._bridge):
            if self.carries_up:
                if packet[0] >> 4 == _PUBLISH:
                    self._note(packet[start:])
                with suppress(OSError):
                    self._broker.sendall(packet)
        with suppress(OSError):
            self._broker.shutdown(socket.SHUT_WR)

    def _down(self):
        for packet, start in read_packets(self._broker):
            if packet[0] >> 4 == _PUBACK and (sent := self._unacknowledged.pop(packet[start:], None)):
                self._evidence.acknowledged.append(sent)
            if self.carries_down:
                with suppress(OSError):
                    self._bridge.sendall(packet)
        if self.carries_down:
            with suppress(OSError):
                self._bridge.shutdown(socket.SHUT_RDWR)

    def _note(self, body):
        """All that the campaign makes the bridge publish has QoS 1."""
        end = 2 + int.from_bytes(body[:2])
        topic, packet_id, payload = body[2:end].decode(), body[end : end + 2], body[end + 2 :]
        if topic == DEVICE:
            self._evidence.commands.append(payload.decode())
        elif topic.endswith(("/result", "/decision")) or "/notify/" in topic:
            self._unacknowledged[packet_id] = Packet(topic.partition("/")[2], json.loads(payload))


class Wire:
    def __init__(self, broker_port, evidence):
        self._broker_port, self._evidence = broker_port, evidence
        self._server = socket.create_server(("127.0.0.1", 0))
        self.url = f"mqtt://127.0.0.1:{self._server.getsockname()[1]}"
        self.links = []
        threading.Thread(target=self._accept, daemon=True).start()

    def go_silent(self, *, both_ways):
        """For good, and with no reset, as after a router forgot the connection. New connections work."""
        for link in self.links:
            link.carries_down = False
            link.carries_up = link.carries_up and not both_ways

    def close(self):
        self._server.shutdown(socket.SHUT_RDWR)
        self._server.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                bridge, _ = self._server.accept()
                try:
                    broker = socket.create_connection(("127.0.0.1", self._broker_port))
                except OSError:
                    bridge.close()
                    continue
                self.links.append(_Link(bridge, broker, self._evidence))
                threading.Thread(target=self.links[-1].serve, daemon=True).start()
