"""The incoming topics: requests, and the short commands on `…/set`."""

import asyncio
import logging
import time
from collections.abc import Callable
from functools import partial

from bridge.config.settings import Mqtt
from bridge.mqtt.broker import Broker
from bridge.mqtt.message import Message
from bridge.operations.table import Level, Operations, RequestError, Response, failure
from bridge.util.encoding import from_json, to_json
from bridge.util.tasks import Tasks
from heartbeat.values.topics import MAX_TOPIC_LENGTH

log = logging.getLogger(__name__)

MAX_REQUEST_BYTES = 256 * 1024
REQUESTS_PER_SECOND = 500
REQUEST_BURST = 2000
MAX_WAITING_BYTES = 16 * 1024 * 1024
MAX_UNANSWERED = 200

_LEVELS: dict[str, tuple[Level, ...]] = {"all": ("read", "control", "edit"), "control": ("read", "control"), "none": ()}
_Handler = Callable[[str, bytes], object]
_OnRefusal = Callable[[str, bytes, RequestError], object]
_STOPPING = "the bridge is stopping"


class Commands:
    def __init__(self, settings: Mqtt, broker: Broker, operations: Operations, tasks: Tasks) -> None:
        self._settings = settings
        self._broker = broker
        self._operations = operations
        self._tasks = tasks
        self._allowance = float(REQUEST_BURST)
        self._counted_at = self._flood_logged_at = float("-inf")
        self._waiting: asyncio.Queue[tuple[str, object, int]] = asyncio.Queue()
        self._waiting_bytes = self._unanswered = 0
        self._stopping = False

    def start(self) -> None:
        self._tasks.spawn(self._work(), "requests")
        self.listen("bridge/request/#", self._request, refused=self._refuse_request)
        self.listen_for_words("job", ("run", "pause", "resume", "cancel", "ack", "done"))

    def stop(self) -> None:
        self._stopping = True
        while not self._waiting.empty():
            name, body, _ = self._waiting.get_nowait()
            self._respond(name, failure("unavailable", _STOPPING), body)

    def listen(self, relative_filter: str, handler: _Handler, *, refused: _OnRefusal = lambda *_: None) -> None:
        """Passes on each message, without base_topic. A retained one is ignored; one past a limit is `refused`."""
        self._broker.subscribe(self._broker.topic(relative_filter), partial(self._receive, handler, refused), qos=1)

    def listen_for_words(self, noun: str, verbs: tuple[str, ...], arguments: dict[str, str] | None = None) -> None:
        """Makes `<noun>/<id>/set` a short form of requests, as in `snooze 4h by Ann`.

        `arguments` names the key for what follows a verb.
        """
        self.listen(f"{noun}/+/set", partial(self._word, verbs, arguments or {}), refused=self._refuse_word)

    def check_level(self, level: Level) -> None:
        if level not in _LEVELS[self._settings.commands]:
            needed = "all" if level == "edit" else "control"
            raise RequestError(
                f"refused because mqtt.commands is '{self._settings.commands}'; "
                f"this line in config.yaml would grant it: mqtt: {{commands: {needed}}}",
                "refused",
            )

    def _receive(self, handler: _Handler, refused: _OnRefusal, message: Message) -> None:
        topic = message.topic.removeprefix(self._broker.topic(""))
        if len(topic) > MAX_TOPIC_LENGTH:  # the topic of its response might not fit into a packet
            log.warning("Ignored a message on %s…, whose topic is over %d characters", topic[:80], MAX_TOPIC_LENGTH)
        elif message.retained:
            if message.payload:
                log.warning("Ignored a retained message on %s; send it without retain, and clear it", message.topic)
        elif refusal := self._limit_error(message):
            if time.monotonic() - self._flood_logged_at > 1:
                self._flood_logged_at = time.monotonic()
                log.warning("Refused a message on %s: %s", message.topic, refusal)
            refused(topic, message.payload, refusal)
        else:
            handler(topic, message.payload)

    def _limit_error(self, message: Message) -> RequestError | None:
        if self._stopping:
            return RequestError(_STOPPING, "unavailable")
        if len(message.payload) > MAX_REQUEST_BYTES:
            return RequestError(f"the payload is larger than {MAX_REQUEST_BYTES // 1024} KiB")
        now = time.monotonic()
        self._allowance = min(REQUEST_BURST, self._allowance + (now - self._counted_at) * REQUESTS_PER_SECOND)
        self._counted_at = now
        if self._allowance < 1 or self._waiting.qsize() >= REQUEST_BURST or self._waiting_bytes > MAX_WAITING_BYTES:
            limit = f"{REQUESTS_PER_SECOND} a second, and {REQUEST_BURST:,} in a burst"
            return RequestError(f"too many requests; the limit is {limit}", "too_many")
        self._allowance -= 1
        return None

    def _request(self, topic: str, payload: bytes) -> None:
        try:
            body = from_json(payload) if payload.strip() else {}
        except ValueError as error:
            self._respond(_name(topic), failure("invalid", f"the payload is not valid JSON: {error}"))
        else:
            self._submit(_name(topic), body, len(payload))

    def _refuse_request(self, topic: str, payload: bytes, refusal: RequestError) -> None:
        try:
            body = from_json(payload) if len(payload) <= 8 * MAX_REQUEST_BYTES else None
        except ValueError:
            body = None
        self._respond(_name(topic), failure(refusal.code, str(refusal)), body)

    def _word(self, verbs: tuple[str, ...], arguments: dict[str, str], topic: str, payload: bytes) -> None:
        noun, target, _ = topic.split("/")
        words, _, by = payload.decode(errors="replace").strip().strip('"').partition(" by ")
        verb, _, rest = words.lower().partition(" ")
        if verb in verbs and (not rest or verb in arguments):
            body = {"id": target} | ({arguments[verb]: rest} if rest else {}) | ({"by": by} if by else {})
            self._submit(f"{noun}/{verb}", body, len(payload))
        elif payload:  # an empty one only clears a retained command
            self._respond(f"{noun}/set", failure("invalid", f"{topic} takes one of {', '.join(verbs)}"))

    def _refuse_word(self, topic: str, payload: bytes, refusal: RequestError) -> None:
        self._respond(f"{topic.partition('/')[0]}/set", failure(refusal.code, str(refusal)))

    def _submit(self, name: str, body: object, size: int) -> None:
        self._waiting_bytes += size
        self._waiting.put_nowait((name, body, size))

    async def _work(self) -> None:
        """Starts one request in each turn of the event loop, so that a burst of them delays no slot."""
        while True:
            name, body, size = await self._waiting.get()
            self._waiting_bytes -= size
            if self._unanswered >= MAX_UNANSWERED:
                error = f"too many requests; {MAX_UNANSWERED} are still being answered"
                self._respond(name, failure("too_many", error), body)
            else:
                self._unanswered += 1
                self._tasks.spawn(self._answer(name, body))
            await asyncio.sleep(0)

    async def _answer(self, name: str, body: object) -> None:
        try:
            self._respond(name, await self._operations.respond(name, body, self.check_level), body)
        finally:
            self._unanswered -= 1

    def _respond(self, name: str, response: Response, body: object = None) -> None:
        if response.error is not None and response.code != "too_many":  # a flood must not flood the log
            log.warning("Refused %s: %s", name[:80], response.error[:500])
        self._broker.send(
            self._broker.topic(f"bridge/response/{name}".removesuffix("/")), to_json(response.to_json(body))
        )


def _name(topic: str) -> str:
    return topic.removeprefix("bridge/request").removeprefix("/")
