"""The one table of operations, for MQTT requests, the command line and the model's `cron` tool."""

import asyncio
import hashlib
import inspect
import json
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, cast
from weakref import WeakValueDictionary

from bridge.config import rules
from bridge.config.mistakes import ConfigError
from bridge.config.rules import Rule
from bridge.config.sections import keys, validate
from bridge.store.database import Database
from bridge.util.encoding import to_json
from bridge.util.redaction import Redactor
from bridge.util.text import one_line
from cron.clock import Clock
from cron.errors import CodedError, ErrorCode
from cron.run import RunError, Trigger, new_id
from cron.text import did_you_mean

log = logging.getLogger(__name__)

Data = dict[str, Any]
Level = Literal["read", "control", "edit"]
"""`edit` is all that carries free text or changes a job's definition."""

_NOT_ON_DISK = (
    "the change took effect, but is not on disk: the database cannot be written, "
    "so it is lost if the bridge stops before that is mended"
)
# The other keys of a request may hold free text.
_LOGGED_KEYS = ("id", "key", "for", "until")
REMEMBERED_FOR = timedelta(minutes=10)


@dataclass(frozen=True, slots=True)
class EarlierAttempt:
    received: datetime
    response: dict[str, Any] | None
    """None if the bridge stopped before it could answer."""


class Transactions:
    """Remembers the requests with a `transaction`, so that one that is sent again changes nothing twice."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def begin(self, key: str, now: datetime) -> EarlierAttempt | None:
        """Notes the request before it changes anything, and tells whether it was seen before."""
        with self._database.transaction():
            self._database.execute(
                "DELETE FROM transactions WHERE received < ? OR received > ?",
                *((now - REMEMBERED_FOR).timestamp(), (now + REMEMBERED_FOR).timestamp()),
            )
            for received, response in self._database.query(
                "SELECT received, response FROM transactions WHERE key = ?", key
            ):
                return EarlierAttempt(datetime.fromtimestamp(received, UTC), response and json.loads(response))
            self._database.execute("INSERT INTO transactions VALUES (?, ?, NULL)", key, now.timestamp())
        return None

    def finish(self, key: str, response: dict[str, Any]) -> None:
        self._database.execute("UPDATE transactions SET response = ? WHERE key = ?", to_json(response), key)

    def forget(self, key: str) -> None:
        self._database.execute("DELETE FROM transactions WHERE key = ?", key)


class RequestError(CodedError):
    """Its text is the `error` of the response."""

    def __init__(self, message: str, code: ErrorCode = "invalid") -> None:
        super().__init__(message)
        self.code = code


@dataclass(frozen=True, slots=True)
class Request:
    body: Data
    received: datetime
    key: str
    """The same when a request is sent again with its `transaction`, as is `received`."""
    repeated: bool = False
    """The first attempt ended in a crash, and may have changed a file."""
    trigger: Trigger = "manual"
    by_owner: bool = False
    """It comes from the command line or the page, and so may watch what `allow` does not grant."""


@dataclass(frozen=True, slots=True)
class Response:
    data: Data = field(default_factory=dict)
    error: str | None = None
    code: ErrorCode = "failed"
    """Of the error, if there is one."""

    def to_json(self, request_body: object = None) -> Data:
        """Returns the payload, which repeats the request's `transaction`."""
        payload: Data = {"status": "ok", "data": self.data}
        if self.error is not None:
            payload |= {"status": "error", "error": self.error, "code": self.code}
        if isinstance(request_body, dict) and "transaction" in request_body:
            payload["transaction"] = request_body["transaction"]
        return payload

    @classmethod
    def from_json(cls, payload: Data) -> "Response":
        return cls(payload["data"], payload.get("error"), payload.get("code", "failed"))


def failure(code: ErrorCode, error: str) -> Response:
    return Response(error=error, code=code)


Handler = Callable[[Request], Data] | Callable[[Request], Awaitable[Data]]


@dataclass(frozen=True, slots=True)
class _Operation:
    handler: Handler
    rule: Rule
    level: Level | Callable[[Data], Level]

    @property
    def slow(self) -> bool:
        return inspect.iscoroutinefunction(self.handler)


