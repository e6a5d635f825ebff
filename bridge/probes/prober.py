"""Makes one probe of any kind within its deadline, and puts what went wrong into words."""

import asyncio
import errno
import os
import shutil
import ssl
import time
from collections.abc import Awaitable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

from bridge.config.current import CurrentConfig
from bridge.probes.connection import CannotProbe, Connector, Down, Reach
from bridge.probes.http import HttpProbe, TlsContexts
from bridge.util import lazy
from bridge.util.redaction import Redactor, secrets_of_request
from cron.language import _
from cron.wording import worded_duration
from heartbeat.kinds.probe import HostWatch, HttpWatch, NetworkWatch, PingWatch, ProbeWatch

MAX_AT_ONCE = 400
"""Each holds a socket, and many systems give a process 1,024."""
PINGS = 3

_OUR_OWN_ERRORS = (errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.ENOBUFS)


class Result(NamedTuple):
    value: Any = None
    reach: Reach = "home"
    fault: str | None = None
    """Why this probe could not be made, which says nothing of its host."""
    problem: tuple[str, str] | None = None
    """The id and the message of a problem of the bridge that keeps it, and others like it, from seeing."""

    @property
    def has_answer(self) -> bool:
        if isinstance(self.value, dict):
            return bool(self.value["up"] or self.value.keys() & {"status", "certificate_days"})
        return self.value is not None

    @property
    def is_cut_off(self) -> bool:
        return self.reach in ("no name", "no route")


class _PingRefused(Exception):
    pass


class Prober:
    def __init__(self, current_config: CurrentConfig) -> None:
        self._current_config = current_config
        # Look-ups that hang must not take the threads with which alerts are sent.
        self._threads = ThreadPoolExecutor(MAX_AT_ONCE, "probe")
        self._contexts = TlsContexts(self._threads)
        self._room = asyncio.Semaphore(MAX_AT_ONCE)
        self._measuring: dict[str, asyncio.Future[float]] = {}

    async def probe(self, watch: ProbeWatch) -> Result:
        if isinstance(watch, HostWatch):
            return await self._measure(watch)
        assert isinstance(watch, NetworkWatch)
        if not isinstance(watch, HttpWatch):
            return await self.contact(watch)
        connector = self._connector(watch)
        request = HttpProbe(watch, connector, self._contexts, self._current_config.config.path.parent)
        result = await self._attempt(watch, connector, request.fetch())
        if result.value:
            result.value.update(request.fields)
            if not watch.reads.isdisjoint(("text", "json")):
                result.value.update(await self._in_thread(request.content, watch.reads, self._redactor(watch)))
        return result

    async def contact(self, watch: NetworkWatch) -> Result:
        """Pings its host, or else connects to its port and sends nothing."""
        connector = self._connector(watch)
        work = _ping(watch, connector) if isinstance(watch, PingWatch) else connector.connect(watch.target)
        return await self._attempt(watch, connector, work)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    def _connector(self, watch: NetworkWatch) -> Connector:
        return Connector(self._threads, None if watch.trusted else self._current_config.permissions)

    def _redactor(self, watch: HttpWatch) -> Redactor:
        """A server may say back what it was sent."""
        return Redactor([*self._current_config.config.secrets, *secrets_of_request(watch.http, watch.headers)])

    def _in_thread(self, *call: Any) -> "asyncio.Future[Any]":
        return asyncio.get_running_loop().run_in_executor(self._threads, *call)

    async def _attempt(self, watch: NetworkWatch, connector: Connector, work: Awaitable[object]) -> Result:
        try:
            async with self._room, asyncio.timeout(watch.timeout.total_seconds()):
                began = time.monotonic()
                round_trip = await work
            ms = round_trip if isinstance(round_trip, float) else 1000 * (time.monotonic() - began)
            return Result({"up": True, "ms": round(ms, 1), "error": ""}, connector.reach)
        except CannotProbe as fault:
            return Result(fault=self._current_config.redact(str(fault)))
        except _PingRefused as refusal:
            return Result(problem=("ping", str(refusal)))
        except (Down, OSError) as error:
            if isinstance(error, OSError) and not isinstance(error, ssl.SSLError) and error.errno in _OUR_OWN_ERRORS:
                return Result(fault=_reason(error, watch))
            return Result({"up": False, "error": _reason(error, watch)}, connector.reach)
        finally:
            connector.close()

    async def _measure(self, watch: HostWatch) -> Result:
        """A network drive that hangs keeps its thread, so it is not asked again until it has answered."""
        config, name = self._current_config.config, watch.description
        if name not in self._measuring or self._measuring[name].done():
            path = config.path.parent / (watch.path or config.data_dir)
            self._measuring[name] = self._in_thread(partial(_disk_used, path) if watch.host == "disk" else _memory_used)
        try:
            async with asyncio.timeout(watch.timeout.total_seconds()):
                return Result(round(await asyncio.shield(self._measuring[name]), 1))
        except (CannotProbe, OSError) as error:
            return Result(fault=_reason(error, watch))


def _reason(error: Exception, watch: ProbeWatch) -> str:
    """An OSError's own text may hold the address."""
    if isinstance(error, TimeoutError):
        return _("it did not answer within {duration}", duration=worded_duration(watch.timeout))
    if isinstance(error, ssl.SSLError):
        return _("TLS failed: {reason}", reason=str(error.reason).lower().replace("_", " "))
    if isinstance(error, ConnectionRefusedError):
        return _("it refused the connection")
    if isinstance(error, OSError):
        return os.strerror(error.errno or errno.ECONNRESET).lower()
    return str(error)


async def _ping(watch: PingWatch, connector: Connector) -> float:
    """Returns the round trip in ms. One lost packet is no outage."""
    icmplib = await lazy.load("icmplib")
    addresses = await connector.addresses(watch.target)
    address, seconds = min(addresses, key=lambda each: each.version), watch.timeout.total_seconds() / (PINGS + 1)
    send = partial(icmplib.async_ping, str(address), count=1, timeout=seconds)
    for _try in range(PINGS):
        try:
            try:
                answer = await send(privileged=False)
            except icmplib.SocketPermissionError:  # Where no group may ping, root still has raw sockets.
                answer = await send(privileged=True)
        except icmplib.SocketPermissionError:
            cure = f'sysctl -w net.ipv4.ping_group_range="{os.getgid()} {os.getgid()}"'
            message = _("The bridge may not send pings. Allow it with `{command}`, or watch a port.", command=cure)
            raise _PingRefused(message) from None
        except icmplib.ICMPLibError as error:
            raise CannotProbe(str(error)) from None
        if answer.is_alive:
            connector.note_answer()
            return float(answer.avg_rtt)
    raise Down(_("it answered none of {count} pings", count=PINGS))


def _disk_used(path: os.PathLike[str]) -> float:
    """Counts as `df` does: what is reserved for root is not free."""
    usage = shutil.disk_usage(path)
    if not usage.total:
        raise CannotProbe(_("it is not on a disk"))
    return 100 * usage.used / (usage.used + usage.free)


def _memory_used() -> float:
    import psutil

    return float(psutil.virtual_memory().percent)
