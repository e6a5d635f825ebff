"""The adapter of check-ins: it takes their pings from the port and from the topic."""

import asyncio
import logging
import socket
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from http import HTTPStatus

from bridge.checkins.definition import addresses_of, check_for
from bridge.checkins.records import Records
from bridge.config import rules
from bridge.config.sections import keys
from bridge.config.settings import CheckinSettings
from bridge.health.ports import KeptPort
from bridge.intake.adapter import Adapter, Services
from bridge.mqtt.message import Message
from bridge.operations.table import Data, Request, RequestError
from bridge.util import lazy
from cron.clock import iso
from cron.language import N_, _
from heartbeat.checkins.record import MAX_BODY_BYTES, Ping, Record, action_of

log = logging.getLogger(__name__)

MAX_CONNECTIONS = 256
MAX_CLIENT_TIME = timedelta(seconds=30)
MAX_A_SECOND = 1000
MAX_NAMES = 100
"""With so many, `?create=1` makes no more, which leaves room for the owner's own check files."""
# Each new check defines all others again, which takes time from the alarms.
_SECONDS_BETWEEN_NEW_NAMES = 0.1
_SECONDS_BETWEEN_WARNINGS = 10
# A secret that lies across the cut must be read whole, in order to be hidden.
_READ_BYTES = MAX_BODY_BYTES + 1000
_CANNOT_LISTEN = N_(
    "Check-ins cannot be taken on {host}, port {port}: {reason}. "
    "The bridge keeps trying; 'checkins' in config.yaml can name another host or port."
)


