"""Runs a paho client on the asyncio loop, through paho's hooks for an external event loop."""

import asyncio
import select
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial

import paho.mqtt.client as paho

from bridge.mqtt.message import Disconnected
from bridge.util.network import why_unreachable
from cron.language import _

# After so many, timers get their turn.
MAX_PACKETS_PER_TURN = 20
_CHECKS_PER_KEEPALIVE = 6


class Transport:
    """paho's callbacks only `defer` their work, since paho reads as many packets at once as it has in flight.

    Nothing more is read until that work is done, so a flood waits at the broker and not in our memory.
    """

    def __init__(
        self, client: paho.Client, failed: Callable[[Disconnected], None], turn_ended: Callable[[], object]
    ) -> None:
        """`turn_ended` comes before anything that the turn's work has sent is written, acknowledgements too."""
        self._paho = client
        self._failed = failed
        self._turn_ended = turn_ended
        self._loop = asyncio.get_running_loop()
        self._deferred: deque[Callable[[], object]] = deque()
        self._descriptor: int | None = None
        self._input = select.poll()
        self._pending: Callable[[], int] | None = None
        self._is_in_turn = False
        self._awaits_room = False
        self._next_turn: asyncio.Handle | None = None
        self._keepalive_timer: asyncio.Handle | None = None

    async def open(self, connect: Callable[[], object]) -> None:
        """Runs `connect`, which blocks for DNS, TCP, TLS and the websocket, in a thread that holds up no exit."""
        outcome: Future[None] = Future()
        outcome.set_running_or_notify_cancel()
        threading.Thread(target=_run, args=(connect, outcome), name="mqtt-connect", daemon=True).start()
        try:
            await asyncio.wrap_future(outcome)
        except BaseException:
            outcome.add_done_callback(lambda _: self._close_socket())
            raise
        if (sock := self._paho.socket()) is None:
            raise Disconnected(_("it closed the connection"))
        self._descriptor = sock.fileno()
        self._input.register(self._descriptor, select.POLLIN)
        self._pending = getattr(sock, "pending", None)
        self._paho.on_socket_close = lambda *_: self._stop_watching()
        self._paho.on_socket_register_write = lambda *_: self._write_soon()
        self._loop.add_reader(self._descriptor, self._take_turn)
        self._write()
        self.check_keepalive()

    def defer(self, work: Callable[..., object], *arguments: object) -> None:
        self._deferred.append(partial(work, *arguments))

    def write_now(self) -> None:
        """Writes at once, except within a turn, whose acknowledgements must wait for its end."""
        if not self._is_in_turn:
            self._write()

    def close(self) -> None:
        self._stop_watching()
        self._deferred.clear()
        self._paho.on_socket_close = None
        self._paho.on_socket_register_write = None
        self._close_socket()

    def check_keepalive(self) -> None:
        if self._keepalive_timer:
            self._keepalive_timer.cancel()
        self._call(self._paho.loop_misc)
        if self._descriptor is not None and self._paho.keepalive:
            interval = self._paho.keepalive / _CHECKS_PER_KEEPALIVE
            # At multiples of the interval, so that all connections share one wake-up.
            due = (round(self._loop.time() / interval) + 1) * interval
            self._keepalive_timer = self._loop.call_at(due, self.check_keepalive)
        self._continue_soon()

    def _take_turn(self) -> None:
        if self._next_turn:
            self._next_turn.cancel()
            self._next_turn = None
        self._is_in_turn = True
        try:
            for _packet in range(MAX_PACKETS_PER_TURN):
                if not self._deferred:
                    self._call(self._paho.loop_read)
                if not self._deferred:
                    break
                self._deferred.popleft()()
                # Asking the socket costs far less than a read through paho that finds it empty.
                if not (self._deferred or self._input.poll(0) or self._has_decrypted_bytes()):
                    break
            self._turn_ended()
        finally:
            self._is_in_turn = False
            self._continue_soon()

    def _continue_soon(self) -> None:
        if self._next_turn is None and (self._deferred or self._has_decrypted_bytes()):
            self._next_turn = self._loop.call_soon(self._take_turn)

    def _has_decrypted_bytes(self) -> bool:
        """Looks for bytes that wait inside TLS, where they do not make the socket readable."""
        return self._pending is not None and self._descriptor is not None and self._pending() > 0

    def _write_soon(self) -> None:
        self._loop.call_soon(self._write)

    def _write(self) -> None:
        self._call(self._paho.loop_write)
        if self._descriptor is not None and self._paho.want_write() != self._awaits_room:
            self._awaits_room = not self._awaits_room
            if self._awaits_room:
                self._loop.add_writer(self._descriptor, self._write)
            else:
                self._loop.remove_writer(self._descriptor)
        self._continue_soon()

    def _call(self, step: Callable[[], object]) -> None:
        if self._descriptor is None:
            return
        try:
            step()
        except Exception as error:  # paho raises all kinds for a packet that it cannot parse
            self._stop_watching()
            self.defer(self._failed, Disconnected(f"its answer could not be read ({error!r})"))

    def _stop_watching(self) -> None:
        if self._descriptor is not None:
            self._loop.remove_reader(self._descriptor)
            self._loop.remove_writer(self._descriptor)
            self._descriptor = None
        if self._keepalive_timer:
            self._keepalive_timer.cancel()

    def _close_socket(self) -> None:
        if sock := self._paho.socket():
            sock.close()


def _run(connect: Callable[[], object], outcome: Future[None]) -> None:
    try:
        connect()
    except Exception as error:
        # Without the original's traceback, which would keep the socket of a failed handshake open.
        outcome.set_exception(Disconnected(why_unreachable(error)))
    else:
        outcome.set_result(None)
