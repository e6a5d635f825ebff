"""The watches for which the bridge goes and looks: a URL, a port, a host's echo, and its own machine."""

import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self
from urllib.parse import urlsplit

from cron.language import _
from cron.text import TOKEN_IN_PATH, Tagged
from heartbeat.values.reading import ABSENT, Reading
from heartbeat.values.watch import Known, Mistake, Reader, Sample, Watch, key

MAX_TIMEOUT = timedelta(minutes=1)
MIN_UNTRUSTED_INTERVAL = timedelta(seconds=10)
PORTS = {"http": 80, "https": 443}

_COSTLY_FIELDS = ("certificate_days", "text", "json")
_DRIFTING_FIELDS = ("ms", "certificate_days")
# A failure is held back while other hosts are tried, and may then be probed again.
_LONGEST_PROBE = 3 * MAX_TIMEOUT
_HOST = re.compile(r"[\w-]+(\.[\w-]+)*|[0-9a-f:.]*:[0-9a-f:.]*")


class Target(NamedTuple):
    host: str
    port: int | None = None

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{host}:{self.port}" if self.port else host


def target_of(address: str) -> Target:
    """Returns the host, spelt as in a request, and the port of a URL or of `host:port`. Raises ValueError."""
    parts = urlsplit(address if "://" in address else f"//{address}")
    host = (parts.hostname or "").removesuffix(".").encode("idna").decode()
    if not _HOST.fullmatch(host) or parts.port == 0:
        raise ValueError("there is no such host or port")
    if re.fullmatch(r"[0-9.]+", host) and not re.fullmatch(r"((25[0-5]|(2[0-4]|1\d|[1-9]|)\d)\.){4}", f"{host}."):
        raise ValueError("that is no IP address")
    return Target(host, parts.port or PORTS.get(parts.scheme))


@dataclass(frozen=True, eq=False, kw_only=True)
class ProbeWatch(Watch):
    """Watches that ask the same thing share one probe, whose name is that of their source."""

    unit: ClassVar[str] = ""
    is_polled = True

    every: timedelta = key("period", timedelta(minutes=1))
    timeout: timedelta = key("period", timedelta(seconds=10))

    def mistakes(self) -> Iterator[Mistake]:
        yield from super().mistakes()
        if self.timeout > MAX_TIMEOUT:
            yield "timeout", "must be 1m or shorter"

    @property
    def keys_of_the_owner(self) -> list[str]:
        return ["an `every` under 10s"] if self.every < MIN_UNTRUSTED_INTERVAL else []

    @property
    def grant_name(self) -> str:
        """Stands for its whole request where the owner's consent is kept."""
        return self.description

    def sample(self, name: str, reading: Reading | None, known: Known, now: datetime) -> Sample:
        label = self.given_names[0]
        if reading is None or now - reading.received > self.every + _LONGEST_PROBE:
            return Sample(problem=_("{name} has not been probed yet", name=label), label=label)
        if reading.fault:
            return Sample(problem=_("{name} cannot be probed: {reason}", name=label, reason=reading.fault), label=label)
        if reading.value(self.field) is ABSENT and (error := reading.value("error")) not in (ABSENT, ""):
            return Sample(
                problem=_("{name} is down: {reason}", name=label, reason=error), label=label, unavailable=True
            )
        return self._sample_of(label, reading, now, label=label, unit="ms" if self.field == "ms" else self.unit)

    def has_plain_samples(self, name: str, before: Reading, after: Reading, known: Known) -> bool:
        is_in_time = after.received - before.received <= self.every + _LONGEST_PROBE
        return is_in_time and super().has_plain_samples(name, before, after, known)


@dataclass(frozen=True, eq=False, kw_only=True)
class HostWatch(ProbeWatch):
    kind = main_key = "host"
    unit = "%"

    host: str = key(("disk", "memory"))
    path: str | None = key("path")
    """None means the data folder."""

    def mistakes(self) -> Iterator[Mistake]:
        yield from super().mistakes()
        if self.path and self.host != "disk":
            yield "path", "goes only with 'host: disk'"
        if self.field:
            yield "field", "does not go with 'host', whose value is a number"

    @property
    def keys_of_the_owner(self) -> list[str]:
        return super().keys_of_the_owner + (["a `path`"] if self.path else [])

    @cached_property
    def patterns(self) -> tuple[str, ...]:
        return (f"{self.host} {self.path}" if self.path else self.host,)