class CheckinAdapter(Adapter):
    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self._records = Records(services, self._deaf_because)
        self._is_port_open = False
        self._prefix = services.broker.topic("checkin/")
        self._unsubscribe: Callable[[], None] | None = None
        self._topic_closed_because: str | None = None
        self._creating = asyncio.Lock()
        self._second = self._in_this_second = 0
        self._warned_at = float("-inf")

    def load(self) -> None:
        self._records.load()
        self.services.intake.wanted_changed.connect(lambda _: self._follow_watches())
        self.services.broker.sight_changed.connect(self._follow_broker)
        self.services.operations.register("checkin/list", self._list, keys({"addresses": rules.boolean}), "read")

    async def start(self) -> None:
        self._records.forget_unwatched()
        self.services.current_config.reloaded.connect(self._records.follow_watches)
        self.services.current_config.reloaded.connect(self._records.review_all)
        config = self.services.current_config
        port = KeptPort(self.services, "checkins", lambda: config.config.checkins, self._serve, _CANNOT_LISTEN)
        self.services.tasks.spawn(port.run(), "the port for check-ins")
        self.services.tasks.spawn(self._records.run(), "check-ins")

    async def stop(self) -> None:
        if not self.services.tasks.failure:
            self._records.stop()

    async def _serve(self, listener: socket.socket, settings: CheckinSettings) -> None:
        log.info("Check-ins are taken on %s, port %d", settings.host, settings.port)
        self._is_port_open = True
        self._records.review_all()
        try:
            addresses = await lazy.load("bridge.checkins.addresses")
            http_server = await lazy.load("bridge.util.http_server")
            await http_server.Server(
                clock=self.services.clock,
                app=addresses.Addresses(settings.key, self._receive),
                max_connections=MAX_CONNECTIONS,
                max_a_second=MAX_A_SECOND,
                max_client_time=MAX_CLIENT_TIME,
                max_body_bytes=_READ_BYTES,
                cuts_bodies=True,
            ).serve(listener)
        finally:
            if self.services.current_config.config.checkins != settings:  # and not the bridge's own stop
                self._is_port_open = False
                self._records.review_all()

    def _follow_watches(self) -> None:
        self._records.follow_watches()
        if self._records.timetables and not self._unsubscribe:
            self._unsubscribe = self.services.broker.subscribe(f"{self._prefix}#", self._hear, durable=True)
            self._follow_broker()
        elif self._unsubscribe and not self._records.timetables:
            self._unsubscribe()
            self._unsubscribe = None

    def _follow_broker(self) -> None:
        cause = self.services.broker.sees(f"{self._prefix}#") if self._unsubscribe else self._topic_closed_because
        if cause != self._topic_closed_because:
            self._topic_closed_because = cause
            self._records.review_all()

    def _deaf_because(self, record: Record) -> str | None:
        """Says why its pings could not be heard now. A job is expected the way that it came last."""
        if record.by_topic or self.services.current_config.config.checkins is None:
            return self.services.broker.sees(f"{self._prefix}#")
        return None if self._is_port_open else _("the port for check-ins is not open")

    def _hear(self, message: Message) -> None:
        name, _slash, end = message.topic.removeprefix(self._prefix).partition("/")
        second = int(asyncio.get_running_loop().time())
        self._second, self._in_this_second = second, self._in_this_second + 1 if second == self._second else 1
        if message.retained:  # it is a run of some earlier time
            return
        if name not in self._records.timetables or (action := action_of(end)) is None:
            self._warn(f"Ignored a message on {message.topic[:200]}, which is no address of a watched check-in")
        elif self._in_this_second > MAX_A_SECOND:
            self._warn(f"Ignored check-ins over MQTT, since more than {MAX_A_SECOND} came in a second")
        else:
            body = message.payload[:_READ_BYTES].decode(errors="replace")
            is_delayed = self._topic_closed_because is not None
            self._records.take(name, Ping(action, body, by_topic=True, is_delayed=is_delayed))

    async def _receive(self, name: str, ping: Ping, may_create: bool) -> HTTPStatus:
        is_new = may_create and name not in self._records.timetables and await self._create(name)
        if name not in self._records.timetables:
            self._warn(f"Refused the check-in {name}, which no check watches")
            return HTTPStatus.NOT_FOUND
        self._records.take(name, ping)
        await self._records.until_saved()
        if not self.services.database.is_durable:
            return HTTPStatus.SERVICE_UNAVAILABLE
        return HTTPStatus.CREATED if is_new else HTTPStatus.OK

    async def _create(self, name: str) -> bool:
        async with self._creating:
            if name in self._records.timetables:
                return False
            if len(self._records.timetables) >= MAX_NAMES:
                self._warn(f"Made no check for {name}, since there are {MAX_NAMES} check-ins already")
                return False
            await asyncio.sleep(_SECONDS_BETWEEN_NEW_NAMES)
            response = await self.services.operations.respond("check/add", check_for(name))
            if response.error:
                self._warn(f"Made no check for the check-in {name}: {response.error}")
            return response.error is None

    def _warn(self, text: str) -> None:
        """A flood must not flood the log."""
        if (now := asyncio.get_running_loop().time()) - self._warned_at >= _SECONDS_BETWEEN_WARNINGS:
            self._warned_at = now
            log.warning("%s", text)

    def _list(self, request: Request) -> Data:
        settings = self.services.current_config.config.checkins
        checkins = [self._described(name) for name in sorted(self._records.timetables)]
        if request.body.get("addresses"):
            if not request.by_owner:
                raise RequestError("an address holds the key, so only the command line and the page get it", "refused")
            checkins = [each | {"addresses": settings and addresses_of(settings, each["name"])} for each in checkins]
        return {"port": settings and settings.port, "checkins": checkins}

    def _described(self, name: str) -> Data:
        record, timetable, standing = self._records[name], self._records.timetables[name], self._records.standing(name)
        period = record.rhythm.period(timetable.zone)
        times = {"heard": record.heard if record.pings else None, "due": standing.due, "deadline": standing.deadline}
        return {
            "name": name,
            "status": standing.status,
            "down": standing.down,
            **{
                key: iso(datetime.fromtimestamp(int(t), UTC), timetable.zone) if t else None for key, t in times.items()
            },
            "schedule": ", ".join(timetable.schedules) or None,
            "learnt_period": None if timetable.schedules or period.jitter is None else round(period.length),
            "pings": record.pings,
            "seconds": record.seconds,
            "body": record.body,
        }
