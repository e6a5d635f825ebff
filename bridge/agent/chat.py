"""Chat: on `chat/<channel>`, and from the `chat` command. The messages of one chat are answered in order."""

import asyncio
import logging
import re
from collections import deque
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial

from bridge.agent.history import HistoryLog
from bridge.agent.services import Services
from bridge.agent.tools.message import messages_sent
from bridge.agent.turns import AllToolCallsFailed, Task, Turns
from bridge.config import rules
from bridge.config.channels import CHANNEL
from bridge.config.definition import adhoc_job
from bridge.config.job import Job
from bridge.config.sections import keys
from bridge.operations.commands import MAX_REQUEST_BYTES
from bridge.operations.table import Data, Request, RequestError
from bridge.runs.active import Action, ActiveRun, Outcome
from bridge.store.key_value import KeyValueStore
from bridge.util.encoding import from_json
from cron.decision import Decision, Note
from cron.language import _
from cron.run import Result, new_id
from cron.wording import sentence
from heartbeat.judging.silence import read_tokens

log = logging.getLogger(__name__)

JOB_ID = "agent.chat"
MAX_TEXT_CHARS = 20_000
MAX_CHAT_ID_CHARS = 200
MAX_WAITING = 10
"""In one chat."""
MAX_CHATS = 20
"""That are being answered at once."""
MAX_REFUSALS_A_MINUTE = 30
"""That get a result and a reply. Past it, a flood only gets one line in the log."""

_NEW, _STOP = "/new", "/stop"


def _checked_text(text: object) -> str:
    if isinstance(text, bool) or not isinstance(text, str | int | float) or not (words := str(text).strip()):
        raise ValueError("the message has no text")
    if len(words) > MAX_TEXT_CHARS:
        raise ValueError(f"the message is longer than {MAX_TEXT_CHARS:,} characters")
    return words


CHAT_RULE = keys({"text": rules.any_text.then(_checked_text)}, ["text"])


