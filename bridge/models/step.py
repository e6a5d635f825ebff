"""One step of a conversation with one model: ask, adapt to what the server refuses, and step down until it answers."""

from dataclasses import dataclass, replace
from typing import Protocol

from bridge.config.models import Model
from bridge.models import output_modes
from bridge.models.errors import ModelError, UnusableReply
from bridge.models.messages import Message, Reply, ToolSpec
from bridge.models.output_modes import Way
from bridge.models.reading import OutOfTokens, read_reply
from bridge.models.server import Server
from bridge.models.server_quirks import Habits, cut_silently, output_limit, prompt_room
from bridge.models.tokens import estimate_prompt, estimate_tokens
from bridge.models.trimming import fit
from bridge.models.wire import Completion, Request
from heartbeat.judging.answer import Answer

MAX_ADAPTATIONS = 8

_NO_TOOLS = "No tools are available now. Use only what is given here, and say so where that is not enough."


@dataclass(frozen=True, slots=True)
class Question:
    messages: list[Message]
    tools: tuple[ToolSpec, ...] = ()
    answer: Answer | None = None
    thinking: str | None = None
    answer_only: bool = False
    """Nobody is there to run a tool call, so a reply without the answer is of no use."""


class Meter(Protocol):
    def check(self) -> None:
        """Raises if no further request may be sent."""

    def count(self, input_tokens: int, output_tokens: int) -> None: ...


class Step:
    """After `run`, `habits` holds what worked and `warnings` what the user should know of it."""

    def __init__(self, settings: Model, server: Server, habits: Habits, question: Question, meter: Meter) -> None:
        self.habits = habits
        self.warnings: list[str] = []
        self._settings = settings
        self._server = server
        self._question = question
        self._meter = meter

    async def run(self) -> Reply:
        if self._question.answer is None:
            return await self._ask(None)
        failures: list[ModelError] = []
        for way in output_modes.ways_to_try(
            self.habits.way, has_tools=bool(self._question.tools), takes_tools=self._takes_tools
        ):
            if way in output_modes.WAYS_WITH_TOOLS and not self._takes_tools:
                continue
            try:
                reply = await self._ask(way)
            except ModelError as error:
                if not self._may_step_down(error, way):
                    raise
                failures.append(error)
            else:
                self.habits = replace(self.habits, way=way)
                return reply
        # What the model said tells more than the server's refusal of one of the ways.
        raise next((error for error in failures if error.fault == "unusable"), failures[0])

    @property
    def _takes_tools(self) -> bool:
        return "tools" not in self.habits.refuses

    @property
    def _api(self) -> str:
        return "responses" if "chat" in self.habits.refuses else self._settings.api

    def _may_step_down(self, error: ModelError, way: Way) -> bool:
        if isinstance(error, OutOfTokens):
            return way == "schema"
        about_the_request = error.status in (400, 422, 500) or not self._takes_tools
        return error.fault == "unusable" or (error.fault == "rejected" and about_the_request)

    async def _ask(self, way: Way | None) -> Reply:
        for _ in range(MAX_ADAPTATIONS):
            request = self._request(way)
            size = estimate_prompt(request.messages, request.tools)
            try:
                completion = await self._send(request, size)
            except ModelError as error:
                adapted = self.habits.after(error, request, size)
                self.habits = adapted or self.habits
                if not adapted or (way in output_modes.WAYS_WITH_TOOLS and not self._takes_tools):
                    raise
                continue
            if context := cut_silently(completion, size):
                self.habits = replace(self.habits, prompt_limit=min(prompt_room(context), size * 3 // 4))
                continue
            return self._read(completion)
        raise ModelError("overflow", "the prompt does not fit its context, even when trimmed")

    async def _send(self, request: Request, size: int) -> Completion:
        self._meter.check()
        completion = await self._server.send(request, self._api)
        written = completion.text + "".join(str(call.arguments) for call in completion.calls)
        self._meter.count(completion.input_tokens or size, completion.output_tokens or estimate_tokens(written))
        return completion

    def _read(self, completion: Completion) -> Reply:
        question = self._question
        names = [tool.name for tool in question.tools] + ([question.answer.name] if question.answer else [])
        reply = read_reply(completion, self._settings.model, names, question.answer)
        if question.answer_only and reply.answer is None:
            raise UnusableReply(f"unusable reply: it calls '{reply.calls[0].name}', which was not offered")
        if completion.cut_off and reply.answer is None:
            self.warnings.append("The reply was cut off at the model's output limit.")
        return reply

    def _request(self, way: Way | None) -> Request:
        self.warnings = []
        messages, tools = self._prompt(way)
        messages, trimmed = fit(messages, tools, self._prompt_limit())
        self.warnings += [trimmed] if trimmed else []
        answer = self._question.answer
        return Request(
            self._settings.model,
            messages,
            tools,
            must_call=way == "required",
            format=output_modes.as_tool(answer) if answer and way == "schema" else None,
            thinking=self._thinking(),
            options=self._options(),
        )

    def _prompt(self, way: Way | None) -> tuple[list[Message], tuple[ToolSpec, ...]]:
        messages, tools, answer = self._question.messages, self._question.tools, self._question.answer
        offers_tools = self._takes_tools and way in (None, *output_modes.WAYS_WITH_TOOLS)
        if not offers_tools:
            messages = output_modes.without_tool_roles(messages)
        if tools and not offers_tools:
            messages, tools = output_modes.with_instruction(messages, _NO_TOOLS), ()
            cause = "the model gave no usable answer with them" if self._takes_tools else "the server refuses them"
            self.warnings.append(f"The model was asked without tools, because {cause}.")
        if answer and way:
            messages = output_modes.with_instruction(messages, output_modes.asking_for(answer, way))
            tools += (output_modes.as_tool(answer),) if offers_tools else ()
        return messages, tools

    def _prompt_limit(self) -> int | None:
        context = self._settings.context
        configured = context and prompt_room(context, output_limit(self._settings.options))
        return min((limit for limit in (configured, self.habits.prompt_limit) if limit is not None), default=None)

    def _thinking(self) -> str | None:
        effort = "none" if self._question.thinking == "off" else self._question.thinking
        if f"thinking {effort}" not in self.habits.refuses:
            return effort
        self.warnings.append(f"`thinking: {self._question.thinking}` was left out, because the server refuses it.")
        return None

    def _options(self) -> dict[str, object]:
        for key in self._settings.options.keys() & set(self.habits.refuses) - {"max_tokens"}:
            self.warnings.append(f"The option `{key}` was left out, because the server refuses it.")
        return self.habits.options(self._settings.options, self._api)