@dataclass(frozen=True, eq=False, kw_only=True)
class NetworkWatch(ProbeWatch):
    fields: ClassVar[tuple[str, ...]] = ("up", "ms", "error")
    example: ClassVar[str]
    charted_field = "up"

    internet: bool = key("boolean", False)
    """Whether it stands for the home's connection, so that its own check tells when that is down."""
    trusted: bool = False
    """Whether the owner wrote it. Any other is held to `allow.web` at each request."""

    @property
    def address(self) -> str:
        address: str = getattr(self, self.main_key)
        return address

    @cached_property
    def target(self) -> Target:
        return target_of(self.address)

    def mistakes(self) -> Iterator[Mistake]:
        yield from super().mistakes()
        try:
            is_sound = bool(self.target) and self._has_its_form()
        except ValueError:
            is_sound = False
        if not is_sound:
            yield self.main_key, f"must be {self.example}"

    @property
    def grants(self) -> list[tuple[str, str]]:
        return [("web", str(self.target))]

    @property
    def grant_name(self) -> str:
        return replace(self, trusted=False).description

    def as_read_by(self, reader: Reader) -> Self:
        return replace(self, trusted=self.trusted or reader.trusted)

    @cached_property
    def given_names(self) -> tuple[str, ...]:
        return (self.description if isinstance(self.address, Tagged) else self._shown,)

    @cached_property
    def patterns(self) -> tuple[str, ...]:
        """A digest stands for all of the request that the name does not show."""
        shown = f"{self.kind} [secret]" if isinstance(self.address, Tagged) else self._shown
        if self.trusted and shown == self.address and not self._options:
            return (shown,)
        digest = hashlib.sha256(json.dumps([self.address, self.trusted, self._options]).encode()).hexdigest()
        return (f"{shown} #{digest[:10]}",)

    def sender(self, member: str, known: Known) -> str:
        return f"probe:{self.kind}:{self.given_names[0]}"

    @property
    def is_of_presence(self) -> bool:
        return self.field in (None, "up")

    def judged_part(self, value: Any) -> Any:
        if self.field is None and isinstance(value, dict):
            return {name: each for name, each in value.items() if name not in _DRIFTING_FIELDS}
        return value

    def _has_its_form(self) -> bool:
        return not re.search(r"[/@?#\s]", self.address)

    @property
    def _shown(self) -> str:
        return self.address

    @property
    def _options(self) -> list[Any]:
        return []


@dataclass(frozen=True, eq=False, kw_only=True)
class TcpWatch(NetworkWatch):
    kind = main_key = "tcp"
    example = "a host and a port, such as nas.local:445"

    tcp: str = key("text")

    def _has_its_form(self) -> bool:
        return super()._has_its_form() and self.target.port is not None


@dataclass(frozen=True, eq=False, kw_only=True)
class PingWatch(NetworkWatch):
    kind = main_key = "ping"
    example = "a host with no port, such as nas.local or 192.168.1.5"

    ping: str = key("text")

    @cached_property
    def target(self) -> Target:
        is_bare_ipv6 = self.ping.count(":") > 1 and "[" not in self.ping
        return target_of(f"[{self.ping}]" if is_bare_ipv6 else self.ping)

    def _has_its_form(self) -> bool:
        return super()._has_its_form() and self.target.port is None


@dataclass(frozen=True, eq=False, kw_only=True)
class HttpWatch(NetworkWatch):
    kind = main_key = "http"
    fields = ("up", "status", "ms", "error", *_COSTLY_FIELDS)
    example = "a URL such as https://example.org/health"

    http: str = key("url")
    method: str = key(("get", "head", "post", "put", "patch", "delete", "options"), "get")
    headers: tuple[tuple[str, str], ...] = key("headers", ())
    body: str | None = key("long text")
    ca: str | None = key("path")
    verify: bool = key("boolean", True)
    reads: frozenset[str] = frozenset()
    """Those of the fields that cost time or memory which its check may read. The others are left out."""

    def mistakes(self) -> Iterator[Mistake]:
        yield from super().mistakes()
        if self.ca and not self.verify:
            yield "ca", "does not go with 'verify: false'"
        if self.field == "certificate_days" and not self.http.lower().startswith("https:"):
            yield "http", "must start with https:// to have a certificate"
        if self.body and self.method in ("get", "head"):
            yield "body", "needs a 'method' such as POST"
        for name, _value in self.headers:
            if name.lower() in ("connection", "content-length", "transfer-encoding", "accept-encoding"):
                yield "headers", f"cannot have {name}, which the probe sets itself"

    @property
    def keys_of_the_owner(self) -> list[str]:
        used = {
            "a `method` other than GET or HEAD": self.method not in ("get", "head"),
            "a Host header": any(name.lower() == "host" for name, _value in self.headers),
            "a `ca`": self.ca,
        }
        return super().keys_of_the_owner + [words for words, is_used in used.items() if is_used]

    def as_read_by(self, reader: Reader) -> Self:
        texts = [self.field.partition(".")[0]] if self.field else [*reader.sources, "text" if reader.has_prompt else ""]
        words = re.findall(r"\w+", " ".join(texts))
        return replace(super().as_read_by(reader), reads=frozenset(words).intersection(_COSTLY_FIELDS))

    def _has_its_form(self) -> bool:
        return not re.search(r"[\x00-\x1f]", self.http)

    @property
    def _shown(self) -> str:
        """Without a password, a query or a token."""
        parts = urlsplit(self.http)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{TOKEN_IN_PATH.sub('[secret]', parts.path)}"

    @property
    def _options(self) -> list[Any]:
        options = [self.method, self.headers, self.body, self.ca, self.verify]
        return options if options != ["get", (), None, None, True] else []