class Chat:
    def __init__(self, services: Services, turns: Turns, history: HistoryLog, overview: Callable[[], str]) -> None:
        self._services = services
        self._turns = turns
        self._history = history
        self._overview = overview
        self._waiting = KeyValueStore(services.database, "chat_waiting")
        self._origins: dict[str, str] = {}
        self._refusals: deque[datetime] = deque(maxlen=MAX_REFUSALS_A_MINUTE)
        self._flooded = False
        self._active_turns = 0
        self.idle = asyncio.Event()
        """Turns that still wait for `concurrency` do not count: a beat that holds their place would wait for ever."""
        self.idle.set()

    def start(self) -> None:
        self._services.commands.listen("chat/+", self._receive, refused=self._receive)
        self._services.runner.ended.connect(self._answer_next)
        # Not answered now: after a long stop, "turn the heater on" is no longer what the user wants.
        with self._services.database.transaction():
            for origin in list(self._waiting):
                count = len(self._waiting.pop(origin))
                self._report_refusal(
                    _("the bridge stopped before reading {count} of your messages", count=count), origin
                )

    def _receive(self, topic: str, payload: bytes, past_a_limit: RequestError | None = None) -> None:
        if not payload:
            return  # It only clears a retained message.
        channel = topic.removeprefix("chat/")
        try:
            self._services.commands.check_level("edit")
            if len(payload) > 8 * MAX_REQUEST_BYTES:
                raise ValueError(past_a_limit)
            chat, text = _read_message(channel, payload)
            self._check_sender(channel, chat)
        except (ValueError, RequestError) as error:
            self._refuse(f"a message on chat/{channel[:80]} was not read: {error}", None)
            return
        origin = f"{channel}:{chat}" if chat else channel
        if past_a_limit:
            self._refuse(str(past_a_limit), origin)
        else:
            self.hear(origin, text)

    def hear(self, origin: str, text: object) -> None:
        """Takes a message whose sender may write, and answers it or says why not."""
        try:
            self._accept(origin, _checked_text(text))
        except ValueError as error:
            self._refuse(str(error), origin)

    def _check_sender(self, channel: str, chat: str | None) -> None:
        # In any letter case, so that chat/Telegram is no way around the list of chat/telegram.
        for name, settings in self._services.config.channels.items():
            allowed = settings.allow_from
            if name.lower() == channel.lower() and allowed is not None and chat not in allowed:
                sender = f"the chat '{chat}'" if chat else "a message without 'chat'"
                raise ValueError(f"{sender} is not in channels.{name}.allow_from; adding its id there would grant it")

    def _accept(self, origin: str, text: str) -> None:
        lane = f"chat {origin}"
        waiting = self._waiting.get(origin, [])
        if text.lower() == _STOP and lane in self._origins:
            self._waiting.pop(origin, None)
            dropped = f"; waiting messages that were dropped: {len(waiting)}" if waiting else ""
            self._services.runner.cancel(lane, f"stopped by {_STOP}{dropped}")
            return
        if len(waiting) >= MAX_WAITING:
            raise ValueError(
                _("{limit} of your messages are still waiting; send this one again later", limit=MAX_WAITING)
            )
        if lane not in self._origins and len(self._origins) >= MAX_CHATS:
            raise ValueError(_("{limit} other chats are being answered; send this again later", limit=MAX_CHATS))
        with self._services.database.transaction():
            self._services.notifier.note_chat(origin)
            if lane in self._origins:
                self._waiting[origin] = [*waiting, self._services.redact(text)]
            else:
                self._begin(origin, text)

    def _begin(self, origin: str, text: str) -> None:
        lane = f"chat {origin}"
        self._origins[lane] = origin
        self._services.runner.start(self._job(origin), "chat", action=self._action(text), lane=lane)

    def _answer_next(self, ended: ActiveRun) -> None:
        origin = self._origins.pop(ended.lane, None)
        if origin and origin in self._waiting:
            with self._services.database.transaction():
                text, *later = self._waiting.pop(origin)
                if later:
                    self._waiting[origin] = later
                self._begin(origin, text)

    async def answer_terminal(self, request: Request) -> Data:
        """Answers the terminal, which is no channel: its reply is the response, and its jobs deliver to `default`."""
        if sum(active.job.kind == "terminal" for active in self._services.runner.active) >= MAX_CHATS:
            raise RequestError(f"{MAX_CHATS} other messages are being answered; send this again later")
        job = adhoc_job(JOB_ID, "terminal", self._services.config, name="Chat", session="main")
        action = self._action(request.body["text"])
        active = self._services.runner.start(job, "chat", action=action, lane=f"terminal {new_id()}")
        result = await active.ended()
        if result.status != "ok":
            raise RequestError(result.output or result.error or result.reason or result.status, "failed")
        return {"output": result.output, "run_id": active.run.id}

    def _job(self, origin: str) -> Job:
        options = {"name": "Chat", "origin": origin, "deliver": (origin,), "session": "current"}
        return adhoc_job(JOB_ID, "chat", self._services.config, **options)

    def _action(self, text: str) -> Action:
        return Action(partial(self._perform, text), queued=text.lower() not in (_NEW, _STOP))

    async def _perform(self, text: str, active: ActiveRun) -> Outcome:
        if text.lower() == _NEW:
            self._turns.sessions.clear(active.job.origin or active.job.session)
            return _reply(active, Result("ok", _("Starting afresh. What is in my memory files stays.")))
        if text.lower() == _STOP:
            return _reply(active, Result("ok", _("There is nothing to stop.")))
        self._active_turns += 1
        self.idle.clear()
        try:
            result = await self._turn(text, active)
        finally:
            self._active_turns -= 1
            if not self._active_turns:
                self.idle.set()
        self._history.add(f"Chat {active.job.origin or 'terminal'}", f"user: {text}", f"assistant: {result.output}")
        return _reply(active, result)

    async def _turn(self, text: str, active: ActiveRun) -> Result:
        try:
            reply = (await self._turns.take(active, Task(text, "chat", data=self._overview()))).text
        except AllToolCallsFailed as error:
            # The model may well say that all went fine.
            said = f"{read_tokens(error.text).text}\n\n({sentence(str(error))})"
            return Result("error", said.strip(), error=str(error))
        return Result("ok", read_tokens(reply).text)

    def _refuse(self, reason: str, origin: str | None) -> None:
        now, recent = self._services.clock.now(), self._refusals
        flooded = len(recent) == recent.maxlen and abs(now - recent[0]) < timedelta(minutes=1)
        if not flooded:
            recent.append(now)
            log.warning("Refused: %s", reason)
            self._report_refusal(reason, origin)
        elif not self._flooded:
            log.warning("Chat messages are being refused so often that not each one is reported")
        self._flooded = flooded

    def _report_refusal(self, reason: str, origin: str | None) -> None:
        """Publishes a result, and replies unless the sender is unknown or a stranger, which has no origin."""
        notes = (Note("reply", _("I could not answer. {cause}", cause=sentence(reason))),) if origin else ()
        decision = Decision("reply" if origin else "skipped", sentence(reason), notes)
        action = Action(instant=lambda _: Outcome(Result("skipped", reason=reason), decision))
        self._services.runner.start(self._job(origin or "default"), "chat", action=action, lane="refused chat")


def _reply(active: ActiveRun, result: Result) -> Outcome:
    if not active.job.origin:
        return Outcome(result, Decision("reply", "The reply went to the terminal."))
    sent = [note.message for note in messages_sent(active) if note.kind == "reply"]
    if sent and (not result.output or result.output in sent):
        return Outcome(result, Decision("already_sent", "The message tool has already told the user."))
    if not result.output:
        return Outcome(result, Decision("silent_token", "The model chose not to reply."))
    return Outcome(result, Decision("reply", "A chat gets its reply.", (Note("reply", result.output, by_model=True),)))


def _read_message(channel: str, payload: bytes) -> tuple[str | None, object]:
    """Returns the chat's id and the text. Raises ValueError if it cannot be told who sent it."""
    if CHANNEL.convert(channel).lower() == "local":
        raise ValueError("'local' is a file, not a chat")
    try:
        text = payload.decode("utf-8-sig")
    except UnicodeError:
        raise ValueError("the payload is not UTF-8 text") from None
    if not re.match(r"\s*\{\s*[\"'}]", text):
        return None, text
    try:
        body = from_json(text)
    except ValueError as error:
        raise ValueError(f"the payload starts like JSON, but is not valid: {error}") from None
    if (chat := body.get("chat")) is None:
        return None, body.get("text")
    name = str(int(chat) if isinstance(chat, float) and chat.is_integer() else chat).strip()
    if type(chat) not in (str, int, float) or len(name) > MAX_CHAT_ID_CHARS or not name.isprintable():
        raise ValueError(f"'chat' must be a number, or one line of at most {MAX_CHAT_ID_CHARS} characters")
    return name or None, body.get("text")
