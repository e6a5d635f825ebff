"""Notes the states of devices that pass one connection to the broker. One at QoS 1 counts once it is acknowledged."""

import json
import time

from tests.faults.wire import CONNACK, CONNECT, PUBACK, PUBLISH, Witness
from tests.faults.zigbee.evidence import BASE_TOPIC, GATEWAY_STATE, Message


class _StateWitness(Witness):
    def __init__(self, evidence, taken):
        super().__init__(evidence)
        self._taken = taken

    def _from_sender(self, frame):
        if frame.kind != PUBLISH:
            return
        topic, packet_id, payload = self.read_publication(frame)
        if not payload or (topic.rpartition("/")[0] != BASE_TOPIC and topic != GATEWAY_STATE):
            return
        message = Message(time.monotonic(), topic, json.loads(payload), int(bool(packet_id)), bool(frame.header[0] & 1))
        if packet_id:
            self._unacknowledged[packet_id] = message
        else:
            self._taken.append(message)

    def _from_receiver(self, frame):
        if frame.kind == PUBACK and (message := self._unacknowledged.pop(frame.body[:2], None)):
            self._taken.append(message)


class GatewayWitness(_StateWitness):
    """Notes what Zigbee2MQTT publishes. To the proxy, it stands in the bridge's place."""

    def __init__(self, evidence):
        super().__init__(evidence, evidence.published)

    def from_bridge(self, frame, *, carried):
        self._from_sender(frame)

    def from_broker(self, frame, *, carried):
        self._from_receiver(frame)


class BridgeWitness(_StateWitness):
    """Notes what the bridge receives."""

    def __init__(self, evidence):
        super().__init__(evidence, evidence.delivered)

    def from_bridge(self, frame, *, carried):
        if frame.kind == CONNECT:
            super().from_bridge(frame, carried=carried)
        self._from_receiver(frame)

    def from_broker(self, frame, *, carried):
        if frame.kind == CONNACK:
            self.evidence.note_step(f"the bridge connects, {'with' if frame.body[0] & 1 else 'without'} a session")
        self._from_sender(frame)