class Operations:
    def __init__(self, clock: Clock, database: Database, redact: Redactor) -> None:
        self._clock = clock
        self._database = database
        self._redact = redact
        self._transactions = Transactions(database)
        self._table: dict[str, _Operation] = {}
        self._in_progress: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    @property
    def names(self) -> list[str]:
        return list(self._table)

    def register(self, name: str, handler: Handler, rule: Rule, level: Level | Callable[[Data], Level]) -> None:
        """Adds one. A plain handler runs inside one transaction, and must refuse before it changes anything."""
        self._table[name] = _Operation(handler, rule, level)

    async def call(self, name: str, body: Data, *, trigger: Trigger = "manual", by_owner: bool = False) -> Data:
        """Returns the `data` of the response, or raises RequestError."""
        response = await self.respond(name, body, trigger=trigger, by_owner=by_owner)
        if response.error is not None:
            raise RequestError(response.error, response.code)
        return response.data

    def call_now(self, name: str, body: Data) -> Data:
        """Performs a plain operation inside the caller's transaction, or raises RequestError."""
        operation = self._table[name]
        request = Request(validate(operation.rule, body), self._clock.now(), new_id())
        with self._database.transaction():
            return cast(Data, operation.handler(request))

    async def respond(
        self,
        name: str,
        body: object,
        check_level: Callable[[Level], None] | None = None,
        trigger: Trigger = "manual",
        *,
        by_owner: bool = False,
    ) -> Response:
        try:
            return await self._respond(name, body, check_level, trigger, by_owner=by_owner)
        except (CodedError, RunError) as error:
            return self._failure(error)
        except OSError as error:
            return failure("failed", self._redact(f"the change could not be saved: {error}"))
        except Exception as error:
            log.exception("The request %s failed", name)
            return failure("internal", f"internal error: {type(error).__name__}; the log has more")

    def _failure(self, error: Exception) -> Response:
        return failure(error.code if isinstance(error, CodedError) else "failed", self._redact(str(error)))

    async def _respond(
        self, name: str, body: object, check_level: Callable[[Level], None] | None, trigger: Trigger, *, by_owner: bool
    ) -> Response:
        if (operation := self._table.get(name)) is None:
            raise RequestError(f"there is no request '{name[:80]}'{did_you_mean(name, self._table)}", "not_found")
        if not isinstance(body, dict):
            raise RequestError("the payload must be a JSON object")
        given = {key: value for key, value in body.items() if key != "transaction"}
        level = operation.level(given) if callable(operation.level) else operation.level
        if check_level:
            check_level(level)
        request = Request(
            validate(operation.rule, given), self._clock.now(), new_id(), trigger=trigger, by_owner=by_owner
        )
        if level == "read":
            return await self._perform(operation, request)
        response = await self._change(name, body, operation, request)
        if response.error is not None:
            return response
        changed_id = given.get("id") or response.data.get("id")
        log.info("change    %s", _summary(name, given | {"id": changed_id}))
        if not self._database.is_durable:
            return replace(response, error=_NOT_ON_DISK, code="unavailable")
        return response

    async def _change(self, name: str, body: Data, operation: _Operation, request: Request) -> Response:
        if body.get("transaction") is None:
            return await self._perform(operation, request)
        key = hashlib.sha256(json.dumps([name, body], sort_keys=True).encode()).hexdigest()
        async with self._in_progress.setdefault(key, asyncio.Lock()):
            return await self._perform_once(operation, request, key)

    async def _perform_once(self, operation: _Operation, request: Request, key: str) -> Response:
        earlier = self._transactions.begin(key, request.received)
        if earlier and earlier.response:
            return Response.from_json(earlier.response)
        if earlier and operation.slow:
            raise RequestError("an earlier attempt was interrupted; to try again, use a new transaction", "failed")
        request = replace(request, received=(earlier or request).received, key=key, repeated=earlier is not None)
        try:
            return await self._perform(operation, request, key)
        except (RequestError, ConfigError, RunError, OSError) as error:
            if operation.slow:  # it may have changed something before it failed
                self._transactions.finish(key, self._failure(error).to_json())
            else:
                self._transactions.forget(key)
            raise

    async def _perform(self, operation: _Operation, request: Request, remember_as: str | None = None) -> Response:
        data = await cast(Awaitable[Data], operation.handler(request)) if operation.slow else None
        with self._database.transaction():
            response = Response(cast(Data, data if operation.slow else operation.handler(request)))
            if remember_as:
                self._transactions.finish(remember_as, response.to_json())
        return response


def by_id(**more: Rule) -> Rule:
    """Returns the rule for a request that needs an `id`, and may have these other keys."""
    return keys({"id": rules.text, **more}, ["id"])


def _summary(name: str, body: Data) -> str:
    details = ", ".join(f"{key} {one_line(str(body[key]), 80)}" for key in _LOGGED_KEYS if body.get(key))
    return f"{name}: {details}" if details else name
