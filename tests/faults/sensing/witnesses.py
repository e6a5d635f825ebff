"""What gathers the evidence of sensing: the proxy's view of each connection, and a webhook."""

import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.faults.sensing.evidence import Arrival, Command, Sight
from tests.faults.sensing.home import LEAK_FILTER, PARTNER, PULSE
from tests.faults.wire import CONNACK, PUBACK, PUBLISH, SUBACK, SUBSCRIBE, Witness


class SightWitness(Witness):
    def __init__(self, evidence, decided_runs):
        super().__init__(evidence)
        self._decided_runs = decided_runs
        self._sight = None
        self._subscription_id = None
        self._pulses = {}

    def from_bridge(self, frame, *, carried):
        super().from_bridge(frame, carried=carried)
        if frame.kind == SUBSCRIBE and LEAK_FILTER.encode() in frame.body:
            self._subscription_id = frame.body[:2]
        elif frame.kind == PUBACK and frame.body[:2] in self._pulses:
            self._sight.pulses.add(self._pulses.pop(frame.body[:2]))

    def from_broker(self, frame, *, carried):
        super().from_broker(frame, carried=carried)
        if not carried:
            return
        if frame.kind == CONNACK and frame.body[0] & 1 and self.evidence.is_subscribed:
            self._begin_sight(resumed=True)
        elif frame.kind == SUBACK and frame.body[:2] == self._subscription_id:
            self.evidence.is_subscribed = True
            self._begin_sight(resumed=False)
        elif frame.kind == PUBLISH and self._sight and (message := self.read_publication(frame)).topic == PULSE:
            if message.packet_id:
                self._pulses[message.packet_id] = int(message.payload)
            else:
                self._sight.pulses.add(int(message.payload))

    def cut_off(self):
        if self._sight:
            self._sight.ended = min(self._sight.ended, time.monotonic())

    def note_command(self, payload):
        self.evidence.commands.append(Command(time.monotonic(), payload))

    def note_acknowledged(self, packet):
        if packet.topic in ("notify/default", f"notify/{PARTNER}"):
            self.evidence.arrivals.append(Arrival(time.monotonic(), packet.payload))
        elif packet.topic.endswith("/decision"):
            self._decided_runs.add(packet.payload["run_id"])
        elif packet.topic.endswith("/result") and packet.payload["status"] in ("error", "interrupted"):
            self.evidence.failed_runs.append(Command(time.monotonic(), packet.payload["job"]))

    def _begin_sight(self, *, resumed):
        if self._sight is None:
            self._sight = Sight(time.monotonic(), resumed)
            self.evidence.sights.append(self._sight)


class Webhook:
    """A channel that confirms. Its `fault` is None, `down`, or `unconfirmed`: it takes a message and hangs up."""

    def __init__(self, evidence):
        self.fault = None
        webhook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                fault = webhook.fault
                with suppress(OSError, ValueError):  # the bridge was killed in mid-request
                    payload = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                    if fault != "down":
                        evidence.arrivals.append(Arrival(time.monotonic(), payload))
                    if fault != "unconfirmed":
                        self.send_response_only(503 if fault else 204)
                        self.end_headers()

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()
