"""Chat: on `chat/<channel>`, and from the `chat` command. The messages of one chat are answered in order."""

import asyncio
import logging
from collections import deque
from datetime import datetime, timedelta
from functools import partial

from bridge.agent.chat_message import ChatMessage, checked_text, read_message
from bridge.agent.history import History
from bridge.agent.tools.message import messages_sent
from bridge.agent.turns import OnlyFailures, Task, Turns
from bridge.app.core import Core
from bridge.config import rules
from bridge.config.definition import adhoc_job
from bridge.config.job import Job
from bridge.config.sections import keys
from bridge.operations.commands import LARGEST_PAYLOAD
from bridge.operations.table import Data, Request, RequestError
from bridge.runs.active import Action, ActiveRun, Outcome
from bridge.runs.failures import sentence
from cron.decision import Decision, Note
from cron.run import Result, new_id
from heartbeat.judging.silence import read_tokens

log = logging.getLogger(__name__)

JOB_ID = "agent.chat"
MAX_WAITING = 10
"""In one chat."""
MAX_CHATS = 20
"""That are being answered at once."""
MAX_REFUSALS_A_MINUTE = 30
"""That get a result and a reply. Past it, a flood only gets one line in the log."""

_NEW, _STOP = "/new", "/stop"


class Chat:
    def __init__(self, core: Core, turns: Turns, history: History) -> None:
        self._core = core
        self._turns = turns
        self._history = history
        self._waiting = core.key_values("chat_waiting")
        self._origins: dict[str, str] = {}
        self._refusals: deque[datetime] = deque(maxlen=MAX_REFUSALS_A_MINUTE)
        self._flooded = False
        self._talking = 0
        self.idle = asyncio.Event()
        """Turns that still wait for `concurrency` do not count: a beat that holds their place would wait for ever."""

    def load(self) -> None:
        self.idle.set()
        rule = keys({"text": rules.any_text.then(checked_text)}, ["text"])
        self._core.operations.register("agent/chat", self._from_command, rule, "edit")

    def start(self) -> None:
        self._core.commands.listen("chat/+", self._receive, refused=self._receive)
        self._core.runner.ended.connect(self._answer_next)
        # Not answered now: after a long stop, "turn the heater on" is no longer what the user wants.
        with self._core.database.transaction():
            for origin in list(self._waiting):
                count = len(self._waiting.pop(origin))
                self._report_refusal(f"the bridge stopped before reading {count} of your messages", origin)

    def _receive(self, topic: str, payload: bytes, past_a_limit: str | None = None) -> None:
        if not payload:
            return  # It only clears a retained message.
        channel = topic.removeprefix("chat/")
        try:
            self._core.commands.check_level("edit")
            if len(payload) > 8 * LARGEST_PAYLOAD:
                raise ValueError(past_a_limit)
            message = self._admitted(read_message(channel, payload))
        except (ValueError, RequestError) as error:
            self._refuse(f"a message on chat/{channel[:80]} was not read: {error}", None)
            return
        try:
            if past_a_limit:
                raise ValueError(past_a_limit)
            self._accept(message.origin, checked_text(message.text))
        except ValueError as error:
            self._refuse(str(error), message.origin)

    def _admitted(self, message: ChatMessage) -> ChatMessage:
        # In any letter case, so that chat/Telegram is no way around the list of chat/telegram.
        for name, channel in self._core.config.channels.items():
            allowed = channel.allow_from
            if name.lower() == message.channel.lower() and allowed is not None and message.chat not in allowed:
                sender = f"the chat '{message.chat}'" if message.chat else "a message without 'chat'"
                raise ValueError(f"{sender} is not in channels.{name}.allow_from; adding its id there would grant it")
        return message

    def _accept(self, origin: str, text: str) -> None:
        core, lane = self._core, f"chat {origin}"
        waiting = self._waiting.get(origin, [])
        if text.lower() == _STOP and lane in self._origins:
            self._waiting.pop(origin, None)
            dropped = f"; waiting messages that were dropped: {len(waiting)}" if waiting else ""
            core.runner.cancel(lane, f"stopped by {_STOP}{dropped}")
            return
        if len(waiting) >= MAX_WAITING:
            raise ValueError(f"{MAX_WAITING} of your messages are still waiting; send this one again later")
        if lane not in self._origins and len(self._origins) >= MAX_CHATS:
            raise ValueError(f"{MAX_CHATS} other chats are being answered; send this again later")
        with core.database.transaction():
            core.notifier.note_chat(origin)
            if lane in self._origins:
                self._waiting[origin] = [*waiting, core.redact(text)]
            else:
                self._begin(origin, text)

    def _begin(self, origin: str, text: str) -> None:
        lane = f"chat {origin}"
        self._origins[lane] = origin
        self._core.runner.start(self._job(origin), "chat", action=self._action(text), lane=lane)

    def _answer_next(self, ended: ActiveRun) -> None:
        if (origin := self._origins.pop(ended.lane, None)) and origin in self._waiting:
            with self._core.database.transaction():
                text, *later = self._waiting.pop(origin)
                if later:
                    self._waiting[origin] = later
                self._begin(origin, text)

    async def _from_command(self, request: Request) -> Data:
        """The terminal is no channel: its reply is the response, and the jobs that it makes deliver to `default`."""
        if sum(active.job.kind == "terminal" for active in self._core.runner.active) >= MAX_CHATS:
            raise RequestError(f"{MAX_CHATS} other messages are being answered; send this again later")
        job = adhoc_job(JOB_ID, "terminal", self._core.config, name="Chat", session="main")
        action = self._action(request.body["text"])
        active = self._core.runner.start(job, "chat", action=action, lane=f"terminal {new_id()}")
        result = await active.ended()
        if result.status != "ok":
            raise RequestError(result.output or result.error or result.reason or result.status)
        return {"output": result.output, "run_id": active.run.id}

    def _job(self, origin: str) -> Job:
        options = {"name": "Chat", "origin": origin, "deliver": (origin,), "session": "current"}
        return adhoc_job(JOB_ID, "chat", self._core.config, **options)

    def _action(self, text: str) -> Action:
        return Action(partial(self._perform, text), queued=text.lower() not in (_NEW, _STOP))

    async def _perform(self, text: str, active: ActiveRun) -> Outcome:
        if text.lower() == _NEW:
            self._turns.sessions.clear(active.job.origin or active.job.session)
            return _reply(active, Result("ok", "Starting afresh. What is in my memory files stays."))
        if text.lower() == _STOP:
            return _reply(active, Result("ok", "There is nothing to stop."))
        self._talking += 1
        self.idle.clear()
        try:
            result = await self._turn(text, active)
        finally:
            self._talking -= 1
            if not self._talking:
                self.idle.set()
        self._history.add(f"Chat {active.job.origin or 'terminal'}", f"user: {text}", f"assistant: {result.output}")
        return _reply(active, result)

    async def _turn(self, text: str, active: ActiveRun) -> Result:
        try:
            reply = (await self._turns.take(active, Task(text, "chat"))).text
        except OnlyFailures as error:
            # The model may well say that all went fine.
            said = f"{read_tokens(error.text).text}\n\n({sentence(str(error))})"
            return Result("error", said.strip(), error=str(error))
        return Result("ok", read_tokens(reply).text)

    def _refuse(self, reason: str, origin: str | None) -> None:
        now, recent = self._core.clock.now(), self._refusals
        flooded = len(recent) == recent.maxlen and abs(now - recent[0]) < timedelta(minutes=1)
        if not flooded:
            recent.append(now)
            log.warning("Refused: %s", reason)
            self._report_refusal(reason, origin)
        elif not self._flooded:
            log.warning("Chat messages are being refused so often that not each one is reported")
        self._flooded = flooded

    def _report_refusal(self, reason: str, origin: str | None) -> None:
        """Without an origin there is no reply: the sender is unknown, or a stranger."""
        notes = (Note("reply", f"I could not answer. {sentence(reason)}"),) if origin else ()
        decision = Decision("reply" if origin else "skipped", sentence(reason), notes)
        action = Action(instant=lambda _: Outcome(Result("skipped", reason=reason), decision))
        self._core.runner.start(self._job(origin or "default"), "chat", action=action, lane="refused chat")


def _reply(active: ActiveRun, result: Result) -> Outcome:
    if not active.job.origin:
        return Outcome(result, Decision("reply", "The reply went to the terminal."))
    sent = [note.message for note in messages_sent(active) if note.kind == "reply"]
    if sent and (not result.output or result.output in sent):
        return Outcome(result, Decision("already_sent", "The message tool has already told the user."))
    if not result.output:
        return Outcome(result, Decision("silent_token", "The model chose not to reply."))
    return Outcome(result, Decision("reply", "A chat gets its reply.", (Note("reply", result.output, by_model=True),)))
